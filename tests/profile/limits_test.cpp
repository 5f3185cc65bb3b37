// Starting and stopping, and what a profile may cost.
#include "core/unreported.hpp"
#include "profile/profiled.hpp"

#include "strata/adapters/detail/panel.hpp"
#include "strata/strata.h"
#include "support/steps.hpp"

namespace strata_test {
namespace {

using namespace strata;

using Limits = Profiled;

TEST_F(Limits, ARefusedStartChangesNothingAndFiguresStayUntilTheNext) {
  const auto use = [](const char* name) {
    const ProfileTag tag(name);
    return Alloc(8 * kMiB);
  };
  ASSERT_TRUE(StartProfile());
  void* kept = use("first");
  EXPECT_FALSE(StartProfile({1}));
  StopProfile();
  StopProfile();
  EXPECT_FALSE(StartProfile({0}));
  EXPECT_EQ(strata_start_profile(0), 0);
  Free(use("unseen"));
  EndFrame();
  const JsonValue stopped = Profile();
  ASSERT_EQ(stopped["tags"].items.size(), 1U);
  EXPECT_EQ(stopped["tags"].With("name", "first")["live_bytes"].number, 8 * kMiB);
  EXPECT_EQ(stopped["frames"].number, 0U);

  // A thread's count from one profile must not hide the next.
  ASSERT_EQ(strata_start_profile(SIZE_MAX), 1);
  Free(Alloc(16));
  strata_stop_profile();
  ASSERT_TRUE(StartProfile());
  Free(kept);
  Free(use("second"));
  std::vector<std::string> shown;
  EXPECT_TRUE(detail::VisitPanelTags([&](const detail::PanelTag& tag) {
    shown = {tag.name, tag.live, tag.at_peak};
  }));
  EXPECT_EQ(shown, (std::vector<std::string>{"second", "0 bytes", "8 MiB"}));
}

TEST_F(Limits, AReportsOwnBlocksAreChargedToNobody) {
  ASSERT_TRUE(StartProfile({64 * kKiB}));
  for (int frame = 0; frame != 20'000; ++frame) {
    const ProfileTag tag("game");
    Free(Alloc(1000));
    const detail::Unreported unreported;
    Free(Alloc(8000));
  }
  EXPECT_NEAR(static_cast<double>(Profile()["tags"].With("name", "game")["total_bytes"].number), 20e6, 5e6);
}

TEST_F(Limits, NamesStayText) {
  ASSERT_TRUE(StartProfile());
  for (const std::string& name : AwkwardNames()) {
    const ProfileTag tag(name);
    Free(Alloc(8 * kMiB));
  }
  EXPECT_GT(Profile()["tags"].items.size(), AwkwardNames().size() / 2);
  ASSERT_TRUE(Succeeds(WriteReport(Path("page.html"))));
  const std::string page = Read("page.html");
  EXPECT_EQ(page.find("</script>", page.find("<script id=\"data\"")),
            page.find("</script>\n<script>\n'use strict'"));
}

TEST_F(Limits, EndFrameDoesNotGrowWithSitesOrSamples) {
  ASSERT_TRUE(StartProfile({64}));
  Heap heap;
  for (int i = 0; i != 5000; ++i) {
    const ProfileTag tag(std::to_string(i % 500));
    static_cast<void>(heap.Alloc(500));
  }
  for (int frame = 0; frame != 600; ++frame) {
    static_cast<void>(Frame().Alloc(1000));
    ASSERT_LT(StepsOf(EndFrame), kFewSteps);
  }
  EXPECT_LT(StepsOf([&] { heap.Free(heap.Alloc(500)); }), kFewSteps);
  heap.Reset();
}

// Each bit of `path` picks one of two calls, so every path is a stack of its own.
STRATA_DETAIL_NOINLINE void Wander(unsigned path, int depth) {
  volatile int calls = 0;
  if (depth == 0) return Free(Alloc(100));
  if (path % 2 == 0) Wander(path / 2, depth - 1);
  calls = calls + 1;
  if (path % 2 != 0) Wander(path / 2, depth - 1);
  calls = calls + 1;
}

// Tracy's adapter rests on this, where the program starts and stops Tracy itself.
TEST_F(Limits, AnObserverHearsOfAFreeOnlyInTheRunThatHeardOfTheBlock) {
  static std::uint64_t run = 0;
  std::vector<const void*> freed;
  freed.reserve(8);
  const auto note = [](void* user, const char* /*allocator*/, const void* block) {
    static_cast<std::vector<const void*>*>(user)->push_back(block);
  };
  detail::SetObserverWithRuns({&freed, [](void*, const char*, const void*, std::size_t) {}, note},
                              []() noexcept { return run; });
  ASSERT_TRUE(StartProfile({1}));
  void* blocks[3];
  for (run = 0; run != 3; ++run) blocks[run] = Alloc(1000);
  run = 2;
  for (void* block : blocks) Free(block);
  SetProfileObserver({});
  EXPECT_EQ(freed, std::vector<const void*>{blocks[2]});
}

// It uses up the process's names, so ctest runs it in a process of its own.
TEST_F(Limits, EndlessStacksAndNamesAreSummed) {
  ASSERT_TRUE(StartProfile({1}));
  constexpr unsigned kCalls = 40'000;
  for (unsigned path = 0; path != kCalls; ++path) Wander(path, 16);
  for (unsigned i = 0; i != 5000; ++i) {
    const ProfileTag tag("entity " + std::to_string(i));
    Wander(0, 0);
  }
  const JsonValue report = Report();
  const JsonValue& profile = report["profile"];
  EXPECT_LE(profile["tags"].items.size(), 4097U);
  EXPECT_GT(profile["tags"].With("name", "(others)")["total_bytes"].number, 0U);
  EXPECT_EQ(profile["allocators"].items.at(0)["total_bytes"].number, (kCalls + 5000) * 100);
  EXPECT_EQ(profile["dropped_samples"].number, 0U);
  EXPECT_NE(Read("profile.json").find("4,096 names of tags"), std::string::npos);
  std::uint64_t sum = 0;
  for (const JsonValue& site : profile["sites"].items) sum += site["total_bytes"].number;
  EXPECT_EQ(sum, (kCalls + 5000) * 100);
}

}  // namespace
}  // namespace strata_test
