// Damage that is found under locks, where no handler may run, and is reported afterwards. Any thread.
#pragma once

#include "strata/base/atomics.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

/// Remembers that free memory at `address` does not hold what Strata left there. The next call that holds no
/// lock reports it; of several before that, the last.
STRATA_DETAIL_COLD void NoteDamage(std::uintptr_t address) noexcept;
/// How often that has been called, and its last address.
[[nodiscard]] unsigned DamageCount() noexcept;
[[nodiscard]] std::uintptr_t LastDamage() noexcept;

/// What a check of invariants has found, for `Validate`'s message.
struct Flaw {
  const char* what = nullptr;  ///< A literal.
  std::uintptr_t address = 0;
};
/// Remembers a flaw, and returns false.
[[nodiscard]] STRATA_DETAIL_COLD bool Unsound(const char* what, std::uintptr_t address) noexcept;
/// The last one, once.
[[nodiscard]] Flaw TakeFlaw() noexcept;

/// Why all calls take their slow paths, as a sum; see `core/detour.hpp`. Each `ForbidAllocations` adds a
/// `kRule`.
enum Detour : std::uint32_t { kProfiling = 1, kGuarding = 2, kDamage = 4, kRule = 8 };
extern STRATA_DETAIL_DATA std::atomic<std::uint32_t> g_detours;

}  // namespace STRATA_DETAIL_NAMESPACE::detail
