// Why a request for memory failed.
#pragma once

#include <concepts>

#include "strata/base/compiler.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

struct Refusal {
  enum Reason : std::uint64_t {
    kFull,        ///< The engine's buffer or fixed range has no room.
    kBlockCount,  ///< Every block of a pool is in use.
    kHandles,     ///< An arena has no handle left.
    kBudget,      ///< The allocator's own.
    kTotalBudget,
    kSystem,      ///< The OS, or the block that the library is confined to.
    kForbidden,   ///< It needs a new page, under `ForbidAllocations`.
    kUnprepared,  ///< It needs a system call, which the caller ruled out. See `PreparePages`.
  };

  constexpr Refusal(Reason why = kFull, std::uint64_t needed = 0) noexcept
      : reason(why), pages(needed & (UINT64_MAX >> 8)) {}

  /// Whether memory that other allocators give up would help.
  [[nodiscard]] constexpr bool IsShared() const noexcept {
    return reason == kTotalBudget || reason == kSystem;
  }

  Reason reason : 8;
  std::uint64_t pages : 56;  ///< What the request would have added to the account.
};

/// Memory, or the reason that there is none. It fits in two registers.
template <class T>
struct [[nodiscard]] Result {
  /// `otherwise` counts only if `memory` is null.
  constexpr Result(T* memory, Refusal otherwise = {}) noexcept : value(memory), refusal(otherwise) {}
  constexpr Result(Refusal why) noexcept : refusal(why) {}
  constexpr Result(Refusal::Reason why) noexcept : refusal(why) {}
  template <class U>
  requires std::convertible_to<U*, T*>
  constexpr Result(Result<U> other) noexcept : value(other.value), refusal(other.refusal) {}

  [[nodiscard]] constexpr explicit operator bool() const noexcept { return value != nullptr; }
  [[nodiscard]] constexpr bool IsUnprepared() const noexcept {
    return value == nullptr && refusal.reason == Refusal::kUnprepared;
  }

  T* value = nullptr;
  Refusal refusal;
};

}  // namespace STRATA_DETAIL_NAMESPACE::detail
