// Objects that are tied to a scope.
#pragma once

#include <concepts>

#include <utility>
#include "strata/base/compiler.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

/// A base for what is neither copied nor moved.
class Immovable {
 public:
  Immovable(const Immovable&) = delete;
  Immovable& operator=(const Immovable&) = delete;

 protected:
  constexpr Immovable() noexcept = default;
  ~Immovable() = default;
};

/// Runs `undo` unless it is cancelled. It stands in for try and catch, which users may have turned off.
template <std::invocable F>
class [[nodiscard]] Undo : Immovable {
 public:
  explicit Undo(F undo) noexcept : undo_(undo) {}
  ~Undo() {
    if (armed_) undo_();
  }
  void Cancel() noexcept { armed_ = false; }

 private:
  F undo_;
  bool armed_ = true;
};

}  // namespace STRATA_DETAIL_NAMESPACE::detail
