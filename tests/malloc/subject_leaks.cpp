#include <dlfcn.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <string>
#include <thread>
#include <vector>

#include "subject.hpp"

namespace subject {
namespace {

struct Link {
  Link* next;
  char payload[24];
};

void* g_global = nullptr;
char* g_inside = nullptr;
Link* g_list = nullptr;
std::string* g_none = nullptr;
void** g_fiber_stack = nullptr;
thread_local void* t_local = nullptr;
void* volatile g_sink = nullptr;
std::atomic<int> g_threads_ready = 0;

// Keeps the block in nothing but a register, with every signal blocked.
void Spin() {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, nullptr);
#if defined(__x86_64__)
  const std::uintptr_t hidden = ~reinterpret_cast<std::uintptr_t>(std::malloc(15));
  // First it clears the red zone below its stack pointer.
  __asm__ volatile(
      "mov %0, %%r12; not %%r12; lea -128(%%rsp), %%rdi; xor %%eax, %%eax; mov $16, %%ecx; rep stosq\n"
      "lock incl %1\n"
      "1: pause; jmp 1b"
      :
      : "r"(hidden), "m"(g_threads_ready)
      : "r12", "rdi", "rax", "rcx", "memory");
#else
  ++g_threads_ready;
#endif
}

void Sleep() {
  void* volatile on_stack = std::malloc(16);
  t_local = std::malloc(17);
  for (++g_threads_ready; on_stack != nullptr;) {
    if (pause() != 0) std::abort();  // A search must not wake it.
  }
}

template <class F>
F* FromPlugin(const char* path, const char* name) {
  return reinterpret_cast<F*>(dlsym(dlopen(path, RTLD_NOW), name));
}

void Lose(void* block) {
  g_sink = block;
  g_sink = nullptr;
}

void* Wrapper(std::size_t size) {
  return std::malloc(size);  // The wrapper
}

void** MakeOwner() { return static_cast<void**>(std::malloc(111)); }  // The owner

void LoseAList() {
  auto* head = new Link{};  // The head
  head->next = new Link{};  // The tail
  head->next->next = head;
}

void* LoseOnAThread(void* /*argument*/) {
  t_local = std::malloc(107);  // Of an exited thread
  Lose(std::malloc(108));      // On a thread
  return nullptr;
}

}  // namespace

void KeepBlocks(const char* plugin) {
  g_global = std::malloc(10);
  g_inside = static_cast<char*>(std::malloc(11));
  g_inside += 5;
  for (int i = 0; i != 1000; ++i) g_list = new Link{g_list, {}};
  g_none = new std::string[0];
  t_local = std::malloc(12);
  pthread_key_t key{};
  pthread_key_create(&key, nullptr);
  pthread_setspecific(key, std::malloc(13));
  FromPlugin<void(void*)>(plugin, "Keep")(std::malloc(14));
  std::thread([plugin] { FromPlugin<void(void*)>(plugin, "Keep")(nullptr); }).join();

  const auto page = static_cast<std::size_t>(getpagesize());
  auto* mapped =
      static_cast<void**>(mmap(nullptr, 1 << 30, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  mapped[1 << 20] = std::malloc(18);
  g_fiber_stack = static_cast<void**>(std::aligned_alloc(page, 3 * page));
  g_fiber_stack[2 * page / sizeof(void*)] = std::malloc(19);
  mprotect(g_fiber_stack, page, PROT_NONE);

  std::thread(Spin).detach();
  std::thread(Sleep).detach();
  while (g_threads_ready != 2) std::this_thread::yield();
}

void LoseBlocks(const char* plugin) {
  for (int i = 0; i != 3; ++i) Lose(std::malloc(100));  // By malloc
  Lose(std::realloc(std::calloc(1, 5), 101));           // By realloc
  Lose(new char[102]);                                  // By new
  Lose(strdup(std::string(102, 'x').c_str()));          // By the C library
  (new std::vector<char>)->resize(104);                 // By a container
  Lose(Wrapper(105));                                   // The first caller
  Lose(Wrapper(106));                                   // The second caller
  *MakeOwner() = std::malloc(112);                      // The owned
  LoseAList();
  pthread_t thread{};
  pthread_create(&thread, nullptr, LoseOnAThread, std::malloc(109));  // A thread's argument
  pthread_join(thread, nullptr);
  Lose(FromPlugin<void*(std::size_t)>(plugin, "Make")(110));
}

}  // namespace subject
