#include "region.hpp"

#include <cstdlib>
#include <cstring>

#include <algorithm>
#include "../platform/os.hpp"
#include "../platform/sanitizers.hpp"
#include "page_lock.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

constexpr std::size_t kMaxRegions = 255;
constinit std::atomic<Region*> g_regions[kMaxRegions] = {};
constinit PageMap g_page_map;

namespace {

constexpr std::size_t kMaxRegionPages = std::size_t{1} << kPageIndexBits;
constexpr std::size_t kRegionAlign = kGroupBytes;

constinit std::atomic<std::size_t> g_region_count{0};
constinit std::span<std::byte> g_block;
constinit Region* g_unused = nullptr;  // Under `g_system_lock`.

// From `platform::Describe`, before the first region is reserved.
constinit Relaxed<std::size_t> g_os_page;
constinit Relaxed<bool> g_discard_decommits;

// A region's own record, its bitmaps and its groups, which stand before its table.
constexpr std::size_t HeaderBytes(std::size_t capacity, bool with_groups) noexcept {
  return AlignUp(sizeof(Region), alignof(Page)) + 2 * Bitmap::BytesFor(capacity) +
         (with_groups ? Bitmap::BytesFor(capacity / kGroupPages) +
                            AlignUp(capacity / kGroupPages * sizeof(Group), alignof(Page))
                      : 0);
}

Region* Lay(std::uintptr_t header, std::uintptr_t base, std::size_t capacity, bool with_groups) noexcept {
  auto* region = ::new (Pointer(header)) Region;
  const std::uintptr_t bitmaps = header + AlignUp(sizeof(Region), alignof(Page));
  region->base.Set(base);
  region->table_size = capacity;
  region->capacity = capacity;
  region->free = Bitmap(bitmaps, capacity);
  region->huge = Bitmap(bitmaps + Bitmap::BytesFor(capacity), capacity);
  if (with_groups) {
    const std::uintptr_t rest = header + HeaderBytes(capacity, false);
    region->with_idle = Bitmap(rest, capacity / kGroupPages);
    region->groups = Pointer<Group>(rest + Bitmap::BytesFor(capacity / kGroupPages));
  }
  region->table = Pointer<Page>(header + HeaderBytes(capacity, with_groups));
  return region;
}

void Publish(Region& region, std::size_t number) noexcept {
  region.number = static_cast<std::uint32_t>(number);
  g_regions[number].store(&region, std::memory_order_release);
  if (number >= g_region_count.load()) g_region_count.store(number + 1);
  if (number == 0) {
    g_page_map.base.Set(region.base.Get());
    g_page_map.table.Set(region.table);
    g_page_map.size.store(region.usable.load() << kPageShift, std::memory_order_release);
  }
  ShowToLeakSanitizer(true, Pointer(region.base.Get()), PageBytes(region.capacity));
}

Region* TakeUnused(std::size_t capacity) noexcept {
  Region** link = &g_unused;
  while (*link != nullptr && (*link)->table_size < capacity) link = &(*link)->next_unused;
  return *link != nullptr ? std::exchange(*link, (*link)->next_unused) : nullptr;
}

// Harmless on what is committed already, so any number of threads may do it at once.
bool CommitPages(const Region& region, std::size_t from, std::size_t to) noexcept {
  return CommitCovering(Address(region.table + from), Address(region.table + to)) &&
         (DiscardDecommits() || CommitCovering(region.AddressOf(from), region.AddressOf(to)));
}

// Threads may race to map the same addresses, so that none waits for another's system call. The winner moves
// `end`. A loser cannot tell the winner's mapping from a stranger's until the winner is back.
os::MapResult MapUpTo(Region& region, std::uintptr_t& end, std::uintptr_t wanted) noexcept {
  while (end < wanted) {
    const std::uintptr_t from = end;
    os::MapResult mapping{};
    ++region.growers;
    {
      const PagesUnlocked unlocked;
      STRATA_DETAIL_ASSERT(MayCallSystem());
      mapping = os::MapAt(from, wanted - from);
    }
    --region.growers;
    if (mapping == os::MapResult::kDone) end = wanted;
    for (unsigned attempt = 0; end == from && region.growers != 0;) {
      const PagesUnlocked unlocked;
      Backoff(attempt++);
    }
    if (end == from) return mapping;
  }
  return os::MapResult::kDone;
}

// Pages that were mapped in vain, because their table then did not fit under a limit, would be stranded.
bool HasAddressSpaceFor(std::size_t pages) noexcept {
  const std::size_t bytes = pages * (kPageSize + sizeof(Page)) + tune::kLeastCommitStep;
  const PagesUnlocked unlocked;
  void* trial = platform::Reserve(bytes);
  if (trial != nullptr) platform::Release(trial, bytes);
  return trial != nullptr;
}

// The table doubles too, so that most steps need no call for it.
bool MapPages(Region& region, std::size_t to) noexcept {
  const std::size_t missing = PagesFor(Excess(region.AddressOf(to), region.pages_end));
  if (missing > PagesFor(2 * tune::kCommitStep) && !HasAddressSpaceFor(missing)) return false;
  const std::size_t step = Min(std::bit_floor(to * sizeof(Page)), tune::kLeastCommitStep);
  os::MapResult mapping = MapUpTo(region, region.pages_end, region.AddressOf(to));
  if (mapping == os::MapResult::kDone)
    mapping =
        MapUpTo(region, region.table_end, AlignUp(Address(region.table + to), Max(step, g_os_page.Get())));
  if (mapping == os::MapResult::kTaken) region.capacity = region.usable.load();
  return mapping == os::MapResult::kDone;
}

bool CommitReserved(Region& region, std::size_t from, std::size_t to) noexcept {
  bool committed = false;
  ++region.growers;
  {
    const PagesUnlocked unlocked;
    committed = CommitPages(region, from, to);
  }
  --region.growers;
  return committed;
}

// Only its header is mapped.
Region* PlaceRegion(std::size_t capacity) noexcept {
  const std::size_t header_bytes = HeaderBytes(capacity, true);
  const std::size_t front = AlignUp(header_bytes + capacity * sizeof(Page), kRegionAlign);
  const std::uintptr_t header = os::FindOpenSpace(front + PageBytes(capacity), kRegionAlign);
  const std::size_t mapped = AlignUp(header_bytes, g_os_page.Get());
  if (header == 0 || os::MapAt(header, mapped) != os::MapResult::kDone) return nullptr;
  Region* region = Lay(header, header + front, capacity, true);
  region->granule = Max(g_os_page.Get() / kPageSize, 1);
  region->table_end = header + mapped;
  region->pages_end = header + front;
  return region;
}

bool Settle(Region& region, std::uintptr_t memory, std::size_t capacity, std::size_t usable) noexcept {
  region.base.Set(AlignUp(memory, kRegionAlign));
  region.capacity = capacity;
  region.granule = Max(g_os_page.Get() / kPageSize, 1);
  region.reservation = memory;
  if (!CommitPages(region, 0, usable)) return false;
  region.usable.store(usable, std::memory_order_release);
  return true;
}

constexpr std::size_t ReservedBytes(std::size_t capacity) noexcept {
  return Sum(Product(capacity, kPageSize), kRegionAlign);
}

// Where the system gives huge pages unasked, a small program would start with megabytes.
std::uintptr_t ReserveSmallPages(std::size_t bytes) noexcept {
  const std::uintptr_t memory = Address(platform::Reserve(bytes));
  if (memory != 0) os::AdviseHugePages(memory, bytes, false);
  return memory;
}

Region* TryReserve(std::size_t capacity, std::size_t usable) noexcept {
  const std::size_t table_bytes =
      AlignUp(HeaderBytes(capacity, true) + capacity * sizeof(Page), g_os_page.Get());
  const std::uintptr_t memory = ReserveSmallPages(ReservedBytes(capacity));
  if (memory == 0) return nullptr;
  if (Region* unused = TakeUnused(capacity)) {
    if (Settle(*unused, memory, capacity, usable)) return unused;
    unused->next_unused = std::exchange(g_unused, unused);
  } else if (const std::uintptr_t header = ReserveSmallPages(table_bytes); header != 0) {
    if (CommitCovering(header, header + HeaderBytes(capacity, true))) {
      Region* region = Lay(header, 0, capacity, true);
      if (Settle(*region, memory, capacity, usable)) return region;
    }
    platform::Release(Pointer(header), table_bytes);
  }
  platform::Release(Pointer(memory), ReservedBytes(capacity));
  return nullptr;
}

// Under a limit, a reservation takes a modest share of it, and one that blocks of this size fill.
Region* NewRegion(std::size_t least) noexcept {
  const PagesUnlocked unlocked;
  const platform::Machine machine = platform::Describe();
  g_os_page.Set(machine.page_size);
  g_discard_decommits.Set(machine.discard_decommits);
  const std::uint64_t roomy = sizeof(void*) >= 8 ? std::uint64_t{8} << 30 : 256 * kMiB;
  if (const auto pages = static_cast<std::size_t>(roomy >> kPageShift); least <= pages) {
    if (Region* region = PlaceRegion(pages)) return region;
  }
  for (auto capacity = static_cast<std::size_t>(std::min(machine.address_space / 16, roomy) >> kPageShift);;
       capacity /= 4) {
    if (Region* region = TryReserve(Max(capacity / least, 1) * least, least)) return region;
    if (capacity <= least) return nullptr;
  }
}

// The one region covers all that the memory can grow to, so `Free` finds every block inline. Only its table
// is taken now.
Region* CoverLinearMemory() noexcept {
  const auto limit = static_cast<std::size_t>(platform::Describe().address_space);
  const std::size_t most = Min(limit >> kPageShift, kMaxRegionPages);
  const std::size_t bytes = HeaderBytes(most, false) + (most + 1) * sizeof(Page);
  const std::uintptr_t memory = Regions().empty() ? os::Extend(bytes, alignof(Page)) : 0;
  if (memory == 0) return nullptr;
  const std::uintptr_t header = AlignUp(memory, alignof(Page));
  const std::uintptr_t base = AlignUp(memory + bytes, kPageSize);
  std::memset(Pointer(header), 0, HeaderBytes(most, false));
  return Lay(header, base, Min(Excess(limit, base) >> kPageShift, most), false);
}

}  // namespace

std::size_t Region::Extend(std::size_t pages) noexcept {
  constexpr std::size_t kLeastStep = PagesFor(256 * kKiB);
  const std::size_t from = usable.load(std::memory_order_relaxed);
  for (const std::size_t step : {Max(pages - from, kLeastStep), pages - from}) {
    const std::uintptr_t memory = os::Extend(step << kPageShift, kPageSize);
    if (memory == 0) continue;
    const std::size_t to = Min(((memory - base.Get()) >> kPageShift) + step, capacity);
    std::memset(static_cast<void*>(table + from), 0, (to - from) * sizeof(Page));
    usable.store(to, std::memory_order_release);
    g_page_map.size.store(to << kPageShift, std::memory_order_release);
    return Min(PagesFor(memory - base.Get()), to);
  }
  return Bitmap::kNone;
}

bool Region::Grow(std::size_t pages) noexcept {
  const std::size_t from = usable.load(std::memory_order_relaxed);
  STRATA_DETAIL_ASSERT(groups != nullptr && from < pages && pages <= capacity);
  const std::size_t least_step = Max(PagesFor(tune::kLeastCommitStep), granule);
  const std::size_t step = Max(Min(std::bit_floor(from), PagesFor(tune::kCommitStep)), least_step);
  // Near a limit, the least step may still fit.
  for (const std::size_t each : {step, least_step}) {
    const std::size_t to = AlignUp(pages, each);
    if (to > capacity || !(GrowsInPlace() ? MapPages(*this, to) : CommitReserved(*this, from, to))) continue;
    if (to > usable.load(std::memory_order_relaxed)) {
      usable.store(to, std::memory_order_release);
      capacity = Max(capacity, to);
      if (number == 0) g_page_map.size.store(to << kPageShift, std::memory_order_release);
    }
    return true;
  }
  return false;
}

std::span<const std::atomic<Region*>> Regions() noexcept { return {g_regions, g_region_count.load()}; }

Region* AddRegion(std::size_t pages) noexcept {
  STRATA_DETAIL_ASSERT(g_system_lock.IsHeld());
  std::size_t number = 0;
  while (number != kMaxRegions && g_regions[number].load() != nullptr) ++number;
  if (UsesBlock() || number == kMaxRegions || pages > kMaxRegionPages) return nullptr;
  Region* region =
      os::kLinearMemory ? CoverLinearMemory() : NewRegion(AlignUp(pages, PagesFor(tune::kCommitStep)));
  if (region != nullptr) Publish(*region, number);
  return region;
}

void RemoveRegion(Region& region) noexcept {
  STRATA_DETAIL_ASSERT(g_system_lock.IsHeld() && region.top == 0 && region.growers == 0);
  const std::size_t usable = region.usable.exchange(0);
  g_regions[region.number].store(nullptr);
  const PagesUnlocked unlocked;
  OpenMemory(region.base.Get(), PageBytes(usable));
  ShowToLeakSanitizer(false, Pointer(region.base.Get()), PageBytes(region.capacity));
  platform::Release(Pointer(region.reservation), ReservedBytes(region.capacity));
  region.next_unused = std::exchange(g_unused, &region);
}

void ForgetGrowers() noexcept {
  for (const auto& entry : Regions()) {
    if (Region* region = entry.load()) region->growers = 0;
  }
}

bool UseBlock(std::span<std::byte> block, bool is_zero) noexcept {
  if (UsesBlock()) return block.data() == g_block.data() && block.size() == g_block.size();
  if (!Regions().empty()) return false;
  g_block = block;
  const std::size_t most = Min(block.size() >> kPageShift, kMaxRegionPages);
  const std::uintptr_t header = AlignUp(Address(block.data()), alignof(Page));
  const std::uintptr_t base = AlignUp(header + HeaderBytes(most, false) + most * sizeof(Page), kPageSize);
  const std::size_t capacity = Min(Excess(Address(block.data()) + block.size(), base) >> kPageShift, most);
  if (capacity == 0) return true;  // Too small for one page, so simply full.
  if (!is_zero) std::memset(Pointer(header), 0, HeaderBytes(capacity, false) + capacity * sizeof(Page));
  Region& region = *Lay(header, base, capacity, false);
  region.usable.store(capacity);
  Publish(region, 0);
  return true;
}

bool CommitCovering(std::uintptr_t begin, std::uintptr_t end) noexcept {
  STRATA_DETAIL_ASSERT(MayCallSystem());
  begin = AlignDown(begin, g_os_page.Get());
  return platform::Commit(Pointer(begin), AlignUp(end, g_os_page.Get()) - begin);
}

bool DiscardDecommits() noexcept { return g_discard_decommits.Get(); }

bool UsesBlock() noexcept { return g_block.data() != nullptr; }

Region& FarRegionOf(const Page* page) noexcept {
  for (const auto& entry : Regions()) {
    Region* region = entry.load(std::memory_order_acquire);
    if (region != nullptr && Address(page) - Address(region->table) < region->table_size * sizeof(Page)) {
      return *region;
    }
  }
  std::abort();  // Every descriptor is in some table.
}

Page* FindFarPage(const void* p) noexcept {
  for (const auto& entry : Regions()) {
    const Region* region = entry.load(std::memory_order_acquire);
    if (region == nullptr) continue;
    const std::size_t usable = region->usable.load(std::memory_order_acquire);
    const std::size_t index = (Address(p) - region->base.Get()) >> kPageShift;
    // The record may have passed to a smaller region since `usable` was read.
    if (index < usable && index < region->usable.load()) return region->table + index;
  }
  return nullptr;
}

std::uintptr_t FarMemoryOf(const Page* page) noexcept {
  const Region& region = FarRegionOf(page);
  return region.AddressOf(region.IndexOf(page));
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail
