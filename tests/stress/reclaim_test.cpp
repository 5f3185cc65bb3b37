// Memory that other threads hold, or were sent, comes back.
#include "stress/crew.hpp"

namespace strata_test {
namespace {

class Reclaim : public WithoutQuarantine {};

// Leaves each thread with empty pages of several sizes.
void LeaveIdlePages(Crew& crew, strata::Heap& heap) {
  crew.Run([&](std::size_t) {
    for (const std::size_t size : {16U, 100U, 300U, 5000U}) heap.Free(heap.Alloc(size));
  });
}

[[nodiscard]] std::vector<Stamped> Fill(strata::Heap& heap, std::size_t size, std::size_t most) {
  Dice dice(1);
  std::vector<Stamped> blocks;
  while (blocks.size() != most) {
    void* p = heap.TryAlloc(size);
    if (p == nullptr) break;
    blocks.emplace_back(p, size, dice);
  }
  return blocks;
}

TEST_F(Reclaim, ABudgetCountsThePagesOfParkedThreadsAndTakesThemBack) {
  constexpr std::size_t kBudget = 8 * kMiB;
  strata::Heap heap({.budget = kBudget});
  Crew crew(kThreads);
  LeaveIdlePages(crew, heap);
  EXPECT_GE(heap.GetStats().committed, kThreads * 16 * kKiB);
  void* nearly_all = heap.TryAlloc(kBudget - 32 * kKiB);
  EXPECT_NE(nearly_all, nullptr);
  EXPECT_EQ(heap.TryAlloc(256 * kKiB), nullptr);
  heap.Free(nearly_all);
  LeaveIdlePages(crew, heap);
  EXPECT_LE(heap.GetStats().peak, kBudget);
  ExpectEmpty(heap);
}

TEST_F(Reclaim, ABudgetTakesBackWhatWasFreedToAParkedThread) {
  strata::Heap heap({.budget = 2 * kMiB});
  Crew producer(1);
  for (const std::size_t size : {64U, 5000U}) {
    std::vector<Stamped> blocks;
    producer.Run([&](std::size_t) { blocks = Fill(heap, size, SIZE_MAX); });
    const std::size_t count = blocks.size();
    EXPECT_GT(count * size, kMiB);
    ReleaseAll(blocks);
    blocks = Fill(heap, size, SIZE_MAX);
    EXPECT_GE(blocks.size(), count - count / 20);
    ReleaseAll(blocks);
  }
}

TEST_F(Reclaim, TheTotalBudgetTakesBackFromThreadsOfAnotherHeap) {
  strata::Trim();
  strata::Initialize({.total_budget = strata::TotalStats().committed + 8 * kMiB});
  strata::Heap idle;
  Crew crew(kThreads);
  LeaveIdlePages(crew, idle);
  strata::VariableHeap needy;
  void* p = needy.TryAlloc(8 * kMiB - 32 * kKiB);
  EXPECT_NE(p, nullptr);
  needy.Free(p);
}

TEST_F(Reclaim, ThreadsThatFightOverABudgetNeverPassIt) {
  strata::Heap heap({.budget = kMiB});
  Market market;
  std::atomic<int> served = 0;
  std::atomic<int> refused = 0;
  Crew(kThreads).Run([&](std::size_t thread) {
    Dice dice(thread);
    for (int i = 0; i != 100; ++i) {
      const std::size_t size = dice.Size() * 2;
      void* p = heap.TryAlloc(size);
      ++(p != nullptr ? served : refused);
      Release(market.Trade({p, size, dice}, dice));
    }
  });
  EXPECT_GT(served, 0);
  EXPECT_GT(refused, 0);
  EXPECT_LE(heap.GetStats().peak, kMiB);
  market.Close(Release);
  ExpectEmpty(heap);
}

TEST_F(Reclaim, ProducersAndConsumersLevelOff) {
  constexpr std::size_t kPairs = 4;
  strata::Heap heap;
  Crew crew(2 * kPairs);
  std::vector<Stamped> batches[2][kPairs];
  const auto run = [&](std::size_t rounds) {
    for (std::size_t round = 0; round != rounds; ++round) {
      crew.Run([&](std::size_t thread) {
        const strata::Scope scope(heap);
        Dice dice(thread + round % 10 * kThreads);
        if (thread < kPairs) batches[round % 2][thread] = AllocMixed(300, dice);
        if (thread >= kPairs) ReleaseAll(batches[1 - round % 2][thread - kPairs]);
      });
    }
    return heap.GetStats().peak;
  };
  // How far consumers lag within a round is up to the scheduler. Lost frees would make it ten times.
  const std::size_t early = run(20);
  EXPECT_LE(run(200), 2 * early);
  for (std::vector<Stamped>& batch : batches[1]) ReleaseAll(batch);
  ExpectEmpty(heap);
}

void ExpectEndFrameToReclaim(bool producer_exits) {
  strata::Heap heap;
  Crew producer(1);
  std::vector<Stamped> small;
  std::vector<Stamped> large;
  producer.Run([&](std::size_t) {
    small = Fill(heap, 128, 40000);
    large = Fill(heap, 5000, 1000);
  });
  if (producer_exits) producer.Dismiss();
  EXPECT_GT(heap.GetStats().committed, 8 * kMiB);
  ReleaseAll(small);
  ReleaseAll(large);
  EXPECT_LE(heap.GetStats().committed, 512 * kKiB);  // The current bucket and the newest chunk.
  for (int frame = 0; frame != kFramesToPark; ++frame) strata::EndFrame();
  EXPECT_EQ(heap.GetStats().committed, 0U);
}

TEST_F(Reclaim, EndFrameTakesInWhatWasFreedToAParkedThread) { ExpectEndFrameToReclaim(false); }

TEST_F(Reclaim, EndFrameTakesInWhatWasFreedToAnExitedThread) { ExpectEndFrameToReclaim(true); }

TEST_F(Reclaim, ALiveThreadAdoptsTheHalfEmptyPagesOfAnExitedOne) {
  strata::Heap heap;
  heap.Free(heap.Alloc(1));
  std::vector<Stamped> blocks;
  std::thread([&] { blocks = Fill(heap, 128, 20000); }).join();
  for (std::size_t i = 0; i < blocks.size(); i += 2) Release(std::exchange(blocks[i], {}));
  const std::size_t before = heap.GetStats().committed;
  std::vector<Stamped> refill = Fill(heap, 128, 10000);
  EXPECT_LE(heap.GetStats().committed, before + 64 * kKiB);
  ReleaseAll(blocks);
  ReleaseAll(refill);
  ExpectEmpty(heap);
}

TEST_F(Reclaim, FreesThatWaitForAnExitedThreadFollowTheirPageToItsNewOwner) {
  strata::Heap heap;
  heap.Free(heap.Alloc(1));
  std::vector<Stamped> blocks;
  std::thread([&] { blocks = Fill(heap, 128, 20000); }).join();
  // Scattered, so that a page is adopted while most of its frees still wait.
  for (std::size_t i = 0; i != 18000; ++i) Release(std::exchange(blocks[i * 7919 % blocks.size()], {}));
  Dice dice(2);
  for (int i = 0; i != 200; ++i) {
    blocks.emplace_back(heap.Alloc(128), 128, dice);
    ASSERT_TRUE(heap.Validate()) << i;
  }
  ReleaseAll(blocks);
  ExpectEmpty(heap);
}

TEST_F(Reclaim, ResetForgetsTheFreesThatWaitForAParkedThread) {
  strata::Heap heap;
  Crew producer(1);
  std::vector<Stamped> blocks;
  // The second round takes in only some of the first one's frees, and adds others.
  for (const std::size_t count : {2000U, 200U}) {
    producer.Run([&](std::size_t) { blocks = Fill(heap, 128, count); });
    ReleaseAll(blocks);
  }
  heap.Reset();
  producer.Run([&](std::size_t) { blocks = Fill(heap, 128, 5000); });
  EXPECT_EQ(heap.GetStats().blocks, 5000U);
  ReleaseAll(blocks);
  ExpectEmpty(heap);
}

TEST_F(Reclaim, AtTheBudgetEveryExitedThreadsPageIsAsked) {
  constexpr std::size_t kExited = 20;
  strata::Heap heap({.budget = kExited * 16 * kKiB});
  heap.Free(heap.Alloc(1));
  heap.Trim();
  Crew crew(kExited);
  crew.Run([&](std::size_t thread) { static_cast<void>(heap.Alloc(16 * (thread + 1))); });
  crew.Dismiss();
  for (std::size_t turn = 0; turn != 12; ++turn) EXPECT_NE(heap.TryAlloc(16 * (turn * 5 % 12 + 1)), nullptr);
  heap.Reset();
}

struct TrimsWhenMoved {
  explicit TrimsWhenMoved(std::atomic<int>& count) noexcept : moving(&count) {}
  TrimsWhenMoved(TrimsWhenMoved&& other) noexcept : moving(other.moving) {
    for (++*moving; *moving != 2;) std::this_thread::yield();
    strata::Trim();  // As a request does that meets the total budget.
  }
  std::atomic<int>* moving;
};

TEST_F(Reclaim, MoveConstructorsInTwoLockedArenasDoNotWaitForEachOther) {
  std::atomic<int> moving = 0;
  strata::Locked<strata::HandleArena> arenas[2];
  Crew(2).Run([&](std::size_t thread) {
    const auto hole = arenas[thread].Alloc(1000);
    const auto object = arenas[thread].New<TrimsWhenMoved>(moving);
    arenas[thread].Free(hole);
    EXPECT_EQ(arenas[thread].Compact(), sizeof(TrimsWhenMoved));
    arenas[thread].Delete(object);
  });
}

}  // namespace
}  // namespace strata_test
