/* usage: malloc_habits HABIT [PLUGIN]    Correct programs that are hard on a tool inside them. Built as no
 * PIE. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

enum { kPiece = 65536 };

static sem_t g_ready;
static ucontext_t g_fibers[2];
static ucontext_t g_left[2];
static void (*volatile g_quit)(int);

/* Two pieces between guard pages. */
static char* MapStacks(void) {
  char* all = mmap(NULL, 4 * (size_t)kPiece, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  mprotect(all + kPiece, 2 * (size_t)kPiece, PROT_READ | PROT_WRITE);
  return all + kPiece;
}

static void Start(void* (*work)(void*)) {
  pthread_t thread;
  pthread_create(&thread, NULL, work, NULL);
  sem_wait(&g_ready);
  usleep(20000);
}

static void* WaitForEvents(void* unused) {
  struct epoll_event event;
  const int events = epoll_create(1);
  sem_post(&g_ready);
  if (epoll_wait(events, &event, 1, -1) < 0) _exit(3);
  return unused;
}

static void Suspended(void) {
  void* volatile held = malloc(777);
  swapcontext(&g_fibers[0], &g_left[0]);
  free(held);
}

static void Running(void) {
  for (sem_post(&g_ready);;) pause();
}

static void* RunBoth(void* unused) {
  for (int i = 0; i != 2; ++i) swapcontext(&g_left[i], &g_fibers[i]);
  return unused;
}

static void ShareAMapping(void) {
  char* stacks = MapStacks();
  for (size_t i = 0; i != 2; ++i) {
    getcontext(&g_fibers[i]);
    g_fibers[i].uc_stack = (stack_t){.ss_sp = stacks + i * kPiece, .ss_size = kPiece};
    makecontext(&g_fibers[i], i == 0 ? Suspended : Running, 0);
  }
  Start(RunBoth);
}

static void Churn(void) {
  for (int i = 0; i != 100; ++i) free(malloc(100000));
}

#if defined(__x86_64__)
/* Its rule for unwinding knows nothing of the other stack. */
void CallOn(char* top, void (*work)(void));
__asm__(
    ".text; CallOn: .cfi_startproc; push %rbx; .cfi_def_cfa_offset 16\n"
    "mov %rsp, %rbx; mov %rdi, %rsp; call *%rsi; mov %rbx, %rsp\n"
    "pop %rbx; ret; .cfi_endproc");
#else
static void CallOn(char* top, void (*work)(void)) { (void)top, work(); }
#endif

static void Quit(int signal) { exit(signal == SIGSEGV ? 0 : 1); }

/* The fault comes as realloc copies. */
static void ExitInsideMalloc(void) {
  const size_t page = (size_t)getpagesize();
  void* block = aligned_alloc(page, page);
  mprotect(block, page, PROT_NONE);
  signal(SIGSEGV, Quit);
  free(realloc(block, 64 * page));
  exit(4);
}

/* Only the stack of a call that has returned points to these. */
static void LoseMany(void) {
  void* volatile blocks[64];
  for (int i = 0; i != 64; ++i) blocks[i] = malloc(10); /* One of many */
  (void)blocks;
}

int main(int count, char** words) {
  const char* habit = words[1];
  sem_init(&g_ready, 0, 0);
  g_quit = exit;
  if (strcmp(habit, "epoll") == 0) Start(WaitForEvents);
  if (strcmp(habit, "fibers") == 0) ShareAMapping();
  if (strcmp(habit, "switch") == 0) CallOn(MapStacks() + 2 * (size_t)kPiece, Churn);
  if (strcmp(habit, "last-thread") == 0) pthread_exit(NULL);
  if (strcmp(habit, "tell-parent") == 0) kill(getppid(), SIGUSR2), usleep(200000);
  if (strcmp(habit, "exit-in-handler") == 0) ExitInsideMalloc();
  if (strcmp(habit, "lose") == 0) LoseMany();
  if (strcmp(habit, "present") == 0 && count > 2) {
    void (*present)(void) = (void (*)(void))dlsym(dlopen(words[2], RTLD_NOW), "Present");
    for (int frame = 0; frame != 7; ++frame) present();
  }
  return 0;
}
