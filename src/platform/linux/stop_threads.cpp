// A signal would not reach a thread that blocks it, and would cut the others' sleeps short. So threads are
// stopped as a debugger stops them, by a short-lived process that shares this one's memory.
#include <dirent.h>
#include <elf.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <string_view>

#include "../os.hpp"
#include "../posix/descriptor.hpp"
#include "../scan.hpp"
#include "mapped_array.hpp"
#include "strata/base/tunables.hpp"

#define STRATA_DETAIL_HAS_STOPPING

namespace STRATA_DETAIL_NAMESPACE::detail::os {
namespace {

#if defined(__x86_64__)
constexpr std::size_t kStackPointerAt = offsetof(user_regs_struct, rsp);
constexpr long kVectorRegisters = NT_X86_XSTATE;
#elif defined(__i386__)
constexpr std::size_t kStackPointerAt = offsetof(user_regs_struct, esp);
constexpr long kVectorRegisters = NT_X86_XSTATE;
#else
constexpr std::size_t kStackPointerAt = offsetof(user_regs_struct, sp);
constexpr long kVectorRegisters = NT_PRFPREG;
#endif

// False if the process's threads cannot be listed.
bool VisitThreadsOf(pid_t process, FunctionRef<void(pid_t)> visit) noexcept {
  char path[32];
  std::snprintf(path, sizeof path, "/proc/%d/task", process);
  const Descriptor folder = Descriptor::Open(path, O_RDONLY | O_DIRECTORY);
  alignas(dirent64) char entries[1024];
  long bytes = -1;
  while (folder && (bytes = syscall(SYS_getdents64, folder.Get(), entries, sizeof entries)) > 0) {
    for (const char* at = entries; at != entries + bytes;
         at += reinterpret_cast<const dirent64*>(at)->d_reclen) {
      if (const int thread = std::atoi(at + offsetof(dirent64, d_name)); thread > 0) visit(thread);
    }
  }
  return bytes == 0;
}

bool HasEnded(pid_t thread) noexcept {
  char text[128];
  std::snprintf(text, sizeof text, "/proc/%d/stat", thread);
  const ssize_t count = read(Descriptor::Open(text, O_RDONLY).Get(), text, sizeof text);
  const std::string_view line(text, count > 0 ? static_cast<std::size_t>(count) : 0);
  const std::size_t state = line.rfind(") ") + 2;
  return state >= line.size() || line[state] == 'Z' || line[state] == 'X';
}

#if defined(__x86_64__)
std::uintptr_t OwnDataOf(pid_t stopped) noexcept {
  user_regs_struct registers{};
  ptrace(PTRACE_GETREGS, stopped, nullptr, &registers);
  return registers.fs_base;
}

// A stop fails some waits, such as `epoll_wait`, with EINTR. This has the kernel begin them again, unless a
// signal's handler runs first. `close` has done its work even where it fails.
void ResumeWait(pid_t stopped) noexcept {
  constexpr long long kRestartWithoutHandler = -514;
  user_regs_struct registers{};
  if (ptrace(PTRACE_GETREGS, stopped, nullptr, &registers) != 0) return;
  const auto call = static_cast<long long>(registers.orig_rax);
  if (call < 0 || call == SYS_close || static_cast<long long>(registers.rax) != -EINTR) return;
  registers.rax = static_cast<unsigned long long>(kRestartWithoutHandler);
  ptrace(PTRACE_SETREGS, stopped, nullptr, &registers);
}
#else
std::uintptr_t OwnDataOf(pid_t /*stopped*/) noexcept { return 0; }
void ResumeWait(pid_t /*stopped*/) noexcept {}
#endif

class Tracer : Immovable {
 public:
  Tracer(std::size_t threads, ThreadVisitor visit, FunctionRef<void()> work) noexcept
      : stopped_(2 * threads + 256), visit_(visit), work_(work) {}

  /// `names_tracer` is for where Yama lets only parents trace.
  [[nodiscard]] bool Run(bool names_tracer) noexcept {
    if (stack_.empty() || stopped_.empty()) return false;
    // The program's handlers must not run in the other process.
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    const pid_t tracer =
        clone([](void* self) { return static_cast<Tracer*>(self)->Trace(), 0; },
              stack_.data() + stack_.size(), CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_UNTRACED, this);
    if (tracer > 0) {
      if (names_tracer) syscall(SYS_prctl, PR_SET_PTRACER, long{tracer}, 0L, 0L, 0L);
      may_start_.store(true);
      // Raw, since the two share this thread's state in the C library.
      while (syscall(SYS_wait4, tracer, nullptr, __WALL, nullptr) < 0 && errno == EINTR) {
      }
      if (names_tracer) syscall(SYS_prctl, PR_SET_PTRACER, g_programs_tracer.load(), 0L, 0L, 0L);
    }
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
    return done_.load();
  }

 private:
  struct Stopped {
    pid_t thread;
    long signal;  // One that it was about to get.
  };

  void Trace() noexcept {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    while (!may_start_.load() && getppid() == process_) sched_yield();
    // A thread that still runs may start another.
    for (std::size_t known = SIZE_MAX; known != count_ && !refused_;) {
      known = count_;
      if (!VisitThreadsOf(process_, [this](pid_t thread) { Stop(thread); })) refused_ = true;
    }
    const std::span stopped = stopped_.first(count_);
    if (!refused_) {
      for (const Stopped& each : stopped) ShowRegisters(each.thread);
      work_();
      done_.store(true);
    }
    for (const Stopped& each : stopped) {
      ResumeWait(each.thread);
      ptrace(PTRACE_DETACH, each.thread, nullptr, each.signal);
    }
  }

  void Stop(pid_t thread) noexcept {
    const auto is_it = [thread](const Stopped& each) { return each.thread == thread; };
    if (thread == caller_ || std::any_of(stopped_.data(), stopped_.data() + count_, is_it)) return;
    if (count_ == stopped_.size() || ptrace(PTRACE_SEIZE, thread, nullptr, nullptr) != 0) {
      refused_ = refused_ || !HasEnded(thread);
      return;
    }
    ptrace(PTRACE_INTERRUPT, thread, nullptr, nullptr);
    // A first thread that ends is not reported while the others live, so this must not block.
    int status = 0;
    for (unsigned attempt = 0; waitpid(thread, &status, __WALL | WNOHANG) == 0; ++attempt) {
      attempt < tune::kSleepFrom ? YieldThread() : platform::Sleep(tune::kSleepMicroseconds);
      if (attempt % 64 == 63 && HasEnded(thread)) return;
    }
    if (WIFSTOPPED(status)) stopped_[count_++] = {thread, status >> 16 == 0 ? WSTOPSIG(status) : 0};
  }

  // A copy in progress may hold a pointer in nothing but a vector register.
  void ShowRegisters(pid_t thread) noexcept {
    for (const long set : {long{NT_PRSTATUS}, kVectorRegisters}) {
      std::uintptr_t words[4096 / sizeof(std::uintptr_t)];
      iovec room{words, sizeof words};
      if (ptrace(PTRACE_GETREGSET, thread, set, &room) != 0) continue;
      visit_(set == NT_PRSTATUS ? ThreadPlace{words[kStackPointerAt / sizeof *words], OwnDataOf(thread)}
                                : ThreadPlace(),
             {words, room.iov_len / sizeof *words});
    }
  }

  const pid_t process_ = getpid();
  const long caller_ = syscall(SYS_gettid);
  MappedArray<std::byte> stack_{128 * kKiB};
  MappedArray<Stopped> stopped_;
  std::size_t count_ = 0;
  bool refused_ = false;
  ThreadVisitor visit_;
  FunctionRef<void()> work_;
  std::atomic<bool> may_start_{false};
  std::atomic<bool> done_{false};
};

}  // namespace

bool WithOtherThreadsStopped(ThreadVisitor visit, FunctionRef<void()> work) noexcept {
  const Undisturbed undisturbed;
  std::size_t threads = 0;
  if (!VisitThreadsOf(getpid(), [&threads](pid_t /*thread*/) { ++threads; })) return false;
  if (threads != 1) return Tracer(threads, visit, work).Run(false) || Tracer(threads, visit, work).Run(true);
  work();
  return true;
}

bool IsLastThread() noexcept {
  const Undisturbed undisturbed;
  const long own = syscall(SYS_gettid);
  if (own != getpid() && !HasEnded(getpid())) return false;
  bool alone = true;
  return VisitThreadsOf(getpid(),
                        [&](pid_t thread) { alone = alone && (thread == own || HasEnded(thread)); }) &&
         alone;
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail::os
