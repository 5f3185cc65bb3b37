// Writing the trace format of docs/traces.md.
#include "trace.hpp"

#include <cerrno>
#include <charconv>
#include <system_error>

#include "../base/quoting.hpp"
#include "../files/file.hpp"
#include "../platform/os.hpp"
#include "../stacks/interned.hpp"
#include "ledger/record_table.hpp"
#include "strata/core/message.hpp"
#include "strata/debug/trace.hpp"

namespace STRATA_DETAIL_NAMESPACE {
namespace detail {

constinit std::atomic<bool> g_tracing{false};
constinit Mutex g_trace_lock;

namespace {

FileResult Failure(const char* what, std::string_view path, const char* reason) {
  return {"cannot " + std::string(what) + " the trace " + Quoted(path) + ": " + reason + "."};
}

class Recording : Immovable {
 public:
  Recording(std::FILE* file, const char* path) noexcept : file_(file), path_(path) {}

  // A block from before the recording enters it at its first realloc.
  void Place(const Record& block) noexcept {
    if (const Record* known = slots_.Find(block.address)) return Add('r', known->epoch, block);
    if (!slots_.Reserve()) return Fail(ENOMEM);
    Record entry{};
    entry.address = block.address;
    if (unused_.Size() == 0) {
      entry.epoch = static_cast<std::uint32_t>(slots_.Size());
    } else {
      entry.epoch = unused_[unused_.Size() - 1];
      unused_.DropBack(1);
    }
    Add('a', slots_.Insert(entry).epoch, block);
  }

  void Free(const Record& block) noexcept {
    if (Record* known = slots_.Find(block.address)) {
      Add('f', known->epoch, block);
      Drop(*known);
    }
  }

  // Turns the new block's event, which is still waiting, into a realloc. The format has no aligned one.
  void Move(const Record& from, const Record& to) noexcept {
    Record* old = slots_.Find(from.address);
    Record* fresh = slots_.Find(to.address);
    if (old == nullptr || fresh == nullptr || to.Align() > kDefaultAlign) return;
    for (std::size_t i = waiting_.Size(); i-- != 0;) {
      if (waiting_[i].slot == old->epoch) return;
      if (waiting_[i].slot != fresh->epoch) continue;
      waiting_[i].letter = 'r';
      waiting_[i].slot = old->epoch;
      std::swap(old->epoch, fresh->epoch);
      return Drop(*old);
    }
  }

  [[nodiscard]] bool HasFailed() const noexcept { return error_ != 0; }

  // No other thread can reach it any more.
  [[nodiscard]] FileResult Finish() {
    Write(waiting_.Size());
    if (std::fclose(file_) != 0) Fail(errno);
    slots_.Release();
    unused_.Release();
    threads_.Release();
    waiting_.Release();
    return error_ != 0 && IsOwn() ? Failure("finish", path_, std::generic_category().message(error_).c_str())
                                  : FileResult();
  }

 private:
  struct Event {
    std::size_t size;
    std::uint32_t slot;
    std::uint32_t thread;
    std::uint8_t align_shift;
    char letter;
  };
  static constexpr std::size_t kWrittenAtOnce = 128;
  static constexpr std::size_t kLongestEvent = 72;

  // What was written stays a valid trace, which ends early.
  void Fail(int error) noexcept {
    if (error_ == 0) error_ = error;
  }

  // False in the child of a fork.
  [[nodiscard]] bool IsOwn() const noexcept { return process_ == os::ProcessId(); }

  void Drop(Record& entry) noexcept {
    if (!unused_.Reserve()) return Fail(ENOMEM);
    unused_.PushBack(entry.epoch);
    slots_.Erase(entry);
  }

  void Add(char letter, std::uint32_t slot, const Record& block) noexcept {
    std::uint32_t thread = 0;
    while (thread != threads_.Size() && threads_[thread] != os::ThreadId()) ++thread;
    if (!threads_.Reserve() || !waiting_.Reserve()) return Fail(ENOMEM);
    if (thread == threads_.Size()) threads_.PushBack(os::ThreadId());
    waiting_.PushBack({block.size, slot, thread, block.align_shift, letter});
    if (waiting_.Size() == 2 * kWrittenAtOnce) Write(kWrittenAtOnce);
  }

  // The stream has no buffer, so the file holds whole lines, and the child of a fork has nothing to flush.
  void Write(std::size_t count) noexcept {
    char* end = text_;
    const auto put = [&end](char before, std::size_t number) {
      if (before != ' ') *end++ = before;
      *end++ = ' ';
      end = std::to_chars(end, end + 20, number).ptr;
    };
    for (std::size_t i = 0; i != count; ++i) {
      const Event& event = waiting_[i];
      if (std::exchange(last_thread_, event.thread) != event.thread) {
        put('t', event.thread);
        *end++ = '\n';
      }
      put(event.letter, event.slot);
      if (event.letter != 'f') put(' ', event.size);
      if (const std::size_t align = std::size_t{1} << event.align_shift;
          event.letter == 'a' && align > kDefaultAlign)
        put(' ', align);
      *end++ = '\n';
    }
    waiting_.DropFront(count);
    if (!IsOwn()) Fail(ECHILD);
    if (HasFailed()) return;
    const Undo keep_errno([saved = errno] { errno = saved; });
    const auto bytes = static_cast<std::size_t>(end - text_);
    if (std::fwrite(text_, 1, bytes, file_) != bytes) Fail(errno);
  }

  std::FILE* file_;
  const char* path_;
  unsigned process_ = os::ProcessId();
  int error_ = 0;
  RecordTable slots_;  // Each block's slot is in `epoch`.
  Deque<std::uint32_t> unused_;
  Deque<std::uintptr_t> threads_;
  Deque<Event> waiting_;
  std::uint32_t last_thread_ = 0;
  char text_[2 * kWrittenAtOnce * kLongestEvent];
};

constinit Recording* g_recording = nullptr;  // Under `g_trace_lock`.

template <std::invocable<Recording&> F>
void IfRecording(F tell) noexcept {
  const Hold hold(g_trace_lock);
  if (g_recording != nullptr && !g_recording->HasFailed()) tell(*g_recording);
}

// 0, or an `errno` value. Nothing here may allocate by `new`, which may be traced.
constexpr char kTraceHeading[] = "# Strata trace, version 1\n";

int Start(const char* path, const char* heading) noexcept {
  const Hold hold(g_trace_lock);
  if (g_recording != nullptr) return EALREADY;
  std::FILE* file = os::OpenLog(path);
  if (file == nullptr) return errno;
  const bool written = std::setvbuf(file, nullptr, _IONBF, 0) == 0 && std::fputs(heading, file) >= 0;
  const int error = written ? ENOMEM : errno;
  if (written) g_recording = NewBookkeeping<Recording>(file, InternText(path));
  g_tracing = g_recording != nullptr;
  if (g_tracing) return 0;
  std::fclose(file);
  return error;
}

}  // namespace

void TraceAlloc(const Record& record) noexcept {
  IfRecording([&](Recording& recording) { recording.Place(record); });
}

void TraceFree(const Record& record) noexcept {
  IfRecording([&](Recording& recording) { recording.Free(record); });
}

void TraceMove(const Record& from, const Record& to) noexcept {
  IfRecording([&](Recording& recording) { recording.Move(from, to); });
}

void FinishTraceAtExit() {
  if (!g_tracing) return;
  if (const FileResult result = StopTrace(); !result) PrintLine("strata: %s", result.error.c_str());
}

}  // namespace detail

FileResult StartTrace(std::string_view path) {
  detail::StartTracking();
  // An older file stays until the new one is known to work. A pipe or a device is only written to.
  detail::String target(path);
  const bool replaces = !detail::g_tracing && detail::os::FindTarget(target) != detail::os::kNotAFile;
  if (replaces) {
    detail::FileWriter heading(path);
    if (const FileResult result = (heading << detail::kTraceHeading).Commit(); !result)
      return {"cannot start the trace: " + result.error};
  }
  const int error = path.find('\0') == std::string_view::npos
                        ? detail::Start(std::string(path).c_str(), replaces ? "" : detail::kTraceHeading)
                        : EINVAL;
  if (error == 0) return {};
  return detail::Failure("start", path,
                         error == EALREADY ? "one is running. Call StopTrace first"
                                           : std::generic_category().message(error).c_str());
}

FileResult StopTrace() {
  detail::StartTracking();
  detail::Recording* recording = nullptr;
  {
    const detail::Hold hold(detail::g_trace_lock);
    recording = std::exchange(detail::g_recording, nullptr);
    detail::g_tracing = false;
  }
  if (recording == nullptr) return {"no trace is running. Call StartTrace first."};
  const detail::Undo release([recording] { detail::DeleteBookkeeping(recording); });
  return recording->Finish();
}

}  // namespace STRATA_DETAIL_NAMESPACE
