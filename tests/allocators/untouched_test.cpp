// Memory that an allocator must not touch is made unreadable, so that touching it stops the test.
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>
#include <set>

#include "allocators/conformance.hpp"
#include "strata/allocators/fixed_heap.hpp"

namespace strata_test {
namespace {

// Closes the whole OS pages within a range.
class [[nodiscard]] Unreadable : strata::detail::Immovable {
 public:
  Unreadable(std::uintptr_t begin, std::size_t bytes) {
    const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
    begin_ = strata::detail::AlignUp(begin, page);
    bytes_ = strata::detail::AlignDown(begin + bytes, page) - begin_;
    EXPECT_EQ(mprotect(strata::detail::Pointer(begin_), bytes_, PROT_NONE), 0);
  }
  ~Unreadable() { mprotect(strata::detail::Pointer(begin_), bytes_, PROT_READ | PROT_WRITE); }

 private:
  std::uintptr_t begin_;
  std::size_t bytes_;
};

STRATA_TEST_CASES(Growing, c.kind->general);
STRATA_TEST_CASES(Coalescing, c.in_buffer && (c.kind->general || c.kind->handles));

TEST_P(Growing, ReadsOnlyTheOldLength) {
  for (const std::size_t size : {std::size_t{1000}, std::size_t{5000}, 256 * kKiB}) {
    Subject& a = Make(8 * kMiB);
    const std::size_t fence = std::max(size, 200 * kKiB);
    ASSERT_EQ(Fill(fence, 16, 1) + Fill(size, 16, 1) + Fill(fence, 16, 1), 3U);
    const Unreadable before(shadow_[0].block.Address(), fence);
    const Unreadable after(shadow_[2].block.Address(), fence);
    Shadow::Entry entry = shadow_.Take(1);
    entry.block = {a.Realloc(entry.block.pointer, 2 * kMiB, 16)};
    Shadow::Check(entry);
  }
}

// A bucket's block or a run of pages may end where a page does. Then one byte too many faults.
TEST_P(Growing, ReadsNoByteAfterABlockThatEndsWithItsPage) {
  using strata::detail::kRedZone;
  const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  for (const std::size_t gross : {kKiB, 512 * kKiB}) {
    Subject& a = Make(8 * kMiB);
    const std::size_t count = Fill(gross - 2 * kRedZone, 16, gross == kKiB ? 1000 : 12);
    std::set<std::uintptr_t> starts;
    for (std::size_t i = 0; i != count; ++i) starts.insert(shadow_[i].block.Address() - kRedZone);
    const auto is_followed = [&](std::size_t i) {
      const std::uintptr_t end = shadow_[i].block.Address() - kRedZone + gross;
      std::size_t held = 0;
      while (held < page && starts.contains(end + held)) held += gross;
      return end % page == 0 && held >= page;
    };
    std::size_t index = 0;
    while (index != count && !is_followed(index)) ++index;
    // Elsewhere a header follows each block, and the next test applies.
    ASSERT_TRUE(index != count || TheKind().name != "Heap" || page > 16 * kKiB) << gross;
    if (index == count) continue;
    Shadow::Entry entry = shadow_.Take(index);
    const Unreadable after(entry.block.Address() - kRedZone + gross, page);
    entry.block = {a.Realloc(entry.block.pointer, 2 * gross + kKiB, 16)};
    Shadow::Check(entry);
  }
}

// What follows the old block is a header or a red zone, which cannot be closed. So look at where it would
// land.
TEST_P(Growing, CopiesNoByteBeyondTheOldLength) {
  const WithQuarantine quarantine(0);
  constexpr std::size_t kOld = 3000;
  constexpr std::size_t kNew = 20'000;
  Subject& a = Make();
  ASSERT_EQ(Fill(kOld, 16, 2), 2U);
  const Block used = a.Alloc(kNew, 16);
  const auto fresh = strata::kDebug          ? *static_cast<unsigned char*>(used.pointer)
                     : TheKind().fixed_range ? 0
                                             : 0x5A;
  std::memset(used.pointer, fresh, kNew);
  ASSERT_EQ(Fill(kOld, 16, 1), 1U);
  a.Free(used);
  void* old = shadow_.Take(0).block.pointer;
  const std::size_t length = a.UsableSize(old);
  const auto* moved = static_cast<unsigned char*>(a.Realloc(old, kNew, 16));
  ASSERT_EQ(moved, used.pointer);
  EXPECT_EQ(moved[length], fresh);
}

TEST_P(Coalescing, ASmallFreeDoesNotVisitAHugeFreeNeighbour) {
  const WithQuarantine quarantine(0);
  constexpr std::size_t kHuge = 2 * kMiB;
  Subject& a = Make();
  const Block below = a.Alloc(2000, 16);
  const Block huge = a.Alloc(kHuge, 16);
  const Block above = a.Alloc(2000, 16);
  const std::uintptr_t middle = huge.Address() + 128;
  a.Free(huge);
  const Unreadable unreadable(middle, kHuge - 256);
  a.Free(below);
  a.Free(above);
  EXPECT_EQ(a.ref.GetStats().used, 0U);
}

TEST(FixedBlocks, AreNotTouchedUntilTheyAreUsed) {
  std::vector<std::byte> buffer(kMiB);
  const Unreadable unreadable(strata::detail::Address(buffer.data()) + 256, kMiB - 256);
  strata::FixedHeap fixed({.buffer = buffer}, 64, 8000);
  fixed.Free(fixed.Alloc(64));
  fixed.Reset();
  EXPECT_TRUE(fixed.Validate());
}

}  // namespace
}  // namespace strata_test
