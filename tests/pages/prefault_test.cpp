// Linux: `Prefault`.
#include "stress/crew.hpp"
#include "stress/os_requests.hpp"
#include "stress/process.hpp"

namespace strata_test {
namespace {

TEST_IN_CHILD_IF(!kSanitized && !strata::kDebug, "other writes would fault", Prefault,
                 ALoadAfterItTakesNoPageFault) {
  // Holes that have gone back would fit the load's small requests best.
  strata::Heap holes;
  std::vector<void*> blocks(40);
  for (void*& block : blocks) block = holes.Alloc(300 * kKiB);
  for (std::size_t i = 0; i < blocks.size(); i += 2) holes.Free(blocks[i]);
  strata::Trim();
  strata::Level level({.name = "level"});
  Dice dice(1);
  const auto load = [&](std::size_t bytes) {
    while (level.GetStats().committed < bytes) {
      for (int i = 0; i != 100; ++i) {
        const std::size_t size = dice.Below(200) == 0 ? kMiB : 1 + dice.Below(i % 10 == 0 ? 30'000 : 500);
        std::memset(i % 2 == 0 ? level.Alloc(size) : level.Stack().AllocZeroed(size), 1, size);
      }
    }
  };
  load(kMiB);
  std::thread([] { strata::Prefault(64 * kMiB); }).join();
  for (int frame = 0; frame != 2 * kFramesToCool; ++frame) strata::EndFrame();
  const std::size_t faults = PageFaults();
  load(56 * kMiB);
  EXPECT_LE(PageFaults(), faults + 400);  // The first load's last pages, of 14,000.
  level.Reset();
  holes.Reset();
}

TEST_IN_CHILD(Prefault, TopsUpWithinTheTotalBudgetUntilTrim) {
  strata::Initialize({.total_budget = 24 * kMiB});
  for (const std::size_t bytes : {std::size_t{0}, 8 * kMiB, 8 * kMiB, 16 * kMiB, SIZE_MAX}) {
    strata::Prefault(bytes);
    EXPECT_GE(ResidentBytes(), std::min(bytes, 24 * kMiB));
    EXPECT_LE(ResidentBytes(), std::min(bytes, 24 * kMiB) + 256 * kKiB);
  }
  EXPECT_EQ(strata::TotalStats().committed, 0U);
  strata::Trim();
  EXPECT_LE(ResidentBytes(), 256 * kKiB);
}

TEST_IN_CHILD_IF(sizeof(void*) == 8, "the OS may have all that 32 bits can ask for", Prefault,
                 DoesNothingWithMoreThanTheOsHas) {
  strata::Prefault(SIZE_MAX);
  EXPECT_LE(ResidentBytes(), 256 * kKiB);
  strata::Free(strata::Alloc(kMiB));
}

TEST_IN_CHILD(Prefault, ItsPagesGoAfterThirtySeconds) {
  strata::Prefault(8 * kMiB);
  for (const bool expired : {false, true}) {
    SkipSeconds(expired ? 6 : 25);
    for (int frame = 0; frame != kFramesToCool; ++frame) strata::EndFrame();
    EXPECT_EQ(ResidentBytes() < kMiB, expired);
  }
}

TEST_IN_CHILD(Prefault, RunsBesideLoadsAndTrims) {
  Crew(3).Run([](std::size_t thread) {
    Dice dice(static_cast<unsigned>(thread));
    for (int round = 0; round != 30; ++round) {
      strata::Prefault(dice.Below(8 * kMiB));
      std::vector<Stamped> blocks;
      for (std::size_t size = 1000; size < 4 * kMiB; size *= 3)
        blocks.emplace_back(strata::Alloc(size), size, dice);
      if (dice.Below(4) == 0) strata::Trim();
      ReleaseAll(blocks);
    }
  });
  ExpectEmpty(strata::Resident());
}

}  // namespace
}  // namespace strata_test
