// Where memory goes, in a build that is quick enough to play. `WriteReport` shows the results.
#pragma once

#include <string_view>

#include "strata/core/file_result.hpp"
#include "strata/threads/thread_state.hpp"

namespace STRATA_DETAIL_NAMESPACE {

struct ProfileOptions {
  /// The fast variant takes one sample for about this many bytes. The debug variant counts every block.
  std::size_t sample_bytes = std::size_t{256} * 1024;
};

/// Starts afresh. False, and nothing changes, for 0 bytes, a running profile or no memory. O(pages). Any
/// thread.
bool StartProfile(ProfileOptions options = {}) noexcept;
/// The figures stay until the next start. Any thread.
void StopProfile() noexcept;

/// Starts a profile that streams to a file, which `strata-report` explains. The file survives a crash. It
/// fails, and nothing changes, if a profile is running or the file cannot be made. O(pages). Any thread.
FileResult StartCapture(std::string_view path, ProfileOptions options = {});
/// Adds every allocator's state, and closes the capture. A normal exit does so too. It fails if the disk ran
/// full meanwhile; the file then ends there. Without a capture it does nothing. Any thread.
FileResult StopCapture();
/// A bookmark in the running profile or capture, with each allocator's figures. O(pages). Any thread.
void MarkMoment(std::string_view name) noexcept;

/// Labels what this thread allocates for as long as it lives; the innermost counts. It needs no heap of its
/// own. Like a `Scope`, it must end on the thread that made it, unless a `FiberState` carries it along.
class [[nodiscard]] ProfileTag : detail::Immovable {
 public:
  /// `name` is copied. An empty one labels nothing.
  explicit ProfileTag(std::string_view name) noexcept;
  ~ProfileTag();

 private:
  detail::TagNode node_;
};

/// Passes a running profile's samples on to another profiler. Any of the functions may be null. They run one
/// at a time, on the thread that caused them, and may call malloc but nothing else of Strata's. An
/// `allocator` is a name that keeps its address until exit.
struct ProfileObserver {
  void* user = nullptr;
  /// `bytes` is what the sample stands for, which in the debug variant is the block's size.
  void (*allocated)(void* user, const char* allocator, const void* block, std::size_t bytes) = nullptr;
  /// Once for each of those blocks and for no other, before its address is used again. That holds too when
  /// its lifetime ends, the profile stops or the observer is replaced.
  void (*freed)(void* user, const char* allocator, const void* block) = nullptr;
  /// In `EndFrame`, which then visits every allocator: what those of each name have committed.
  void (*measured)(void* user, const char* allocator, std::size_t committed) = nullptr;
};

/// Once it returns, the old observer is called no more. O(samples). Any thread.
void SetProfileObserver(const ProfileObserver& observer) noexcept;

namespace detail {

/// Gives the id of the present run of a profiler that can stop and start again, or 0 while that is stopped.
/// The observer hears nothing while it is 0, and hears of a block's end only in the run that heard of its
/// beginning.
using ObserverRun = std::uint64_t (*)() noexcept;
void SetObserverWithRuns(const ProfileObserver& observer, ObserverRun run) noexcept;

}  // namespace detail

}  // namespace STRATA_DETAIL_NAMESPACE
