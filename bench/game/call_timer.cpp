#include "game/call_timer.hpp"

#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "subjects/subject.hpp"

namespace strata::bench::game {
namespace {

constexpr double kLongestCallNanoseconds = INT32_MAX - 1;

double MeasureTick() noexcept {
  constexpr std::uint64_t kNanoseconds = 5'000'000;
  const std::uint64_t start = Nanoseconds();
  const std::uint64_t first = Ticks();
  std::uint64_t now = start;
  while (now - start < kNanoseconds) now = Nanoseconds();
  return static_cast<double>(now - start) / static_cast<double>(Ticks() - first);
}

// The median of three, since a thread may lose its core between reading the two clocks.
double NanosecondsPerTick() noexcept {
  static const double tick = [] {
    std::array<double, 3> trials{MeasureTick(), MeasureTick(), MeasureTick()};
    std::sort(trials.begin(), trials.end());
    return trials[1];
  }();
  return tick;
}

// In ticks, with a margin below the quickest of some faults on new pages. 0 if there were no pages to try.
std::uint64_t MeasureShortestFault() noexcept {
  constexpr std::size_t kPages = 64;
  const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  void* const memory =
      mmap(nullptr, kPages * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) return 0;
  madvise(memory, kPages * page, MADV_NOHUGEPAGE);
  std::uint64_t shortest = UINT64_MAX;
  for (std::size_t i = 0; i < kPages; ++i) {
    const std::uint64_t start = Ticks();
    Touch(static_cast<char*>(memory) + i * page);
    shortest = std::min(shortest, Ticks() - start);
  }
  munmap(memory, kPages * page);
  return shortest * 2 / 3;
}

}  // namespace

CallTimer::CallTimer(Role role, std::span<std::uint32_t> least) noexcept
    : role_(role),
      least_(least),
      nanoseconds_per_tick_(NanosecondsPerTick()),
      shortest_fault_(MeasureShortestFault()) {}

CallTimer::Usage CallTimer::ReadUsage() noexcept {
  rusage usage{};
  getrusage(RUSAGE_THREAD, &usage);
  return {usage.ru_minflt + usage.ru_majflt, usage.ru_nivcsw};
}

void CallTimer::Note(CallKind kind, std::uint32_t size) noexcept {
  if (calls_ == least_.size()) {
    std::fputs("the game made more calls than its table holds\n", stderr);
    std::_Exit(1);
  }
  const std::uint64_t ticks = stop_ - start_;
  const Usage before = usage_;
  if (ticks > shortest_fault_) usage_ = ReadUsage();
  const bool faulted = usage_.faults != before.faults;
  const auto nanoseconds = static_cast<std::uint32_t>(
      std::min(static_cast<double>(ticks) * nanoseconds_per_tick_, kLongestCallNanoseconds));
  if (!faulted && usage_.preemptions == before.preemptions) {
    worst_of_run_ = std::max(worst_of_run_, nanoseconds);
  }

  // An entry is the complement of the time and its fault bit, so that zero is slower than any call.
  std::uint32_t& entry = least_[calls_++];
  entry = std::max(entry, ~(nanoseconds << 1 | (faulted ? 1U : 0U)));
  const std::uint32_t least = ~entry;
  Call& worst = (least & 1) != 0 ? worst_faulting_ : worst_;
  if (least >> 1 > worst.nanoseconds) worst = {least >> 1, frame_, size, kind, role_};
}

}  // namespace strata::bench::game
