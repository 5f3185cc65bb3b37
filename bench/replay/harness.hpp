// What a worker needs apart from the allocator. Nothing here calls malloc before or during a measurement,
// except to start the threads of a threaded replay.
#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "replay/image.hpp"
#include "trace/event.hpp"

namespace strata::bench {

/// Zeroed, resident memory straight from the OS, kept until exit.
[[nodiscard]] void* MapResident(std::size_t bytes);

template <class T>
[[nodiscard]] std::span<T> MapTable(std::size_t count) {
  return {static_cast<T*>(MapResident(count * sizeof(T))), count};
}

/// A worker's orders: `WORKER ALLOCATOR METRIC PASSES < IMAGE`.
struct Job {
  /// Throws `std::runtime_error` on bad arguments or a bad image.
  Job(int argc, char** argv);

  std::string_view allocator;
  std::string_view metric;
  int passes;
  std::uint64_t calls;
  std::span<const Lane> lanes;
  const RareEvent* rare;
  const Event* events;
  std::span<void*> slots;
  std::span<std::atomic<void*>> mailboxes;
};

struct Answer {
  double value;
  std::string proof;
};

/// A worker's `main`: prints the value and the proof, or the error.
int RunWorker(int argc, char** argv, Answer (*measure)(const Job&)) noexcept;

[[noreturn]] void ExitOutOfMemory(std::size_t size) noexcept;

/// Plays one range of a lane's events. `subject` is passed through.
using PlayFunction = void (*)(void* subject, const Job&, const Lane&, std::uint64_t first, std::uint64_t end);

/// Nanoseconds per event over the job's passes. One lane is timed in pieces (replay/pieces.hpp). Several
/// lanes run on a thread each, and their fastest pass counts.
[[nodiscard]] double TimePerEvent(const Job& job, void* subject, PlayFunction play);

/// Plays a pass to warm the allocator, and a second that callgrind watches. Returns that pass's events.
[[nodiscard]] double PlayForCallgrind(const Job& job, void* subject, PlayFunction play);

/// Brackets a footprint measurement. Meanwhile strata-bench follows this process's system calls and counts
/// its pages itself. Where tracing is refused, `Stop` has the kernel's rougher figure in bytes.
class FootprintWatch {
 public:
  FootprintWatch();
  [[nodiscard]] double Stop() const;

 private:
  double start_bytes_;
  bool traced_;
};

[[nodiscard]] inline std::uint64_t Nanoseconds() noexcept {
  const std::chrono::nanoseconds now = std::chrono::steady_clock::now().time_since_epoch();
  return static_cast<std::uint64_t>(now.count());
}

/// The finest clock there is, read once the code before it has finished.
[[nodiscard]] inline std::uint64_t Ticks() noexcept {
#ifdef __x86_64__
  std::uint64_t low = 0;
  std::uint64_t high = 0;
  asm volatile("lfence; rdtsc" : "=a"(low), "=d"(high) : : "memory");
  return high << 32 | low;
#else
  return Nanoseconds();
#endif
}

/// The 99.99th percentile. Reorders `values`.
[[nodiscard]] std::uint32_t TailOf(std::span<std::uint32_t> values);

}  // namespace strata::bench
