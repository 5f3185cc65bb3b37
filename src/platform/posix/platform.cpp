// The platform header, as far as all POSIX systems share it.
#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>
#if defined(__EMSCRIPTEN__)
#include <emscripten/heap.h>
#endif

#include <csignal>
#include <ctime>

#include "../exit_mark.hpp"
#include "../os.hpp"
#include "keep_errno.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail::os {

constinit thread_local ExitMark g_exit_mark STRATA_DETAIL_TLS_MODEL;

namespace {

constinit pthread_once_t g_key_once = PTHREAD_ONCE_INIT;
constinit pthread_key_t g_key{};
constinit std::atomic<bool> g_has_key{false};

void AtThreadExit(void* exit) {
  std::uintptr_t self = 0;
#if defined(__GLIBC__)
  self = pthread_self();
#endif
  g_exit_mark = {ExitMark::SealAt(Address(&g_exit_mark)), Max(Address(&g_exit_mark), self)};
  // A signal's handler that forked now would wait for a lock that this thread holds.
  sigset_t signals;
  sigset_t before;
  sigfillset(&signals);
  for (const int fault : {SIGSEGV, SIGBUS}) sigdelset(&signals, fault);
  pthread_sigmask(SIG_BLOCK, &signals, &before);
  static_cast<platform::ThreadExit*>(exit)->run(*static_cast<platform::ThreadExit*>(exit));
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

void MakeKey() { g_has_key = pthread_key_create(&g_key, AtThreadExit) == 0; }

// A plugin with its own static copy of Strata may be unloaded before a thread that used it exits. That
// thread must not call into unmapped code.
__attribute__((destructor)) void DropKey() {
  if (g_has_key.exchange(false)) pthread_key_delete(g_key);
}

}  // namespace
}  // namespace STRATA_DETAIL_NAMESPACE::detail::os

namespace strata::platform {

Machine Describe() noexcept {
  Machine machine{.page_size = static_cast<std::size_t>(sysconf(_SC_PAGESIZE)),
                  .fence_all_threads = detail::os::FenceAllThreads};
#if defined(__EMSCRIPTEN__)
  machine.address_space = emscripten_get_heap_max();
#else
  machine.protect = [](void* memory, std::size_t bytes, bool accessible) noexcept {
    const detail::KeepErrno keep;
    return mprotect(memory, bytes, accessible ? PROT_READ | PROT_WRITE : PROT_NONE) == 0;
  };
  if (rlimit limit{}; getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY)
    machine.address_space = limit.rlim_cur;
#endif
  return machine;
}

// No MAP_NORESERVE: without it, the kernel's overcommit policy gets its say in `Commit`.
void* Reserve(std::size_t bytes) noexcept {
  const detail::KeepErrno keep;
  void* memory = mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return memory != MAP_FAILED ? memory : nullptr;
}

void Release(void* memory, std::size_t bytes) noexcept {
  const detail::KeepErrno keep;
  munmap(memory, bytes);
}

bool Commit(void* memory, std::size_t bytes) noexcept {
  const detail::KeepErrno keep;
  return mprotect(memory, bytes, PROT_READ | PROT_WRITE) == 0;
}

std::uint64_t Milliseconds() noexcept {
#if defined(CLOCK_MONOTONIC_COARSE)
  constexpr clockid_t kClock = CLOCK_MONOTONIC_COARSE;
#else
  constexpr clockid_t kClock = CLOCK_MONOTONIC;
#endif
  timespec now{};
  clock_gettime(kClock, &now);
  return static_cast<std::uint64_t>(now.tv_sec) * 1000 + static_cast<std::uint64_t>(now.tv_nsec) / 1'000'000;
}

// Without a key, a thread's caches stay its own after it exits. They are still reclaimed under pressure.
bool WatchThreadExit(ThreadExit* exit) noexcept {
  pthread_once(&detail::os::g_key_once, detail::os::MakeKey);
  if (detail::os::g_has_key) pthread_setspecific(detail::os::g_key, exit);
  return true;
}

}  // namespace strata::platform
