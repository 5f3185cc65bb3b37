#include <gtest/gtest.h>

#include <memory>
#include <random>
#include <thread>
#include <vector>

#include "strata/strata.hpp"
#include "support/sizes.hpp"
#include "support/steps.hpp"

namespace {

// Kept stacks would show in other tests' lists of allocators, so each test has a thread that exits.
template <std::invocable F>
void OnOwnThread(F test) {
  std::thread(test).join();
}

strata::Stats SumOfScratch() {
  strata::Stats sum;
  strata::ForEachAllocator([&sum](strata::AllocatorRef each) {
    if (each.Name() != "scratch") return;
    sum.committed += each.GetStats().committed;
    sum.used += each.GetStats().used;
    ++sum.blocks;
  });
  return sum;
}

void UseNestedScratch(int depth, std::size_t bytes) {
  strata::Scratch scratch;
  const std::span<char> own = scratch.NewArray<char>(bytes);
  own.front() = own.back() = static_cast<char>(depth);
  if (depth > 1) UseNestedScratch(depth - 1, bytes);
  EXPECT_TRUE(own.front() == static_cast<char>(depth) && own.back() == own.front());
}

TEST(Scratch, EndingOneNeverReleasesAnothersBlocks) {
  OnOwnThread([] {
    struct Open {
      strata::Scratch scratch;
      std::vector<std::pair<std::span<int>, int>> blocks;
    };
    std::mt19937 random(1);
    std::unique_ptr<Open> open[6];
    for (int step = 0; step != 3000; ++step) {
      std::unique_ptr<Open>& one = open[random() % 6];
      if (one == nullptr) one = std::make_unique<Open>();
      const std::size_t count = 1 + random() % (step % 40 == 0 ? 50000 : 500);
      std::span<int> block;
      if (step % 2 == 0) {
        block = one->scratch.NewArray<int>(count);
      } else {
        const strata::Scope scope(one->scratch);
        const strata::Scratch inner;
        block = strata::NewArray<int>(count);
      }
      block.front() = block.back() = step;
      one->blocks.emplace_back(block, step);
      if (random() % 8 != 0) continue;
      for (const auto& [each, mark] : one->blocks) ASSERT_TRUE(each.front() == mark && each.back() == mark);
      ASSERT_TRUE(one->scratch.Validate());
      one.reset();
    }
  });
}

TEST(Scratch, AThreadKeepsLittleAndNothingAfterItExits) {
  using strata_test::kKiB;
  const std::size_t before = SumOfScratch().blocks;
  OnOwnThread([] {
    const std::size_t others = SumOfScratch().committed;
    for (const auto& [depth, bytes] :
         {std::pair(1, 8000 * kKiB), {100, 3 * kKiB}, {5, 100 * kKiB}, {1, kKiB}}) {
      UseNestedScratch(depth, bytes);
      EXPECT_LE(SumOfScratch().committed - others, 256 * kKiB);
      EXPECT_EQ(SumOfScratch().used, 0U);
    }
    strata::ForEachAllocator([left = 70](strata::AllocatorRef /*each*/) mutable {
      if (left-- > 0) UseNestedScratch(70, 16);
    });
    EXPECT_GT(SumOfScratch().committed, others);
    strata::Trim();
    EXPECT_LE(SumOfScratch().committed, others);
  });
  EXPECT_EQ(SumOfScratch().blocks, before);
}

TEST(Scratch, RepeatedUseTakesNoLock) {
  if (strata::kDebug) GTEST_SKIP() << "A ledger has a lock";
  OnOwnThread([] {
    for (const auto& [depth, bytes] : {std::pair<int, std::size_t>(1, 200000), {12, 1000}, {2, 90000}}) {
      const auto use = [depth = depth, bytes = bytes] { UseNestedScratch(depth, bytes); };
      strata::Trim();
      for (int warm = 0; warm != 4; ++warm) use();
      EXPECT_EQ(strata_test::StepsOf(use), 0U) << depth;
    }
    strata::Trim();
    ASSERT_TRUE(strata::StartProfile({1}));
    {
      strata::Scratch sampled;
      static_cast<void>(sampled.Alloc(100));
      strata::StopProfile();
    }
    UseNestedScratch(2, 200000);
    for (int warm = 0; warm != 4; ++warm) UseNestedScratch(2, 16);
    EXPECT_EQ(strata_test::StepsOf([] { UseNestedScratch(2, 16); }), 0U);
  });
}

TEST(Scratch, HasAStacksMembersAndEndsWhatLivesInIt) {
  OnOwnThread([] {
    const auto alive = std::make_shared<int>();
    const std::size_t committed = strata::TotalStats().committed;
    for (const bool scoped : {true, false}) {
      strata::Scratch scratch;
      const strata::Scratch::Marker marker = scratch.Mark();
      static_cast<void>(scratch.NewScoped<std::shared_ptr<int>>(alive));
      scratch.Rewind(marker);
      EXPECT_EQ(alive.use_count(), 1);
      if (scoped) static_cast<void>(scratch.NewScoped<std::shared_ptr<int>>(alive));
      if (!scoped) strata::MarkPermanent(scratch.New<strata::Heap>()->Alloc(1 << 20));
      EXPECT_TRUE(strata::AllocatorRef(scratch).Owns(scratch.Alloc(1)));
    }
    EXPECT_EQ(alive.use_count(), 1);
    EXPECT_LT(strata::TotalStats().committed, committed + (1 << 20));
  });
}

TEST(Scratch, MayEndOnAnotherThreadAfterItsOwnHasExited) {
  const std::size_t before = SumOfScratch().blocks;
  std::unique_ptr<strata::Scratch> scratch;
  int* value = nullptr;
  OnOwnThread([&] { value = (scratch = std::make_unique<strata::Scratch>())->New<int>(7); });
  OnOwnThread([] { UseNestedScratch(2, 100); });
  EXPECT_EQ(*value, 7);
  OnOwnThread([&] { scratch.reset(); });
  EXPECT_EQ(SumOfScratch().blocks, before);
}

}  // namespace
