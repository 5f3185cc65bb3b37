// All that Strata needs of a machine. The built-in platforms define these functions. With
// `STRATA_CUSTOM_PLATFORM` the program does: see docs/consoles.md.
//
// Any thread may call any of them, from before `main` until after the static destructors. None may call
// Strata.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>

namespace strata::platform {

struct Machine {
  /// For a machine without virtual memory: all that Strata may use, filled with zeros. `Reserve`, `Release`,
  /// `Commit` and `Discard` are then never called.
  std::span<std::byte> fixed_memory{};
  /// The unit of those four functions. A power of two, and at most 2 MiB.
  std::size_t page_size = 4096;
  /// The most that the program may reserve. Strata asks for a sixteenth of it at a time.
  std::uint64_t address_space = UINT64_MAX;
  /// Whether a range must be committed again after `Discard`. If so, Strata commits only what it hands out.
  /// If not, it commits megabytes ahead, which should cost nothing until they are written.
  bool discard_decommits = false;
  /// Optional: a full memory fence on every core, and true. Without it, heaps lock in their slow paths, and
  /// cannot take memory back from a thread that sleeps.
  bool (*fence_all_threads)() noexcept = nullptr;
  /// Optional: makes committed pages inaccessible, or usable again with their contents. False if it cannot.
  /// Guards need it, and so does the debug variant to stop at a pointer into an ended frame or level.
  bool (*protect)(void* memory, std::size_t bytes, bool accessible) noexcept = nullptr;
};

/// Only `address_space` may differ from one call to the next.
[[nodiscard]] Machine Describe() noexcept;

/// Address space that starts on a page and need not be usable yet, or null.
[[nodiscard]] void* Reserve(std::size_t bytes) noexcept;
/// Gives back the whole of what one `Reserve` gave, committed or not.
void Release(void* memory, std::size_t bytes) noexcept;
/// Makes reserved pages usable. Those that were not committed read as zeros, and the others keep their
/// contents. False if there is no memory.
[[nodiscard]] bool Commit(void* memory, std::size_t bytes) noexcept;
/// Gives back the physical memory of pages, which read as zeros when they are next used. False, with the
/// pages as they were, if that cannot be done.
[[nodiscard]] bool Discard(void* memory, std::size_t bytes) noexcept;

/// A clock that never goes back. It should be cheap, and may be coarse.
[[nodiscard]] std::uint64_t Milliseconds() noexcept;
/// Lets other threads run, those of lower priority too, for about this long.
void Sleep(std::uint32_t microseconds) noexcept;

/// Sleeps until `Wake`, unless `word` no longer holds `value`. No `Wake` may be lost between that test and
/// the sleep. It may return for no reason.
void Wait(std::atomic<std::uint32_t>& word, std::uint32_t value) noexcept;
/// Wakes at least one thread that waits on `word`. The word may have ended by now, so use only its address.
void Wake(std::atomic<std::uint32_t>& word) noexcept;

/// Strata keeps one for each thread that uses it.
struct ThreadExit {
  void (*run)(ThreadExit& self) noexcept = nullptr;
  void* room[3] = {};  ///< The platform may keep anything here.
};

/// Has `exit->run(*exit)` called once, when this thread exits or later. Null cancels that. False if the
/// thread cannot be watched, and its requests then fail. A platform whose threads never exit just returns
/// true.
[[nodiscard]] bool WatchThreadExit(ThreadExit* exit) noexcept;

/// Shows whole lines, each with its newline, where a programmer will see them.
void WriteMessage(const char* lines) noexcept;

}  // namespace strata::platform
