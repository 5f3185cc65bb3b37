/* A preload such as an overlay: it allocates in its wrappers and in its handlers for fork, and has a variable
 * with the name of Vulkan's present call. */
#define _GNU_SOURCE
#include <pthread.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

void* vkQueuePresentKHR;

static void Allocate(void) {
  static __thread int t_inside __attribute__((tls_model("initial-exec")));
  if (t_inside++ == 0) free(realloc(malloc(100), 3 << 20));
  --t_inside;
}

long mmap(long address, long bytes, int rights, int flags, int file, long offset) {
  Allocate();
  return syscall(SYS_mmap, address, bytes, rights, flags, file, offset);
}

int open(const char* path, int flags, int mode) {
  Allocate();
  return (int)syscall(SYS_openat, -100, path, flags, mode);
}

int clock_gettime(clockid_t clock, struct timespec* time) {
  Allocate();
  return (int)syscall(SYS_clock_gettime, clock, time);
}

__attribute__((constructor)) static void Load(void) {
  vkQueuePresentKHR = &vkQueuePresentKHR;
  pthread_atfork(Allocate, Allocate, Allocate);
}
