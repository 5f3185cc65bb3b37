#include "game/contestant.hpp"

#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <new>

#include "tool/worker.hpp"

namespace strata::bench::game {
namespace {

Record* MapRecord(const File& file) {
  if (ftruncate(file.Descriptor(), sizeof(Record)) != 0) ThrowErrno("cannot make the game's record");
  void* const memory =
      mmap(nullptr, sizeof(Record), PROT_READ | PROT_WRITE, MAP_SHARED, file.Descriptor(), 0);
  if (memory == MAP_FAILED) ThrowErrno("cannot map the game's record");
  return new (memory) Record;
}

// Follows every thread of a worker that has asked for it, and counts all but the crew's own sleeping.
class SystemCallCounter {
 public:
  explicit SystemCallCounter(Record& record) noexcept : record_(record) {}

  void OnStop(pid_t thread, int signal) noexcept {
    long forwarded = 0;
    if (signal == (SIGTRAP | 0x80)) {
      Count(thread);
    } else if (signal == SIGSTOP) {  // The worker's request, or a new thread.
      ptrace(PTRACE_SETOPTIONS, thread, nullptr, long{PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACECLONE});
    } else if (signal != SIGTRAP) {
      forwarded = signal;
    }
    ptrace(PTRACE_SYSCALL, thread, nullptr, forwarded);
  }

  /// The kernel, older than 5.3, did not say which calls they were.
  [[nodiscard]] bool WasBlind() const noexcept { return blind_; }

 private:
  void Count(pid_t thread) noexcept {
    __ptrace_syscall_info call{};
    blind_ |= ptrace(PTRACE_GET_SYSCALL_INFO, thread, sizeof call, &call) < 0 && errno == EIO;
    if (call.op != PTRACE_SYSCALL_INFO_ENTRY) return;
    const std::uint64_t word = call.entry.args[0];
    const bool own =
        call.entry.nr == SYS_futex && word >= record_.own_futexes_begin && word < record_.own_futexes_end;
    if (!own) ++record_.system_calls;
  }

  Record& record_;
  bool blind_ = false;
};

}  // namespace

Contestant::Contestant(std::string worker, std::string allocator, const Script& script)
    : worker_(std::move(worker)), allocator_(std::move(allocator)), record_(MapRecord(file_)) {
  record_->script = script;
}

Contestant::~Contestant() { munmap(record_, sizeof(Record)); }

std::string Contestant::Run(Pass pass) {
  record_->pass = pass;
  SystemCallCounter counter(*record_);
  std::string proof = RunProcess({worker_, allocator_}, file_,
                                 [&](pid_t thread, int signal) { counter.OnStop(thread, signal); });
  if (counter.WasBlind()) record_->figures.system_calls_per_frame = {};
  return proof;
}

}  // namespace strata::bench::game
