#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <ctime>
#include <span>

#if defined(__linux__)
#include <link.h>
#include <linux/membarrier.h>
#include <sys/syscall.h>
#endif
#if defined(__ANDROID__)
#include <android/api-level.h>
#elif defined(__EMSCRIPTEN__)
#include <emscripten/heap.h>
#elif defined(__APPLE__)
#include <mach-o/loader.h>
#include <mach/mach.h>
extern "C" {
#include <mach/thread_state.h>  // It does not say so itself.
}

// NOLINTBEGIN(bugprone-reserved-identifier)
extern "C" void __cxa_finalize(const void* module);
/// The linker's name for this module's header.
extern "C" __attribute__((visibility("hidden"))) void* __dso_handle;
// NOLINTEND(bugprone-reserved-identifier)
#endif

#include "os/exit_mark.hpp"
#include "os/keep_errno.hpp"
#include "os/os.hpp"
#include "strata/core/sizes.hpp"

STRATA_DETAIL_BEGIN
namespace detail {

constinit thread_local ThreadState* g_this_thread STRATA_DETAIL_TLS_MODEL = &g_no_thread;
constinit thread_local ExitMark g_exit_mark STRATA_DETAIL_TLS_MODEL;

namespace {

constinit pthread_once_t g_key_once = PTHREAD_ONCE_INIT;
constinit pthread_once_t g_fork_once = PTHREAD_ONCE_INIT;
constinit pthread_key_t g_key{};
constinit std::atomic<bool> g_has_key{false};

void AtThreadExit(void* state) {
  std::uintptr_t self = 0;
#if defined(__GLIBC__)
  self = pthread_self();
#endif
  g_exit_mark = {ExitMark::SealAt(Address(&g_exit_mark)), Max(Address(&g_exit_mark), self)};
  ExitThread(static_cast<ThreadState*>(state));
}

void MakeKey() { g_has_key = pthread_key_create(&g_key, AtThreadExit) == 0; }

// A plugin with its own static copy of Strata may be unloaded before a thread that used it exits. That
// thread must not call into unmapped code.
__attribute__((destructor)) void DropKey() {
  if (g_has_key.exchange(false)) pthread_key_delete(g_key);
}

}  // namespace

void WatchForks() noexcept {
  pthread_once(&g_fork_once, [] {
    // A child repeats this if the fork interrupted it, and must not get the handlers twice.
    static constinit bool inherited = false;
    const auto in_parent = [] { AfterFork(false); };
    const auto in_child = [] {
      inherited = true;
      AfterFork(true);
    };
    if (!inherited) pthread_atfork(BeforeFork, in_parent, in_child);
    // The first fence registers the process, which takes a dozen milliseconds once it has a second thread.
    static_cast<void>(os::FenceAllThreads());
  });
}

namespace os {

// Without a key, a thread's caches stay its own after it exits. They are still reclaimed under pressure.
bool SetThisThread(ThreadState* state) noexcept {
  pthread_once(&g_key_once, MakeKey);
  g_this_thread = state;  // First, since the next call may come back by way of malloc.
  if (g_has_key) pthread_setspecific(g_key, state != &g_no_thread ? state : nullptr);
  return true;
}

// Opaque even at link time, as `ThisThread` is for fibers.
STRATA_DETAIL_NOINLINE std::uintptr_t ThreadId() noexcept {
  __asm__ volatile("");
  return Address(&g_this_thread);
}

void YieldThread() noexcept { sched_yield(); }

// nanosleep is a cancellation point, and a cancelled thread would unwind through held locks.
void SleepBriefly() noexcept {
  const KeepErrno keep;
#if defined(__linux__) && defined(SYS_nanosleep)
  const long pause[] = {0, 50'000};  // The kernel's timespec, whatever the width of time_t.
  syscall(SYS_nanosleep, pause, nullptr);
#else
  const timespec pause{0, 50'000};
  int cancel_state = 0;
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
  nanosleep(&pause, nullptr);
  pthread_setcancelstate(cancel_state, &cancel_state);
#endif
}

std::size_t PageSize() noexcept { return static_cast<std::size_t>(sysconf(_SC_PAGESIZE)); }

#if defined(__EMSCRIPTEN__)
std::uint64_t AddressSpaceLimit() noexcept { return emscripten_get_heap_max(); }

// The limit is checked first, since `sbrk` aborts where the memory may not grow.
std::uintptr_t Extend(std::size_t bytes, std::size_t align) noexcept {
  const KeepErrno keep;
  const std::uintptr_t end = Address(sbrk(0));
  const std::size_t padding = (0 - end) & (align - 1);
  if (bytes > kMaxSize - align || padding + bytes > Excess(emscripten_get_heap_max(), end)) return 0;
  const std::uintptr_t start = Address(sbrk(static_cast<std::intptr_t>(padding + bytes)));
  return start != UINTPTR_MAX ? start + padding : 0;
}
#else
std::uint64_t AddressSpaceLimit() noexcept {
  rlimit limit{};
  return getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY ? limit.rlim_cur : UINT64_MAX;
}
#endif

// No MAP_NORESERVE: without it, the kernel's overcommit policy gets its say in `Commit`.
std::uintptr_t Reserve(std::size_t bytes) noexcept {
  STRATA_DETAIL_ASSERT(MayBeCalled());
  const KeepErrno keep;
  void* memory = mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return memory != MAP_FAILED ? Address(memory) : 0;
}

void Release(std::uintptr_t address, std::size_t bytes) noexcept {
  STRATA_DETAIL_ASSERT(MayBeCalled());
  const KeepErrno keep;
  munmap(Pointer(address), bytes);
}

bool Commit(std::uintptr_t address, std::size_t bytes) noexcept {
  STRATA_DETAIL_ASSERT(MayBeCalled());
  const KeepErrno keep;
  return mprotect(Pointer(address), bytes, PROT_READ | PROT_WRITE) == 0;
}

bool Discard(std::uintptr_t address, std::size_t bytes) noexcept {
  STRATA_DETAIL_ASSERT(MayBeCalled());
  const KeepErrno keep;
#if defined(__linux__)
  return madvise(Pointer(address), bytes, MADV_DONTNEED) == 0;
#else
  // Elsewhere MADV_DONTNEED is only a hint, and on macOS even MADV_FREE leaves the footprint as it was.
  return mmap(Pointer(address), bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1,
              0) != MAP_FAILED;
#endif
}

bool FenceAllThreads() noexcept {
  STRATA_DETAIL_ASSERT(MayBeCalled());
#if defined(__linux__)
#if defined(__ANDROID__)
  // An older system's filter may kill the process for the call.
  if (android_get_device_api_level() < 29) return false;
#endif
  const KeepErrno keep;
  const auto run = [](int command) { return syscall(SYS_membarrier, command, 0, 0) == 0; };
  return run(MEMBARRIER_CMD_PRIVATE_EXPEDITED) ||
         (run(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED) && run(MEMBARRIER_CMD_PRIVATE_EXPEDITED));
#elif defined(__APPLE__)
  // To read a thread's registers, the kernel stops it for a moment. One that has ended needs no fence.
  thread_act_array_t threads = nullptr;
  mach_msg_type_number_t count = 0;
  if (task_threads(mach_task_self(), &threads, &count) != KERN_SUCCESS) return false;
  bool fenced = true;
  for (const thread_act_t thread : std::span(threads, count)) {
    std::uintptr_t stack = 0;
    std::uintptr_t registers[128];
    std::size_t room = std::size(registers);
    const kern_return_t result = thread_get_register_pointer_values(thread, &stack, &room, registers);
    fenced =
        fenced && (result == KERN_SUCCESS || result == KERN_TERMINATED || result == MACH_SEND_INVALID_DEST);
    mach_port_deallocate(mach_task_self(), thread);
  }
  vm_deallocate(mach_task_self(), Address(threads), count * sizeof *threads);
  std::atomic_thread_fence(std::memory_order_seq_cst);
  return fenced;
#elif defined(__EMSCRIPTEN__) && !defined(__EMSCRIPTEN_PTHREADS__)
  return true;  // There is no other thread.
#else
  return false;
#endif
}

bool IsLastToUnload() noexcept {
#if defined(__linux__) && !defined(STRATA_SHARED)
  // The first module is the program.
  const auto holds_this_code = [](dl_phdr_info* module, std::size_t /*size*/, void* /*data*/) {
    for (const auto& segment : std::span(module->dlpi_phdr, module->dlpi_phnum)) {
      const std::uintptr_t begin = module->dlpi_addr + segment.p_vaddr;
      if (segment.p_type == PT_LOAD && Address(&g_key) - begin < segment.p_memsz) return 1;
    }
    return -1;
  };
  return dl_iterate_phdr(holds_this_code, nullptr) == 1;
#elif defined(__APPLE__) && !defined(STRATA_SHARED)
  return reinterpret_cast<const mach_header*>(&__dso_handle)->filetype == MH_EXECUTE;
#else
  return true;
#endif
}

// On Apple's systems a `destructor` function is one more exit handler, registered after those of the files
// that were linked before the library. The list of handlers may be run from inside one, and runs each once.
void FinishStaticDestructors() noexcept {
#if defined(__APPLE__)
  const bool in_program = reinterpret_cast<const mach_header*>(&__dso_handle)->filetype == MH_EXECUTE;
  __cxa_finalize(in_program ? nullptr : &__dso_handle);
#endif
}

// glibc runs the modules' destructors from an exit handler, and after it any that were registered meanwhile.
bool RunAfterAllModules([[maybe_unused]] void (*function)()) noexcept {
#if defined(__GLIBC__)
  return on_exit([](int /*status*/, void* run) { reinterpret_cast<void (*)()>(run)(); },
                 reinterpret_cast<void*>(function)) == 0;
#else
  return false;
#endif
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

}  // namespace os
}  // namespace detail
STRATA_DETAIL_END
