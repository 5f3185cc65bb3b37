// The running profile, as the files of this folder and the layers above share it.
#pragma once

#include <optional>

#include "../core/threads.hpp"
#include "recorder.hpp"
#include "strata/core/file_result.hpp"
#include "strata/debug/leaks.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

/// Its holder may be moving the window of a file, which takes a few system calls.
extern Mutex g_profile_lock;
/// The running profile, or the last.
extern Recorder* g_recorder;
// Read without the lock. They are stored before `g_watcher` is.
extern std::atomic<std::size_t> g_sample_bytes;
extern std::atomic<std::uint32_t> g_profile_run;
/// One thread is starting or stopping a profile.
extern std::atomic<bool> g_profile_is_changing;

extern const Watcher kProfiler;

/// Whatever the profile's own code or the observer allocates passes unseen.
class [[nodiscard]] InsideProfile : Immovable {
 public:
  InsideProfile() noexcept
      : thread_(StartThread()),
        outermost_(thread_ == nullptr || !std::exchange(thread_->sampler.inside, true)) {}
  ~InsideProfile() {
    if (outermost_ && thread_ != nullptr) thread_->sampler.inside = false;
  }
  [[nodiscard]] bool IsOutermost() const noexcept { return outermost_; }
  /// Null where this thread takes no samples now. Its count then starts afresh, or else the next block that
  /// is seen would be drawn for the bytes that were not.
  [[nodiscard]] ThreadState* Sampling() const noexcept {
    if (thread_ == nullptr) return nullptr;
    if (outermost_ && thread_->unreported == 0 && !g_profile_is_changing.load()) return thread_;
    thread_->sampler.bytes_left.Set(0);
    return nullptr;
  }

 private:
  ThreadState* thread_;
  bool outermost_;
};

template <std::invocable<Recorder&> F>
void WithRunning(const InsideProfile& inside, F work) noexcept {
  if (!inside.IsOutermost()) return;
  const Hold hold(g_profile_lock);
  if (!IsWatched()) return;
  g_recorder->Enter();
  work(*g_recorder);
}

/// Runs `read` on the running or the last profile, under its lock. False if none was ever started.
bool ReadProfile(FunctionRef<void(Recorder&)> read) noexcept;
/// Counts a frame, unless the program calls `EndFrame`.
void FramePresented() noexcept;
/// Has the profile hear of frames, allocators and forks.
void AttachProfile() noexcept;
/// Whether `EndFrame` tells the observer of each allocator.
extern Relaxed<bool> g_observer_measures;
/// Records each allocator's figures. O(pages).
void NoteAllocators(unsigned flags) noexcept;

struct RecordingOptions {
  std::size_t sample_bytes = 0;  ///< 0 for every block.
  std::optional<std::string_view> path{};
  bool is_unasked = false;
};
enum class Started { kYes, kBusy, kNo };
/// `StartProfile` and `StartCapture`. `kBusy` if one is running or starting. `kNo` if there is no memory, or
/// with `file_error` set if the file could not be made.
[[nodiscard]] Started StartRecording(const RecordingOptions& how, FileResult* file_error = nullptr);

/// How a state tells leaks from other blocks, in the debug variant.
struct LeakRule {
  std::optional<Checkpoint> since{};
  /// The return address into the user's code. With null, the last search for lost blocks still stands.
  const void* caller = nullptr;
  bool at_exit = false;
};
/// The tail of a `kState` record: every allocator's figures and map, and the debug variant's blocks. It is
/// cut short if there is no memory. O(pages + live blocks).
[[nodiscard]] String DescribeState(const LeakRule& rule) noexcept;
/// Ends the running profile. A capture gets the state as its last record, and its error is returned.
os::FileError StopRecording(const LeakRule& rule) noexcept;
/// The running or the last profile, if any, and the present state, as the bytes of a capture.
[[nodiscard]] String CaptureInMemory(const LeakRule& rule);

}  // namespace STRATA_DETAIL_NAMESPACE::detail
