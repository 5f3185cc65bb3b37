// `ExternalMemory`, and the places in which it shows.
#include <gtest/gtest.h>

#include <fstream>
#include <sstream>
#include <thread>

#include "strata/adapters/detail/panel.hpp"
#include "strata/strata.hpp"
#include "support/errors.hpp"

namespace {

using strata::ErrorKind;
using strata_test::KindOf;

TEST(ExternalMemory, CountsExactBytesAgainstItsOwnBudgetOnly) {
  strata::Config config;
  config.total_budget = 64 << 20;
  config.budgets = {{"GPU", 1'000'000'001}};
  strata::Initialize(config);
  const strata::Stats total = strata::TotalStats();
  strata::ExternalMemory gpu({.name = "gpu", .budget = 5});
  gpu.Add(0, 1'000'000'000);
  EXPECT_FALSE(gpu.TryAdd(UINT64_MAX, 2));
  EXPECT_FALSE(gpu.TryAdd(UINT64_MAX, SIZE_MAX));
  EXPECT_TRUE(gpu.TryAdd(UINT64_MAX, 1));
  gpu.Add(std::uint64_t{1} << 32, 0);
  EXPECT_EQ(strata::TotalStats().used, total.used);
  EXPECT_EQ(strata::TotalStats().committed, total.committed);
  EXPECT_TRUE(strata_test::ErrorOf([&] { gpu.Add(7, 1); }).value().Says("Raise the budget \"gpu\""));
  EXPECT_EQ(KindOf([&] { return gpu.TryAdd(0, 0); }), ErrorKind::kInvalidArgument);
  EXPECT_EQ(KindOf([&] { gpu.Remove(7); }), ErrorKind::kInvalidArgument);
  gpu.Remove(0);
  const strata::Stats stats = gpu.GetStats();
  EXPECT_TRUE(stats.used == 1 && stats.committed == 1 && stats.blocks == 2 && stats.peak_blocks == 3);
  EXPECT_TRUE(stats.peak == 1'000'000'001 && stats.peak_used == stats.peak && stats.budget == stats.peak);
  gpu.Remove(UINT64_MAX);
  gpu.Remove(std::uint64_t{1} << 32);
  strata::Initialize({});
}

TEST(ExternalMemory, ServesManyThreadsAtOnce) {
  strata::ExternalMemory gpu({.budget = 3000});
  const auto churn = [&gpu](std::uint64_t first) {
    for (int round = 0; round != 20; ++round) {
      std::uint64_t end = first;
      while (gpu.TryAdd(end, 7)) ++end;
      while (end != first) gpu.Remove(--end);
    }
  };
  std::thread other(churn, 1000);
  churn(0);
  other.join();
  EXPECT_EQ(gpu.GetStats().peak, 2996U);
  EXPECT_EQ(gpu.GetStats().used + gpu.GetStats().blocks, 0U);
}

TEST(ExternalMemory, AnIdThatStaysIsALeakWithItsLine) {
  if (!strata::kDebug) GTEST_SKIP() << "The fast variant tracks nothing";
  testing::internal::CaptureStderr();
  strata::BeginLevel("host");
  const strata::Checkpoint start = strata::TakeCheckpoint();
  auto* gpu = strata::CurrentLevel().Stack().New<strata::ExternalMemory>(strata::Options{.name = "gpu"});
  gpu->Add(1, 333, {"sky.cpp", 12});
  gpu->Add(2, 444, {"sea.cpp", 13});
  gpu->Remove(2);
  const std::string live = strata::LeaksSince(start).ToString();
  strata::EndLevel();
  for (const std::string& text : {live, testing::internal::GetCapturedStderr()}) {
    EXPECT_NE(text.find("sky.cpp:12: leaked 333 bytes in 1 block from \"gpu\""), std::string::npos) << text;
    EXPECT_EQ(text.find("sea.cpp"), std::string::npos) << text;
  }
}

TEST(ExternalMemory, ShowsInThePanelAndInBudgetFiles) {
  strata::ExternalMemory gpu({.name = "vram", .budget = 2000 << 20});
  gpu.Add(1, 1500 << 20);
  float fill = 0;
  strata::detail::VisitPanelRows([&](const strata::detail::PanelRow& row) {
    if (row.name == gpu.Name() && !row.fragmentation) fill = row.fill.value_or(0.0F);
  });
  EXPECT_EQ(fill, 0.75F);
  strata::ForEachAllocator([](strata::AllocatorRef each) { EXPECT_NE(each.Name(), "vram"); });
  const char* path = strata::kDebug ? "external_debug.ini" : "external_fast.ini";
  ASSERT_TRUE(strata::WriteBudgets(path, 0));
  std::stringstream text;
  text << std::ifstream(path).rdbuf();
  EXPECT_NE(text.str().find("\nvram = 1500 MiB"), std::string::npos) << text.str();
  strata::Config config;
  ASSERT_TRUE(config.LoadBudgets(path));
  EXPECT_LT(config.total_budget, 1500U << 20);
  gpu.Remove(1);
}

}  // namespace
