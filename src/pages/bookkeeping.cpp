// Small records share slabs, which go back when they are empty; large ones are whole pages.

#include "bookkeeping.hpp"
#include "page_source.hpp"
#include "region.hpp"
#include "strata/base/bins.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {
namespace {

constexpr std::size_t kUnit = 64;
constexpr std::size_t kUnits = kPageSize / kUnit;
constexpr std::size_t kLargestSmall = 8 * kKiB;

// The first unit of a page of units. Records of any size may reuse those of any other, so the few that stay
// for good need no new slab while others come and go.
struct Slab {
  // The first unit from `from` on that is taken, or is not; `kUnits` if there is none.
  [[nodiscard]] std::size_t Next(std::size_t from, bool is_taken) const noexcept {
    for (; from < kUnits; from = AlignDown(from, 64) + 64) {
      const std::uint64_t rest = (is_taken ? taken[from / 64] : ~taken[from / 64]) >> (from % 64);
      if (rest != 0) return from + static_cast<std::size_t>(std::countr_zero(rest));
    }
    return kUnits;
  }

  // The start of the first gap of at least `units`. Sets `longest` if it finds none.
  std::size_t FindGap(std::size_t units) noexcept {
    std::size_t most = 0;
    for (std::size_t from = Next(0, false); from != kUnits;) {
      const std::size_t to = Next(from, true);
      if (to - from >= units) return from;
      most = Max(most, to - from);
      from = Next(to, false);
    }
    longest = most;
    return 0;
  }

  void Flip(std::size_t from, std::size_t units) noexcept {
    for (std::size_t unit = from; unit != from + units; ++unit)
      taken[unit / 64] ^= std::uint64_t{1} << (unit % 64);
  }

  std::uint64_t taken[kUnits / 64] = {1};
  Links<Slab> links;
  std::size_t longest = kUnits - 1;  // Gap, in units.
};
static_assert(sizeof(Slab) <= kUnit);

// The first records need no page, so a program can make allocators before it gives Strata its memory.
constexpr std::size_t kFirstSlabs = kDebug ? 2 : 1;
alignas(kUnit) constinit std::byte g_first[kFirstSlabs * kPageSize] = {};

constinit Mutex g_slabs_lock{LockRank::kBookkeeping};
constinit std::size_t g_first_used = 0;
// By their longest gap, with a bin for each length.
using GapBins = Bins<8, 8>;
constinit List<Slab> g_slabs[kUnits];
constinit GapBins g_occupied;

bool IsFirst(const void* p) noexcept { return Address(p) - Address(g_first) < sizeof g_first; }

Slab& SlabOf(const void* p) noexcept {
  const std::uintptr_t base = IsFirst(p) ? Address(g_first) : 0;
  return *Pointer<Slab>(base + AlignDown(Address(p) - base, kPageSize));
}

void Link(Slab& slab) noexcept {
  slab.FindGap(kUnits);
  g_slabs[slab.longest].PushBack(&slab);
  g_occupied.Set(slab.longest);
}

void Unlink(Slab& slab) noexcept {
  g_slabs[slab.longest].Remove(&slab);
  if (g_slabs[slab.longest].Front() == nullptr) g_occupied.Clear(slab.longest);
}

// `slab` is in no list.
void* AllocIn(Slab& slab, std::size_t units) noexcept {
  const std::size_t from = slab.FindGap(units);
  STRATA_DETAIL_ASSERT(g_slabs_lock.IsHeld() && from != 0);
  slab.Flip(from, units);
  Link(slab);
  return Pointer(Address(&slab) + from * kUnit);
}

constexpr std::size_t UnitsFor(std::size_t bytes) noexcept { return AlignUp(Max(bytes, 1), kUnit) / kUnit; }

}  // namespace

void* AllocBookkeeping(std::size_t bytes) noexcept {
  if (bytes > kLargestSmall) return bytes <= kMaxSize ? TakeBookkeepingPages(PagesFor(bytes)) : nullptr;
  const std::size_t units = UnitsFor(bytes);
  {
    const Hold hold(g_slabs_lock);
    if (const std::size_t bin = g_occupied.FindAbove(units - 1); bin != GapBins::kCount) {
      Slab& slab = *g_slabs[bin].Front();
      Unlink(slab);
      return AllocIn(slab, units);
    }
    if (g_first_used != kFirstSlabs)
      return AllocIn(*::new (g_first + g_first_used++ * kPageSize) Slab, units);
  }
  void* page = TakeBookkeepingPages(1);
  if (page == nullptr) return nullptr;
  const Hold hold(g_slabs_lock);
  return AllocIn(*::new (page) Slab, units);
}

void FreeBookkeeping(void* p, std::size_t bytes) noexcept {
  if (p == nullptr) return;
  if (bytes <= kLargestSmall) {
    Slab& slab = SlabOf(p);
    const std::size_t from = (Address(p) - Address(&slab)) / kUnit;
    const Hold hold(g_slabs_lock);
    STRATA_DETAIL_ASSERT(slab.Next(from, false) >= from + UnitsFor(bytes));
    Unlink(slab);
    slab.Flip(from, UnitsFor(bytes));
    if (IsFirst(p) || slab.Next(1, true) != kUnits) {
      Link(slab);
      return;
    }
    p = &slab;
  }
  ReleaseBookkeepingPages(p);
}

void VisitOwnMemory(FunctionRef<void(std::uintptr_t, std::uintptr_t)> visit) noexcept {
  visit(Address(g_first), Address(g_first) + sizeof g_first);
  for (const std::atomic<Region*>& entry : Regions()) {
    const Region* region = entry.load(std::memory_order_acquire);
    if (region == nullptr) continue;
    const std::size_t usable = region->usable.load(std::memory_order_acquire);
    visit(Address(region), Address(region->table + usable));
    visit(region->AddressOf(0), region->AddressOf(usable));
  }
}

void FreezeBookkeeping() noexcept { g_slabs_lock.Lock(); }

void ThawBookkeeping() noexcept { g_slabs_lock.Unlock(); }

}  // namespace STRATA_DETAIL_NAMESPACE::detail
