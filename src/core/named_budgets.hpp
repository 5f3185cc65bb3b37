// What is remembered by allocator name: the budgets of the `Config`, and the peaks of closed allocators.
// Names match without regard to ASCII letter case, since people type them into budget files.
#pragma once

#include <optional>
#include <string_view>

#include "peak_overlap.hpp"
#include "strata/base/function_ref.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

class AllocatorBase;

struct NamedBudget {
  std::string_view name;  ///< As first seen. Lives until exit.
  std::optional<std::size_t> budget;
  bool claimed = false;             ///< An allocator of this name has taken the budget.
  std::optional<std::size_t> peak;  ///< The largest that was noted.
  bool needs_headroom = false;  ///< False if that is only the size of a `SnapshotHeap`, which never grows.
  std::size_t ended = 0;        ///< How many allocators of this name have ended.
  std::size_t ended_peak = 0;   ///< The largest peak among those, and that allocator's budget.
  std::size_t ended_budget = 0;
};

/// False if there is no memory to remember it.
[[nodiscard]] bool SetNamedBudget(std::string_view name, std::size_t bytes) noexcept;
[[nodiscard]] std::optional<std::size_t> ClaimNamedBudget(std::string_view name) noexcept;
void ForgetNamedBudgets() noexcept;

/// Keeps the largest. Past 4,096 names new ones are dropped, so that numbered names cannot use up memory.
void NotePeak(const AllocatorBase& allocator) noexcept;
/// `NotePeak` for an allocator that takes pages and is closing, when the newest allocator has `newest_id`.
void NoteEnd(const AllocatorBase& allocator, std::uint64_t newest_id) noexcept;
[[nodiscard]] PeakOverlap OverlapOfEnded() noexcept;
/// Whether a peak has been dropped.
[[nodiscard]] bool SomeNamesAreMissing() noexcept;

/// Oldest first, with no lock held.
void VisitNamedBudgets(FunctionRef<void(const NamedBudget&)> visit);

void FreezeNamedBudgets() noexcept;
void ThawNamedBudgets() noexcept;

}  // namespace STRATA_DETAIL_NAMESPACE::detail
