// The arithmetic of strata-bench, on made-up times. Nothing here reads a clock.
#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <set>
#include <stdexcept>
#include <tuple>
#include <vector>

#include "replay/pieces.hpp"
#include "tool/callgrind.hpp"
#include "tool/turns.hpp"

namespace strata::bench {
namespace {

TEST(Method, PiecesCoverEveryEventOnce) {
  for (const std::uint64_t events :
       {std::uint64_t{1}, kPieceEvents, kPieceEvents + 1, 3 * kPieceEvents - 1}) {
    std::vector<std::uint64_t> least(PieceCount(events));
    PieceTimes times(events, least);
    std::uint64_t next = 0;
    times.AddPass([&](std::uint64_t first, std::uint64_t end) {
      EXPECT_EQ(first, next);
      EXPECT_GT(end, first);
      EXPECT_LE(end - first, kPieceEvents);
      next = end;
      return end - first;
    });
    EXPECT_EQ(next, events);
    EXPECT_EQ(times.Sum(), events);
  }
}

TEST(Method, PiecesGiveTheQuietTimeThoughEveryPassIsDisturbed) {
  constexpr std::uint64_t kEvents = 100 * kPieceEvents + 7;
  std::minstd_rand random(1);
  std::vector<std::uint64_t> least(PieceCount(kEvents));
  PieceTimes times(kEvents, least);
  for (int pass = 0; pass < 12; ++pass) {
    int stalls = 0;
    times.AddPass([&](std::uint64_t first, std::uint64_t end) {
      const bool stalled = random() % 4 == 0;
      stalls += stalled ? 1 : 0;
      return 8 * (end - first) + (stalled ? 1'000'000 : 0);
    });
    ASSERT_GT(stalls, 0);
  }
  EXPECT_EQ(times.Sum(), 8 * kEvents);
}

TEST(Method, RatiosWithinTurnsSeeThreePercentThroughDrift) {
  std::minstd_rand random(2);
  std::vector<double> base(9);
  std::vector<double> own(base.size());
  for (std::size_t turn = 0; turn < base.size(); ++turn) {
    base[turn] = 10 + static_cast<double>(random() % 500) / 100;
    own[turn] = 1.03 * base[turn];
  }
  // In these turns the machine's speed changed between the two processes.
  own[1] *= 0.5;
  own[4] *= 2;
  own[6] *= 1.5;
  EXPECT_DOUBLE_EQ(FigureBeside(base, base), *std::min_element(base.begin(), base.end()));
  EXPECT_NEAR(FigureBeside(own, base) / FigureBeside(base, base), 1.03, 1e-9);
}

TEST(Method, SwappingTheRowsInvertsTheRatioOfAnEvenNumberOfTurns) {
  const std::vector<double> one{1, 1};
  const std::vector<double> other{2, 8};
  EXPECT_DOUBLE_EQ(FigureBeside(other, one) / FigureBeside(one, one), 4);
  EXPECT_DOUBLE_EQ(FigureBeside(one, other) / FigureBeside(other, other), 0.25);
}

TEST(Method, ARowKeepsItsOwnFigureBesideABaseOfZero) {
  EXPECT_DOUBLE_EQ(FigureBeside(std::vector{5.0}, std::vector{0.0}), 5);
}

TEST(Method, ATurnRunsEachRowOfAGroupOnceInAnOrderThatVaries) {
  Results results;
  results.rounds = 10;
  results.traces.resize(2);
  results.rows.resize(5);
  results.rows[3].group = results.rows[4].group = 1;
  std::mt19937 random(3);
  const std::vector<WorkerRun> runs = ShuffledTurns(results, random);
  ASSERT_EQ(runs.size(), 10 * kMetricCount * 2 * 5);
  std::set<std::vector<std::size_t>> orders;
  for (std::size_t first = 0; first < runs.size(); first += 5) {
    std::vector<std::size_t> order;
    for (const WorkerRun& run : std::span(runs).subspan(first, 5)) {
      EXPECT_TRUE(run.round == runs[first].round && run.metric == runs[first].metric &&
                  run.trace == runs[first].trace);
      order.push_back(run.row);
    }
    EXPECT_EQ(std::set(order.begin(), order.begin() + 3), (std::set<std::size_t>{0, 1, 2}));
    EXPECT_EQ(std::set(order.begin() + 3, order.end()), (std::set<std::size_t>{3, 4}));
    orders.insert(order);
  }
  EXPECT_EQ(orders.size(), 6U * 2U);
}

TEST(Method, SlowPathsAreTheCallsThatLeaveTheBenchmarksCode) {
  const Counts counts = ParseProfile(
      "events: Ir\nsummary: 900\n"
      "fn=_ZN6strata5bench4PlayEv\n0 500\n"
      "cfn=_ZN6strata6RefillEv\ncalls=7 0\n0 300\n"
      "cfn=_ZNK6strata5bench8PlayRareEv\ncalls=40 0\n0 100\n"
      "fn=_ZNK6strata5bench8PlayRareEv\n0 80\ncfn=malloc\ncalls=2 0\n0 20\n"
      "fn=_ZN6strata6RefillEv\n0 200\ncfn=mmap\ncalls=5 0\n0 100\n"
      "totals: 900\n");
  EXPECT_EQ(counts.instructions, 900U);
  EXPECT_EQ(counts.slow_paths, 9U);
  EXPECT_THROW(std::ignore = ParseProfile("fn=0x0000000000001234\n0 900\ntotals: 900\n"), std::runtime_error);
}

}  // namespace
}  // namespace strata::bench
