// A visitor may free, so blocks are first listed and then visited. With too little memory for the whole list,
// each pass lists the lowest blocks that are still to come.
#include "strata/allocators/for_each_block.hpp"

#include <algorithm>

#include "../base/wording.hpp"
#include "../pages/bookkeeping.hpp"
#include "../pages/growing_array.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {
namespace {

constexpr std::size_t kBlocksOnTheStack = 256;

struct Found {
  [[nodiscard]] bool operator<(const Found& other) const noexcept { return address < other.address; }
  std::uintptr_t address;
  std::size_t size;
};

// No other thread is using the allocator, so its list needs no lock.
class GuardedByShadow {
 public:
  explicit GuardedByShadow(const AllocatorBase& allocator) noexcept : first_(allocator.guarded.Front()) {
    for (const GuardedBlock* block = first_; block != nullptr; block = block->links.next) sorted_.Add(block);
    std::sort(sorted_.Items().begin(), sorted_.Items().end(),
              [](const auto& a, const auto& b) { return ShadowAddress(a) < ShadowAddress(b); });
  }

  [[nodiscard]] Found AsUserKnowsIt(void* shadow, std::size_t size) noexcept {
    const auto place =
        std::partition_point(sorted_.Items().begin(), sorted_.Items().end(),
                             [shadow](const auto& each) { return ShadowAddress(each) < Address(shadow); });
    const GuardedBlock* block =
        place != sorted_.Items().end() && (*place)->shadow == shadow ? *place : nullptr;
    for (const GuardedBlock* each = sorted_.IsWhole() ? nullptr : first_; each != nullptr;
         each = each->links.next)
      block = each->shadow == shadow ? each : block;
    return block != nullptr ? Found{block->address, block->size} : Found{Address(shadow), size};
  }

 private:
  [[nodiscard]] static std::uintptr_t ShadowAddress(const GuardedBlock* block) noexcept {
    return Address(block->shadow);
  }

  const GuardedBlock* first_;
  GrowingArray<const GuardedBlock*> sorted_;
};

// Fills `room` with the lowest blocks above `after`, in order, and returns the part that it used.
std::span<Found> ListBlocks(AllocatorBase& allocator, std::uintptr_t after, std::span<Found> room,
                            Site site) {
  GuardedByShadow guarded(allocator);
  std::size_t count = 0;
  const auto note = [&](void* block, std::size_t size) {
    const Found found = guarded.AsUserKnowsIt(block, size);
    if (found.address <= after) return;
    if (count != room.size()) {
      room[count++] = found;
      if (count == room.size()) std::make_heap(room.begin(), room.end());
    } else if (found < room.front()) {
      std::pop_heap(room.begin(), room.end());
      room.back() = found;
      std::push_heap(room.begin(), room.end());
    }
  };
  {
    const AllocatorLock lock(allocator, site);
    allocator.VisitBlocks(note);
  }
  std::sort(room.data(), room.data() + count);
  return room.first(count);
}

}  // namespace

void VisitBlocks(AllocatorBase& allocator, BlockVisitor visit, Site site) {
  if (!allocator.traits.general) {
    Fault(ErrorKind::kInvalidCall, allocator.name, site)
        .Say("ForEachBlock")
        .SaySite()
        .Say(" was given \"%s\", a %s, which keeps no sizes. ", allocator.name, allocator.traits.kind)
        .Say("%s", detail::kTakeFromGeneral)
        .Report();
    return;
  }
  Found on_the_stack[kBlocksOnTheStack];
  std::span<Found> room = on_the_stack;
  // One more than there are, so that a list that is not full is known to be the last.
  for (std::size_t wanted = allocator.GetStats().blocks + 1; wanted > room.size(); wanted /= 4) {
    if (void* memory = AllocBookkeeping(wanted * sizeof(Found))) room = {static_cast<Found*>(memory), wanted};
  }
  const Undo release([&] {
    if (room.data() != on_the_stack) FreeBookkeeping(room.data(), room.size_bytes());
  });
  for (std::uintptr_t after = 0;; after = room.back().address) {
    const std::span<Found> blocks = ListBlocks(allocator, after, room, site);
    for (const Found& found : blocks) visit(Pointer(found.address), found.size);
    if (blocks.size() != room.size()) return;
  }
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail
