/* usage: malloc_guest CASE [ARGUMENT...]    Correct programs that run on glibc's malloc, and are hard on
 * another. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

static atomic_int g_forks;
static void* volatile g_kept;

static void Churn(unsigned step) { free(realloc(malloc(step * 997 % 70000), step * 131 % 300000 + 1)); }

static void LoseOne(void) {
  g_kept = malloc(333); /* The guest's */
  g_kept = NULL;
}

static void ForkAndWait(int signal) {
  const pid_t child = fork();
  if (child == 0 && signal == 0) Churn(77);
  if (child == 0) _exit(0);
  int status = -1;
  while (waitpid(child, &status, 0) < 0) {
  }
  if (status != 0) _exit(5);
  ++g_forks;
}

static pthread_t Start(void* (*work)(void*), size_t stack_bytes) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, stack_bytes);
  pthread_t thread;
  if (pthread_create(&thread, &attributes, work, NULL) != 0) _exit(6);
  return thread;
}

static void ForkInAHandler(void) {
  signal(SIGVTALRM, ForkAndWait);
  setitimer(ITIMER_VIRTUAL, &(struct itimerval){{0, 1000}, {0, 1000}}, NULL);
  for (unsigned step = 0; g_forks < 60; ++step) Churn(step);
  signal(SIGVTALRM, SIG_IGN);
}

static void* OpenPipesAndFiles(void* unused) {
  while (g_forks < 100) {
    pclose(popen("true", "r"));
    fclose(fopen("/dev/null", "r"));
    fflush(NULL);
  }
  return unused;
}

static void ForkBesidePopen(void) {
  const pthread_t thread = Start(OpenPipesAndFiles, 1 << 20);
  while (g_forks < 100) ForkAndWait(0);
  pthread_join(thread, NULL);
}

static void* Quit(void* unused) {
  LoseOne();
  exit(7);
  return unused;
}

static void* ChurnWhileCancelled(void* unused) {
  pthread_cancel(pthread_self());
  for (unsigned step = 0; step != 20000; ++step) Churn(step);
  free(realloc(calloc(8, 1 << 20), 32 << 20));
  malloc_stats();
  g_forks = 1;
  return unused;
}

static void* Sleep(void* unused) {
  pause();
  return unused;
}

/* From here on, naming another tracer ends the process. */
static void NameATracer(void) {
  prctl(PR_SET_PTRACER, getppid(), 0, 0, 0);
  struct sock_filter rules[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
                                BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_prctl, 0, 3),
                                BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args)),
                                BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, PR_SET_PTRACER, 0, 1),
                                BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
                                BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
  prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){6, rules}, 0, 0) != 0) _exit(77);
  Start(Sleep, 1 << 20);
}

static int Wrap(char** command) {
  const pid_t child = fork();
  if (child == 0) _exit(execv(command[0], command));
  int status = 0;
  waitpid(child, &status, 0);
  return WEXITSTATUS(status);
}

static void PrintMappings(void) {
  FILE* maps = fopen("/proc/self/maps", "r");
  for (char line[1024]; fgets(line, sizeof line, maps) != NULL;) fputs(line, stdout);
  fclose(maps);
}

static void* (*Find(const char* library, const char* name, int flags))(size_t) {
  return (void* (*)(size_t))dlsym(dlopen(library, RTLD_NOW | flags), name);
}

int main(int count, char** words) {
  const char* name = count > 1 ? words[1] : "";
  if (strcmp(name, "maps") == 0) PrintMappings();
  if (strcmp(name, "churn") == 0) {
    for (unsigned step = 0; step != 3000; ++step) Churn(step);
    ForkAndWait(0);
  }
  if (strcmp(name, "fork-in-handler") == 0) ForkInAHandler();
  if (strcmp(name, "fork-beside-popen") == 0) ForkBesidePopen();
  if (strcmp(name, "exit-on-small-stack") == 0)
    pthread_join(Start(Quit, (size_t)sysconf(_SC_THREAD_STACK_MIN)), NULL);
  if (strcmp(name, "cancelled") == 0)
    return pthread_join(Start(ChurnWhileCancelled, 1 << 20), NULL), g_forks != 1;
  if (strcmp(name, "setuid") == 0 && (chdir("/") != 0 || setgid(65534) != 0 || setuid(65534) != 0)) return 1;
  if (strcmp(name, "tracer") == 0) NameATracer();
  if (strcmp(name, "setuid") == 0 || strcmp(name, "tracer") == 0) LoseOne();
  if (strcmp(name, "wrap") == 0) return Wrap(words + 2);
  if (strcmp(name, "deepbind") == 0) free(Find(words[2], "Make", RTLD_DEEPBIND)(100));
  if (strcmp(name, "mimalloc") == 0) free(realloc(Find(words[2], "mi_malloc", 0)(100), 200));
  return 0;
}
