// What the slow paths know of blocks with guards. `guards/` makes and ends them.
//
// The user's block lies in pages of its own, and an ordinary block, its shadow, takes its place in the
// allocator. So budgets, statistics, the profile and the debug variant's ledger are as they would be without
// guards.
#pragma once

#include "strata/core/allocator_base.hpp"
#include "strata/pages/page.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

/// Picks guarded blocks by their shadows.
using ShadowTest = FunctionRef<bool(const void* shadow)>;

struct Guards {
  /// The thread's count has run out. Returns the block for the user, which is all zeros if it is not
  /// `shadow`.
  void* (*draw)(AllocatorBase& allocator, void* shadow, std::size_t size, std::size_t align,
                const Origin& origin) noexcept;
  /// The same, whatever the count.
  void* (*place)(AllocatorBase& allocator, void* shadow, std::size_t size, std::size_t align,
                 const Origin& origin) noexcept;
  /// Ends a block, whose shadow the caller frees. False after an error. No lock may be held.
  bool (*free)(GuardedBlock& block, Site site);
  /// Ends the blocks that pass `test`, from the newest or the oldest on until one does not.
  void (*release)(AllocatorBase& allocator, bool newest, ShadowTest test) noexcept;
  /// Reports each write into the slack of the newest blocks that pass `test`, before they end. No lock may be
  /// held.
  void (*inspect)(AllocatorBase& allocator, ShadowTest test, Site site);
  /// Offers `search` the blocks that `release` would end, until it returns an allocator.
  AllocatorBase* (*search)(AllocatorBase& allocator, bool newest, ShadowTest test,
                           RangeSearch search) noexcept;
  /// Reports that `p`, which lies in the pages of `block`, is no live block of `allocator`, which may be
  /// null.
  void (*report)(const GuardedBlock& block, const AllocatorBase* allocator, const void* p, Site site);
};

/// Null until guards are first started.
extern Published<const Guards> g_guards;

/// The block, live or ended, in whose pages `p` lies, or null.
[[nodiscard]] STRATA_DETAIL_INLINE GuardedBlock* GuardAround(const void* p) noexcept {
  const Page* page = g_guards.Get() != nullptr ? FindPage(p) : nullptr;
  return page != nullptr && page->kind.Get() == PageKind::kGuarded ? Pointer<GuardedBlock>(page->head)
                                                                   : nullptr;
}

/// The same place in the shadow if `p` lies in a live block with a guard, else `p`.
[[nodiscard]] inline void* ShadowOf(const void* p) noexcept {
  const GuardedBlock* block = GuardAround(p);
  const bool inside =
      block != nullptr && block->owner.Get() != nullptr && Address(p) - block->address < Max(block->size, 1);
  return Pointer(inside ? Address(block->shadow) + (Address(p) - block->address) : Address(p));
}

inline void InspectGuarded(AllocatorBase& allocator, ShadowTest test, Site site) {
  if (allocator.has_guarded.Get()) g_guards.Get()->inspect(allocator, test, site);
}

inline void InspectGuarded(AllocatorBase& allocator) {
  InspectGuarded(allocator, [](const void* /*shadow*/) { return true; }, {});
}

inline void ReleaseGuarded(AllocatorBase& allocator, bool newest, ShadowTest test) noexcept {
  if (allocator.has_guarded.Get()) g_guards.Get()->release(allocator, newest, test);
}

[[nodiscard]] inline AllocatorBase* SearchGuarded(AllocatorBase& allocator, bool newest, ShadowTest test,
                                                  RangeSearch search) noexcept {
  return allocator.has_guarded.Get() ? g_guards.Get()->search(allocator, newest, test, search) : nullptr;
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail
