// The largest sum of the peaks of allocators that were alive at the same time.
#pragma once

#include <algorithm>

#include "strata/base/sizes.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

/// Whether two allocators peak at the same moment is up to the scheduler; whether they are alive together is
/// up to the program. So this sum holds for the next run, where the measured total may not.
/// Time is the id of the newest allocator. The sum over time is a step function of bounded size: when it is
/// full, a step is raised to its neighbour, so `Most` may be too high but never too low.
class PeakOverlap {
 public:
  static constexpr std::uint64_t kForever = UINT64_MAX - 1;

  /// An allocator that was alive from `first` to `last`, both included.
  void Add(std::uint64_t first, std::uint64_t last, std::size_t peak) noexcept {
    if (peak == 0) return;
    const std::size_t begin = SplitAt(first);
    for (std::size_t i = SplitAt(last + 1); i-- > begin;) steps_[i].sum = Sum(steps_[i].sum, peak);
    while (count_ > kSteps) MergeClosest();
  }

  [[nodiscard]] std::size_t Most() const noexcept {
    std::size_t most = 0;
    for (std::size_t i = 0; i != count_; ++i) most = Max(most, steps_[i].sum);
    return most;
  }

 private:
  static constexpr std::size_t kSteps = 32;

  struct Step {
    std::uint64_t from = 0;
    std::size_t sum = 0;
  };

  // The index of the step that begins at `time`.
  [[nodiscard]] std::size_t SplitAt(std::uint64_t time) noexcept {
    std::size_t at = count_;
    while (steps_[at - 1].from > time) --at;
    if (steps_[at - 1].from == time) return at - 1;
    std::copy_backward(steps_ + at, steps_ + count_, steps_ + count_ + 1);
    steps_[at] = {time, steps_[at - 1].sum};
    ++count_;
    return at;
  }

  // Only in the older half, to which few lifetimes still reach back. Raising a recent step would let a
  // chain of levels that overlap add up without end.
  void MergeClosest() noexcept {
    const auto gap = [this](std::size_t i) {
      return Max(steps_[i].sum, steps_[i + 1].sum) - Min(steps_[i].sum, steps_[i + 1].sum);
    };
    std::size_t best = 0;
    for (std::size_t i = 1; i != kSteps / 2; ++i) best = gap(i) < gap(best) ? i : best;
    steps_[best].sum = Max(steps_[best].sum, steps_[best + 1].sum);
    std::copy(steps_ + best + 2, steps_ + count_, steps_ + best + 1);
    --count_;
  }

  Step steps_[kSteps + 2];
  std::size_t count_ = 1;
};

}  // namespace STRATA_DETAIL_NAMESPACE::detail
