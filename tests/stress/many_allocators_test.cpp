// What a call costs does not depend on how many allocators there are, or have been.
#include "core/threads.hpp"
#include "pages/bookkeeping.hpp"
#include "stress/crew.hpp"
#include "support/steps.hpp"

namespace strata_test {
namespace {

class ManyAllocators : public WithoutQuarantine {};

constexpr std::size_t kMany = 2000;

TEST_F(ManyAllocators, EveryLevelKeepsItsFastPath) {
  if (strata::kDebug) GTEST_SKIP() << "it has no fast path";
  const auto use = [](strata::Level& level) {
    level.Free(level.Alloc(64));
    strata::Resident().Free(strata::Resident().Alloc(64));
    static_cast<void>(strata::DoubleFrame().Alloc(1));
  };
  const auto expect_fast = [&](strata::Level& level) {
    for (int i = 0; i != 3; ++i) use(level);
    EXPECT_EQ(StepsOf([&] { use(level); }), 0U);
  };
  static_cast<void>(strata::DoubleFrame().Alloc(1));
  for (int i = 0; i != 100; ++i) {
    strata::Level level;
    expect_fast(level);
  }
  std::vector<strata::Level> levels(600);
  for (strata::Level& level : levels) expect_fast(level);
  strata::DoubleFrame().Reset();
}

TEST_F(ManyAllocators, AFrameAndAThreadsExitDoNotVisitThem) {
  std::vector<strata::Level> levels(kMany);
  for (strata::Level& level : levels) level.Free(level.Alloc(64));
  strata::EndFrame();  // The debug variant reads the ledgers that have changed.
  for (int frame = 0; frame != kFramesToPark; ++frame) ASSERT_LE(StepsOf(strata::EndFrame), kFewSteps);
  for (const strata::Level& level : levels) ASSERT_EQ(level.GetStats().committed, 0U);
  std::thread([] {
    strata::Free(strata::Alloc(1));
    EXPECT_LE(StepsOf([] { strata::detail::ExitThread(strata::detail::ThisThread()); }), kFewSteps);
  }).join();
}

TEST_F(ManyAllocators, GuestsEndInFewStepsEach) {
  const strata::Stats before = strata::TotalStats();
  std::vector<strata::Pool<int>> bystanders(kMany);
  strata::Level& level = strata::BeginLevel("host");
  for (std::size_t i = 0; i != kMany; ++i) {
    strata::Pool<int>* pool = level.Stack().New<strata::Pool<int>>();
    pool->Delete(pool->New());
  }
  const auto marker = level.Stack().Mark();
  static_cast<void>(level.Stack().New<strata::Pool<int>>()->Alloc(1));
  testing::internal::CaptureStderr();
  EXPECT_LE(StepsOf([&] { level.Stack().Rewind(marker); }), kFewSteps);
  EXPECT_EQ(strata::TotalStats().committed - level.GetStats().committed,
            before.committed + kMany * 16 * kKiB);
  EXPECT_LE(StepsOf([] { strata::EndLevel(); }), 150 * kMany);
  static_cast<void>(testing::internal::GetCapturedStderr());
  EXPECT_EQ(strata::TotalStats().committed, before.committed);
}

}  // namespace
}  // namespace strata_test
