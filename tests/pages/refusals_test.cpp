// Linux: pages are refused only if they cannot be had, and the message says why.
#include "stress/crew.hpp"
#include "stress/process.hpp"
#include "support/errors.hpp"

namespace strata_test {
namespace {

using strata::detail::kPageSize;

void LiveIn(std::size_t bytes) {
  strata::SetQuarantineSize(0);
  strata::Initialize({.memory = {new std::byte[bytes], bytes}});
}

void FillUp(strata::AllocatorRef allocator, std::size_t least) {
  for (std::size_t size = 64 * kMiB; size >= least;) size /= allocator.TryAlloc(size) != nullptr ? 1 : 2;
}

// Frees blocks of `size`, then some that are a little smaller, all kept apart, and asks for the first again.
void ExpectFreedBlocksAgain(strata::AllocatorRef allocator, std::size_t size, std::size_t smaller,
                            std::size_t align) {
  std::vector<void*> blocks;
  for (int i = 0; i != 110; ++i) {
    blocks.push_back(allocator.Alloc(i < 10 ? size : smaller, i < 10 ? align : 16));
    static_cast<void>(allocator.Alloc(smaller));
  }
  FillUp(allocator, size / 4);
  for (void* block : blocks) allocator.Free(block);
  for (int i = 0; i != 10; ++i) EXPECT_NE(allocator.TryAlloc(size, align), nullptr) << i;
  allocator.Reset();
}

TEST_IN_CHILD(Refusals, AFreedRunIsFoundBehindShorterOnes) {
  LiveIn(160 * kMiB);
  strata::Heap heap;
  ExpectFreedBlocksAgain(heap, 540 * kKiB, 520 * kKiB, 16);
  ExpectFreedBlocksAgain(heap, 540 * kKiB, 520 * kKiB, kMiB);
  strata::Heap reserved({.budget = 150 * kMiB, .reserve = 150 * kMiB});
  ExpectFreedBlocksAgain(reserved, 540 * kKiB, 520 * kKiB, 16);
}

TEST_IN_CHILD(Refusals, AFreedVariableBlockIsFoundBehindSmallerOnes) {
  strata::SetQuarantineSize(0);
  std::vector<std::byte> buffer(3 * kMiB);
  strata::BucketAllocator buckets({.buffer = buffer});
  ExpectFreedBlocksAgain(buckets, 8600, 8200, 16);
  strata::Heap heap({.budget = 3 * kMiB});
  ExpectFreedBlocksAgain(heap, 8600, 8200, 16);
}

// In the debug variant the block comes back only when the quarantine is emptied.
TEST_IN_CHILD(Refusals, AFullAllocatorServesAFreedBlockAgain) {
  constexpr std::size_t kSize = 20'032;
  strata::VariableHeap variable({.budget = 4 * kMiB});
  strata::FreeListAllocator list({.budget = 4 * kMiB});
  strata::BucketAllocator buckets({.budget = 4 * kMiB});
  strata::Heap heap({.budget = 4 * kMiB});
  for (strata::AllocatorRef allocator :
       std::initializer_list<strata::AllocatorRef>{variable, list, buckets, heap}) {
    std::vector<void*> blocks;
    while (void* block = allocator.TryAlloc(kSize)) blocks.push_back(block);
    FillUp(allocator, 16);
    for (void* block : blocks) {
      allocator.Free(block);
      ASSERT_NE(allocator.TryAlloc(kSize), nullptr) << allocator.Name();
    }
    allocator.Reset();
  }
}

[[nodiscard]] std::size_t LargestBlock() {
  strata::Trim();
  std::size_t size = 0;
  for (std::size_t step = 256 * kMiB; step >= kPageSize; step /= 2) {
    void* p = strata::TryAlloc(size + step);
    size += p != nullptr ? step : 0;
    strata::Free(p);
  }
  return size;
}

TEST_IN_CHILD(Refusals, BookkeepingDoesNotSplitTheCallersBlock) {
  LiveIn(64 * kMiB);
  const std::size_t at_first = LargestBlock();
  for (const bool until_full : {false, true}) {
    strata::BeginLevel("level");
    for (int i = 0; until_full || i != 16; ++i) {
      auto* heap = strata::New<strata::Heap>(
          strata::Options{.name = "a heap with a long name, number " + std::to_string(i)});
      std::thread([&] { strata::Free(heap->TryAlloc(100)); }).join();
      void* p = heap->TryAlloc(3 * kMiB);
      if (p == nullptr) break;
      strata::MarkPermanent(p);
    }
    testing::internal::CaptureStderr();  // The debug variant names the heaps, whose destructors never run.
    strata::EndLevel();
    static_cast<void>(testing::internal::GetCapturedStderr());
    // The names' peaks stay for good, at the block's end, and so do the debug variant's sites.
    EXPECT_GE(LargestBlock() + 256 * kKiB, at_first);
  }
}

TEST_IN_CHILD(Refusals, TheMessageCountsThePagesThatAreMissing) {
  strata::Heap heap({.budget = 40 * kMiB});
  for (int i = 0; i != 3; ++i) static_cast<void>(heap.Alloc(10 * kMiB + 1));
  std::optional<Caught> error = ErrorOf([&] { return heap.Alloc(10 * kMiB + 1); });
  ASSERT_TRUE(error.has_value());
  EXPECT_TRUE(error->Says("needs 641 more pages of 16 KiB, and the budget has 637 left")) << error->message;

  strata::Initialize({.total_budget = 32 * kMiB});
  strata::StackAllocator stack;
  error = ErrorOf([&] { return stack.Alloc(2 * kMiB - 100); });
  ASSERT_TRUE(error.has_value());
  EXPECT_TRUE(error->Says("needs 128 more pages of 16 KiB, and the budget has 125 left")) << error->message;
}

TEST_IN_CHILD(Refusals, TheMessageSaysHowTheCallersBlockIsSplit) {
  LiveIn(16 * kMiB);
  void* first = strata::Alloc(6 * kMiB - 100);
  static_cast<void>(strata::Alloc(6 * kMiB - 100));
  strata::Free(first);
  const std::optional<Caught> error = ErrorOf([] { return strata::Alloc(7 * kMiB); });
  ASSERT_TRUE(error.has_value());
  EXPECT_TRUE(error->Says("9.9 MiB is free, and at most 6 MiB in one piece")) << error->message;
}

}  // namespace
}  // namespace strata_test
