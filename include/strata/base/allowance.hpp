// A bound on the work of one call's housekeeping.
#pragma once

#include "strata/base/tunables.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

/// The unit is about the work of handling one page. A step may begin while anything is left, so the whole may
/// be overdrawn by one step, of which the dearest is to discard 2 MiB.
class Allowance {
 public:
  constexpr explicit Allowance(std::size_t units = tune::kAllowance) noexcept : left_(units) {}
  [[nodiscard]] static constexpr Allowance Unlimited() noexcept { return Allowance(SIZE_MAX); }

  [[nodiscard]] explicit operator bool() const noexcept { return left_ != 0; }
  void Spend(std::size_t units) noexcept { left_ = Excess(left_, units); }
  [[nodiscard]] std::size_t Left() const noexcept { return left_; }

 private:
  std::size_t left_;
};

}  // namespace STRATA_DETAIL_NAMESPACE::detail
