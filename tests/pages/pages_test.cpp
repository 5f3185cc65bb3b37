// Reserves, budgets, idle pages and the address-to-owner map.
#include "pages/page_return.hpp"
#include "platform/os.hpp"
#include "stress/crew.hpp"
#include "support/errors.hpp"

namespace strata_test {
namespace {

using strata::ErrorKind;
using strata::detail::IdleBytes;
using strata::detail::kPageSize;

// What is left of an OS page of 64 KiB at either end of a run cannot go back.
constexpr std::size_t kEdges = 256 * kKiB;

class Pages : public testing::Test {
 protected:
  void SetUp() override {
    strata::SetQuarantineSize(0);
    strata::Trim();
  }
  void TearDown() override { strata::Initialize({}); }
};

[[nodiscard]] std::size_t Committed(strata::AllocatorRef allocator) { return allocator.GetStats().committed; }

TEST_F(Pages, AReserveIsCommittedAtOnceAndKeptUntilDestruction) {
  {
    strata::Heap heap({.reserve = kMiB - 1});
    EXPECT_EQ(Committed(heap), kMiB);
    void* inside = heap.Alloc(512 * kKiB);
    EXPECT_EQ(Committed(heap), kMiB);
    void* beyond = heap.Alloc(2 * kMiB);
    EXPECT_GE(Committed(heap), 2 * kMiB + 512 * kKiB);
    heap.Free(inside);
    heap.Free(beyond);
    strata::Trim();
    EXPECT_EQ(Committed(heap), kMiB);
    static_cast<void>(heap.Alloc(100));
    heap.Reset();
    EXPECT_EQ(Committed(heap), kMiB);
    EXPECT_EQ(strata::TotalStats().committed, kMiB);
  }
  EXPECT_EQ(strata::TotalStats().committed, 0U);
}

TEST_F(Pages, AReserveStopsAtTheBudget) {
  strata::VariableHeap heap({.budget = kMiB, .reserve = 4 * kMiB});
  EXPECT_EQ(Committed(heap), kMiB);
}

TEST_F(Pages, AReserveThatCannotBeMetIsAnErrorAndTakesNothing) {
  strata::Initialize({.total_budget = kMiB});
  for (const std::size_t reserve : {2 * kMiB, SIZE_MAX}) {
    EXPECT_EQ(KindOf([&] { const strata::Level level({.reserve = reserve}); }), ErrorKind::kOutOfMemory);
    EXPECT_EQ(strata::TotalStats().committed, 0U);
  }
}

TEST_F(Pages, AReserveIsSafeFromOthersUnderTheTotalBudget) {
  strata::Initialize({.total_budget = 2 * kMiB});
  strata::StackAllocator audio({.reserve = kMiB});
  strata::StackAllocator greedy;
  while (greedy.TryAlloc(1000) != nullptr) {
  }
  EXPECT_EQ(Committed(greedy), kMiB);
  EXPECT_NE(audio.TryAlloc(kMiB - kKiB), nullptr);
}

TEST_F(Pages, TheTotalBudgetCapsAllAllocatorsTogether) {
  strata::Initialize({.total_budget = 4 * kMiB});
  strata::Heap first({.name = "first"});
  strata::Heap second({.name = "second"});
  void* p = first.Alloc(3 * kMiB);
  const std::optional<Caught> error = ErrorOf([&] { return second.Alloc(2 * kMiB); });
  ASSERT_TRUE(error.has_value());
  EXPECT_EQ(error->allocator, "second");
  EXPECT_TRUE(error->Says("of 4 MiB") && error->Says("Raise the total budget")) << error->message;
  first.Free(p);
  second.Free(second.Alloc(2 * kMiB));
  EXPECT_EQ(strata::TotalStats().budget, 4 * kMiB);
}

TEST_F(Pages, ALevelAndItsStackShareOneBudget) {
  strata::Level level({.budget = kMiB});
  static_cast<void>(level.Stack().Alloc(600 * kKiB));
  EXPECT_EQ(level.TryAlloc(600 * kKiB), nullptr);
  EXPECT_NE(level.TryAlloc(300 * kKiB), nullptr);
  EXPECT_EQ(level.Stack().TryAlloc(300 * kKiB), nullptr);
  EXPECT_LE(level.GetStats().peak, kMiB);
}

TEST_F(Pages, TrimReturnsEveryIdlePage) {
  if (strata::detail::os::kLinearMemory) GTEST_SKIP() << "no page ever goes back";
  strata::Free(strata::Alloc(40 * kMiB));
  EXPECT_GE(IdleBytes(), 40 * kMiB);
  strata::Trim();
  EXPECT_LE(IdleBytes(), kEdges);
}

TEST_F(Pages, EndFrameReturnsIdlePagesALittleAtATime) {
  if (strata::detail::os::kLinearMemory) GTEST_SKIP() << "no page ever goes back";
  strata::Free(strata::Alloc(8 * kMiB));
  for (int frame = 0; frame != kFramesToCool; ++frame) {
    const std::size_t before = IdleBytes();
    strata::EndFrame();
    ASSERT_LE(before, IdleBytes() + 4 * kMiB);
  }
  EXPECT_LE(IdleBytes(), kEdges);
}

TEST_F(Pages, EndFrameKeepsThePagesThatEveryFrameUses) {
  if (strata::detail::os::kLinearMemory) GTEST_SKIP() << "no page ever goes back";
  // Where an OS page holds several of ours, one may go back in place of edges that cannot.
  const std::size_t slack = strata::platform::Describe().page_size > kPageSize ? kEdges : 0;
  for (int frame = 0; frame != kFramesToCool; ++frame) {
    strata::Free(strata::Alloc(2 * kMiB));
    strata::EndFrame();
    ASSERT_GE(IdleBytes() + slack, 2 * kMiB);
  }
}

TEST_F(Pages, OwnsIsSafeOnAnyAddress) {
  void* block = strata::Alloc(1);
  const int local = 0;
  const std::vector<int> from_malloc(1);
  EXPECT_FALSE(strata::Owns(nullptr) || strata::Owns(&local) || strata::Owns(from_malloc.data()));
  EXPECT_FALSE(strata::Owns(strata::detail::Pointer(UINTPTR_MAX)));
  // Across what is usable, what is only reserved, and what is unmapped.
  std::size_t owned = 0;
  const std::uintptr_t around = strata::detail::Address(block) - 64 * kMiB;
  for (std::size_t offset = 0; offset < 512 * kMiB; offset += kPageSize) {
    owned += strata::Owns(strata::detail::Pointer(around + offset)) ? kPageSize : 0;
  }
  EXPECT_EQ(owned, strata::TotalStats().committed);
  strata::Free(block);
}

TEST_F(Pages, OwnsSeesIntoHugeBlocksAndNoFurther) {
  strata::Heap heaps[2];
  constexpr std::size_t kSize = 5 * kMiB + 100;
  auto* first = static_cast<std::byte*>(heaps[0].Alloc(kSize));
  auto* second = static_cast<std::byte*>(heaps[1].Alloc(kSize));
  for (std::size_t offset = 0; offset < kSize; offset += 5000) {
    ASSERT_TRUE(heaps[0].Owns(first + offset) && heaps[1].Owns(second + offset));
    ASSERT_FALSE(heaps[1].Owns(first + offset) || heaps[0].Owns(second + offset));
  }
  heaps[1].Free(second);
  ASSERT_EQ(heaps[0].Realloc(first, kMiB), first);
  EXPECT_TRUE(strata::Owns(first + kMiB - 1));
  EXPECT_FALSE(strata::Owns(first + 2 * kMiB) || strata::Owns(second) || strata::Owns(second + kMiB));
  heaps[0].Free(first);
}

TEST_F(Pages, GivingMemoryAfterAPageWasTakenIsAnErrorThatChangesNothing) {
  strata::Free(strata::Alloc(1));
  std::vector<std::byte> memory(kMiB, std::byte{7});
  const std::optional<Caught> error =
      ErrorOf([&] { strata::Initialize({.total_budget = kMiB, .memory = memory}); });
  ASSERT_TRUE(error.has_value());
  EXPECT_EQ(error->kind, ErrorKind::kInvalidCall);
  EXPECT_TRUE(error->Says("STRATA_STATIC_MEMORY")) << error->message;
  strata::Free(strata::Alloc(2 * kMiB));
  EXPECT_EQ(memory, std::vector<std::byte>(kMiB, std::byte{7}));
}

}  // namespace
}  // namespace strata_test
