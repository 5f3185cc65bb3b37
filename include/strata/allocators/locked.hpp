#pragma once

#include "strata/core/allocator_api.hpp"

namespace STRATA_DETAIL_NAMESPACE {

/// Makes a one-thread allocator thread-safe. It is an `A`, built from the same arguments, and every way in
/// takes its lock: members, a `Scope`, pointer-only calls, handles. `New` and `Delete` run constructors and
/// destructors, and errors reach the handler, outside the lock.
template <detail::HasBase A>
class Locked : public A {
 public:
  template <class... Args>
  requires std::constructible_from<A, const Options&, Args...>
  explicit Locked(const Options& options = {}, Args&&... args) : A(options, Forward<Args>(args)...) {
    detail::Access::EnableLock(static_cast<A&>(*this));
  }

 private:
  // A literal such as 64 arrives as an int, and would otherwise warn where it becomes a size.
  template <class Arg>
  [[nodiscard]] static constexpr decltype(auto) Forward(std::remove_reference_t<Arg>& arg) noexcept {
    if constexpr (std::integral<std::remove_cvref_t<Arg>>) {
      return static_cast<std::size_t>(arg);
    } else {
      return std::forward<Arg>(arg);
    }
  }
};

}  // namespace STRATA_DETAIL_NAMESPACE
