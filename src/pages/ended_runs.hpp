// The debug variant holds the pages of ended lifetimes back from reuse, outside budgets, so that a late
// access faults. Those of the last frames and of the last level stay whatever their size, and others up to a
// limit. Pages that cannot be protected are filled instead, and a write to them is noted as damage when they
// go.
#pragma once

#include "strata/pages/account.hpp"
#include "strata/pages/page.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

/// The runs that `account`, and `stack` if it is not null, retire from now on belong to one such lifetime.
void NoteEnding(Account& account, Account* stack, Lifetime lifetime) noexcept;
/// The number of the newest ending of a frame or level, which wraps, and whether an ending's pages are still
/// held.
[[nodiscard]] std::uint32_t NewestEnding(Lifetime lifetime) noexcept;
[[nodiscard]] bool IsStillHeld(Lifetime lifetime, std::uint32_t ending) noexcept;

/// How many bytes of ended runs may stay resident. With 0, none is held.
void SetEndedLimit(std::size_t bytes) noexcept;
/// Lets go of all physical memory that ended runs have. The last frames and level stay inaccessible.
void TrimEndedRuns() noexcept;

// These two are under the page lock, and may let go of it.
/// Takes pages with blank descriptors off `account`. False, with nothing done, if they are not to be held.
[[nodiscard]] bool HoldEnded(Account& account, Page* first, std::size_t pages) noexcept;
/// For a request that would otherwise fail. False if there was none.
bool ReleaseEndedRuns() noexcept;

}  // namespace STRATA_DETAIL_NAMESPACE::detail
