// Blocks that other threads free, and the caches of threads that sleep or have exited.
#include "stress/crew.hpp"
#include "support/steps.hpp"

namespace strata_test {
namespace {

class Remote : public WithoutQuarantine {};

[[nodiscard]] std::vector<void*> Make(strata::Heap& heap, std::size_t count, std::size_t least,
                                      std::size_t most) {
  Dice dice(count);
  std::vector<void*> blocks(count);
  for (void*& block : blocks) block = heap.Alloc(least + dice.Below(most - least + 1));
  for (std::size_t i = count; i > 1; --i) std::swap(blocks[i - 1], blocks[dice.Below(i)]);
  return blocks;
}

// Returns the most steps that one free took.
std::size_t FreeAll(std::span<void* const> blocks) {
  std::size_t worst = 0;
  for (void* block : blocks) worst = std::max(worst, StepsOf([block] { strata::Free(block); }));
  return worst;
}

// Returns the most steps that one took.
std::size_t EndFrames(int frames) {
  std::size_t worst = 0;
  for (int frame = 0; frame != frames; ++frame) worst = std::max(worst, StepsOf(strata::EndFrame));
  return worst;
}

TEST_F(Remote, NoCallPaysForWhatWasFreedToSleepingThreads) {
  strata::Heap heap;
  Crew crew(kThreads);
  std::vector<std::vector<void*>> made(kThreads);
  crew.Run([&](std::size_t thread) {
    made[thread] = Make(heap, thread == 0 ? 40000 : 500, 16, thread % 4 == 1 ? 6000 : 300);
  });
  for (const std::vector<void*>& blocks : made) EXPECT_LE(FreeAll(blocks), kFewSteps);
  EXPECT_LE(StepsOf([&] { EXPECT_EQ(heap.GetStats().blocks, 0U); }), kFewSteps);
  crew.Run([&](std::size_t) { EXPECT_LE(StepsOf([&] { heap.Free(heap.Alloc(2000)); }), kFewSteps); });
  EXPECT_LE(EndFrames(kFramesToCool), kFewSteps);
  ExpectEmpty(heap);
}

// The sender has a cache of its own, and frees all but one block in sixteen, so its batches stay open.
TEST_F(Remote, BatchesOfASenderThatSleepsOrExitsAreCountedAndComeBack) {
  for (const std::string_view way : {"trim", "frames", "exit", "visit", "reset"}) {
    SCOPED_TRACE(way);
    strata::Heap heap;
    std::optional<Crew> sender(std::in_place, 1);
    const std::vector<void*> blocks = Make(heap, 8000, 16, 300);
    const std::size_t kept = blocks.size() / 16;
    sender->Run([&](std::size_t) { FreeAll(std::span(blocks).subspan(kept)); });
    EXPECT_EQ(heap.GetStats().blocks, kept);
    if (way == "visit") {
      std::size_t seen = 0;
      strata::ForEachBlock(heap, [&seen](void*, std::size_t) { ++seen; });
      EXPECT_EQ(seen, kept);
    }
    if (way == "reset") {
      heap.Reset();
    } else {
      FreeAll(std::span(blocks).first(kept));
    }
    if (way == "exit") sender.reset();
    if (way == "frames" || way == "exit") {
      EndFrames(kFramesToCool);
      EXPECT_EQ(heap.GetStats().committed, 0U);
    }
    ExpectEmpty(heap);
  }
}

TEST_F(Remote, ASleepingLoadersPagesServeTheThreadThatFreesThem) {
  for (const std::size_t most : {400U, 9000U, 100000U}) {
    // The loader frees some of its own first, or last, so that its pages are in every list.
    for (const int own : {0, -1, 1}) {
      strata::Heap heap;
      Crew loader(1);
      const std::size_t count = 16 * kMiB / most;
      std::vector<void*> blocks;
      loader.Run([&](std::size_t) { blocks = Make(heap, count, 16, most); });
      const std::size_t loaded = heap.GetStats().committed;
      const std::size_t share = own != 0 ? count / 8 : 0;
      if (own < 0) loader.Run([&](std::size_t) { FreeAll(std::span(blocks).first(share)); });
      FreeAll(std::span(blocks).subspan(share));
      if (own > 0) loader.Run([&](std::size_t) { FreeAll(std::span(blocks).first(share)); });
      // The loader keeps the last variable block of each size that it freed itself, and so their chunks.
      if (own != 0 && most > 2048) EndFrames(kFramesToPark);
      EXPECT_LE(heap.GetStats().committed, kMiB) << most << " " << own;
      blocks = Make(heap, count, 16, most);
      EXPECT_LE(heap.GetStats().peak, loaded + loaded / 4);
      FreeAll(blocks);
      ExpectEmpty(heap);
    }
  }
}

TEST_F(Remote, HalfEmptyPagesOfAThreadThatSleepsOnServeOthers) {
  strata::Heap heap;
  Crew loader(1);
  std::vector<void*> blocks;
  loader.Run([&](std::size_t) { blocks = Make(heap, 20000, 128, 128); });
  FreeAll(std::span(blocks).first(10000));
  EndFrames(kFramesToPark);
  const std::size_t before = heap.GetStats().committed;
  const auto more = Make(heap, 10000, 128, 128);
  std::copy(more.begin(), more.end(), blocks.begin());
  EXPECT_LE(heap.GetStats().committed, before + 64 * kKiB);
  loader.Run([&](std::size_t) { FreeAll(blocks); });
  ExpectEmpty(heap);
}

TEST_F(Remote, IdleThreadsGiveUpTheirEmptyPages) {
  std::vector<strata::Heap> heaps(6);
  Crew crew(kThreads);
  crew.Run([&](std::size_t) {
    for (strata::Heap& heap : heaps) FreeAll(Make(heap, 12, 16, 3000));
  });
  EXPECT_GT(heaps[0].GetStats().committed, kThreads * 64 * kKiB);
  EXPECT_LE(EndFrames(kFramesToPark), kFewSteps);
  for (const strata::Heap& heap : heaps) EXPECT_EQ(heap.GetStats().committed, 0U);
}

TEST_F(Remote, AThreadThatChurnsInheritedBlocksComesToOwnThem) {
  for (const std::size_t size : {200U, 5000U}) {
    strata::Heap heap;
    heap.Free(heap.Alloc(1));
    std::vector<void*> blocks;
    std::thread([&] { blocks = Make(heap, 1000, size, size); }).join();
    for (int round = 0; round != 5; ++round) {
      for (void*& block : blocks) {
        heap.Free(block);
        block = heap.Alloc(size);
      }
    }
    EXPECT_GT(std::count_if(blocks.begin(), blocks.end(),
                            [](const void* p) {
                              const auto* cache = strata::detail::FindPage(p)->cache.Get();
                              return cache->thread.Get() == strata::detail::ThisThread();
                            }),
              900)
        << size;
    FreeAll(blocks);
    ExpectEmpty(heap);
  }
}

void ExpectNeverRefused(const std::function<strata::Heap&(std::size_t)>& heap_of) {
  std::atomic<int> refused = 0;
  Crew(2).Run([&](std::size_t thread) {
    Dice dice(thread);
    for (int i = 0; i != (kThreads > 4 ? 5000 : 300); ++i) {
      void* p = heap_of(thread).TryAlloc(1 + dice.Below(2000));
      refused += p == nullptr ? 1 : 0;
      strata::Free(p);
    }
  });
  EXPECT_EQ(refused, 0);
}

// With room for just one page each, they meet at the budget on nearly every call.
TEST_F(Remote, ThreadsThatFitABudgetAreNeverRefused) {
  for (const std::size_t budget : {32 * kKiB, 128 * kKiB}) {
    strata::Heap heap({.budget = budget});
    ExpectNeverRefused([&](std::size_t) -> strata::Heap& { return heap; });
  }
  strata::Trim();
  strata::Initialize({.total_budget = strata::TotalStats().committed + 32 * kKiB});
  strata::Heap heaps[2];
  ExpectNeverRefused([&](std::size_t thread) -> strata::Heap& { return heaps[thread]; });
}

// Frames run far faster than the traders, so their caches are parked and woken all the time.
TEST_F(Remote, TradersAreParkedAndWokenWhileTheyTrade) {
  strata::Heap heap;
  Market market;
  {
    const Meddler frames([] { EndFrames(kFramesToCool); });
    const Meddler validate([&] { EXPECT_TRUE(heap.Validate()); });
    Crew(8).Run([&](std::size_t thread) {
      const strata::Scope scope(heap);
      Dice dice(thread);
      TradeBlocks(market, dice, 3000);
    });
  }
  market.Close(Release);
  ExpectEmpty(heap);
}

}  // namespace
}  // namespace strata_test
