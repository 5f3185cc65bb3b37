// EndFrame, Trim, Initialize and Shutdown.
#include <gtest/gtest.h>

#include "model/mortal.hpp"
#include "model/shadow.hpp"
#include "pages/page_return.hpp"
#include "platform/os.hpp"
#include "strata/strata.hpp"
#include "support/errors.hpp"
#include "support/sizes.hpp"

namespace strata_test {
namespace {

using strata::ErrorKind;
using strata::detail::IdleBytes;

// An idle page cannot go back while it shares a larger OS page with one in use.
constexpr std::size_t kSharedOsPages = kMiB;

class Session : public testing::Test {
 protected:
  void SetUp() override { strata::Trim(); }
  void TearDown() override { EXPECT_EQ(strata::Shutdown().blocks, 0U); }
};

TEST_F(Session, EndFrameEndsTheFrameAndTheDoubleFrameBeforeIt) {
  std::string deaths;
  static_cast<void>(strata::DoubleFrame().NewScoped<Mortal>(deaths, 'd'));
  static_cast<void>(strata::Frame().NewScoped<Mortal>(deaths, 'f'));
  strata::EndFrame();
  EXPECT_EQ(deaths, "f");
  strata::EndFrame();
  EXPECT_EQ(deaths, "fd");
  EXPECT_EQ(strata::Frame().GetStats().used + strata::DoubleFrame().GetStats().used, 0U);
}

TEST_F(Session, EndFrameCompactsTheArenaByTheConfiguredBytes) {
  strata::Initialize({.compact_bytes_per_frame = 3 * sizeof(int)});
  const auto below = strata::Arena().Alloc(1000);
  std::vector<std::pair<strata::Handle<int>, const int*>> objects(9);
  strata::BeginLevel("outlived");
  for (auto& [handle, place] : objects) place = (handle = strata::NewHandle<int>(7)).Get();
  strata::EndLevel();
  strata::Delete(below);
  for (int frame = 1; frame != 4; ++frame) {
    strata::EndFrame();
    int moved = 0;
    for (const auto& [handle, place] : objects) moved += handle.Get() != place && *handle.Get() == 7 ? 1 : 0;
    EXPECT_EQ(moved, 3 * frame);
  }
  for (const auto& object : objects) strata::Delete(object.first);
}

TEST_F(Session, EndFrameReturnsIdlePagesALittleAndTrimAllAtOnce) {
  if (strata::detail::os::kLinearMemory) GTEST_SKIP() << "WebAssembly's memory cannot be given back";
  const WithQuarantine quarantine(0);
  strata::Free(strata::Alloc(64 * kMiB));
  const std::size_t idle = IdleBytes();
  ASSERT_GE(idle, 64 * kMiB);
  for (int frame = 0; frame != kFramesToCool && IdleBytes() >= idle; ++frame) strata::EndFrame();
  EXPECT_LT(IdleBytes(), idle);
  EXPECT_GE(IdleBytes(), idle - 4 * kMiB);
  strata::Trim();
  EXPECT_LT(IdleBytes(), kSharedOsPages);
}

TEST_F(Session, TrimReachesLockedAllocatorsButNoOtherOneThreadOnes) {
  strata::Locked<strata::VariableHeap> locked;
  strata::VariableHeap plain;
  locked.Free(locked.Alloc(100));
  plain.Free(plain.Alloc(100));
  strata::Trim();
  EXPECT_EQ(locked.GetStats().committed, 0U);
  EXPECT_GT(plain.GetStats().committed, 0U);
}

TEST_F(Session, ABudgetByNameCapsEachAllocatorOfThatNameUntilShutdown) {
  const strata::Heap earlier({.name = "audio", .budget = 8 * kMiB});
  strata::Initialize({.budgets = {{"audio", kMiB}, {"frame", 2 * kMiB}}});
  strata::StackAllocator later({.name = "audio"});
  EXPECT_EQ(earlier.GetStats().budget, kMiB);
  EXPECT_FALSE(later.TryAlloc(kMiB + 1) || strata::Frame().TryAlloc(2 * kMiB + 1));
  strata::Shutdown();
  EXPECT_EQ(earlier.GetStats().budget, 8 * kMiB);
  EXPECT_TRUE(later.TryAlloc(kMiB + 1) && strata::Frame().GetStats().budget == 0);
}

TEST_F(Session, TheTotalBudgetCapsAllTogetherAndTakesIdlePagesBackFirst) {
  const std::size_t budget = strata::TotalStats().committed + kMiB;
  strata::Initialize({.total_budget = budget});
  strata::Level idle;
  strata::Level busy;
  for (std::size_t size = 16; size < 256; size += 16) idle.Free(idle.Alloc(size));
  EXPECT_NE(busy.TryAlloc(kMiB - 64), nullptr);
  const auto error = ErrorOf([&] { return idle.Alloc(1); });
  EXPECT_TRUE(error && error->Says("Raise the total budget"));
  EXPECT_TRUE(strata::TotalStats().budget == budget && strata::TotalStats().committed == budget);
}

TEST_F(Session, ResidentNeedsAreSummedAndCommittedAtOnce) {
  const std::vector<strata::NamedSize> needs = {{"audio", kMiB}, {"physics", 2 * kMiB}};
  const auto error =
      ErrorOf([&] { strata::Initialize({.total_budget = 2 * kMiB, .resident_needs = needs}); });
  EXPECT_TRUE(error && error->kind == ErrorKind::kInvalidArgument && error->Says("physics"));
  EXPECT_EQ(strata::TotalStats().budget, 0U);
  for (int round = 0; round != 2; ++round) {
    strata::Initialize({.resident_needs = needs});
    strata::Trim();
    EXPECT_EQ(strata::Resident().GetStats().committed, 3 * kMiB);
  }
  strata::Shutdown();
  EXPECT_EQ(strata::Resident().GetStats().committed, 0U);
}

TEST_F(Session, ABlockOfMemoryAfterTheFirstPageIsAnError) {
  const auto first = strata::MakeUnique<int>();
  std::vector<std::byte> memory(4 * kMiB);
  EXPECT_EQ(KindOf([&] { strata::Initialize({.memory = memory}); }), ErrorKind::kInvalidCall);
}

TEST_F(Session, ShutdownEndsOpenLevelsAndInvalidatesNothingResident) {
  std::string deaths;
  const auto resident = strata::MakeUnique<int>(1);
  const auto handle = strata::NewHandle<int>(2);
  const int* in_frame = strata::Frame().New<int>(3);
  static_cast<void>(strata::BeginLevel("outer").Stack().NewScoped<Mortal>(deaths, 'o'));
  static_cast<void>(strata::BeginLevel("inner").Stack().NewScoped<Mortal>(deaths, 'i'));
  testing::internal::CaptureStderr();
  const strata::LeakReport report = strata::Shutdown();
  EXPECT_EQ(testing::internal::GetCapturedStderr().empty(), !strata::kDebug);
  EXPECT_EQ(report.tracked, strata::kDebug);
  EXPECT_EQ(report.blocks, strata::kDebug ? 2U : 0U);
  EXPECT_TRUE(deaths == "io" && strata::Current() == strata::Resident());
  EXPECT_EQ(*resident + *handle.Get() + *in_frame, 6);
  strata::Delete(handle);
  strata::EndFrame();
}

TEST_F(Session, AHundredLevelsLeaveNothingBehind) {
  const std::size_t before = strata::TotalStats().committed;
  const std::vector<std::uint8_t> noise = Noise(5, 20000);
  Choices choices(noise);
  for (int round = 0; round != 100; ++round) {
    strata::Level& level = strata::BeginLevel("round");
    for (int i = 0; i != 30; ++i)
      static_cast<void>(strata::Alloc(choices.Size()) == level.Stack().Alloc(choices.Size()));
    strata::EndLevel();
    strata::Trim();
    ASSERT_EQ(strata::TotalStats().committed, before) << round;
    ASSERT_LT(IdleBytes(), kSharedOsPages) << round;
  }
}

}  // namespace
}  // namespace strata_test
