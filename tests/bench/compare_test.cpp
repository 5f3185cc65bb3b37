#include <sys/wait.h>

#include <random>

#include "shell.hpp"
#include "tool/callgrind.hpp"
#include "tool/results.hpp"
#include "tool/worker.hpp"

namespace strata::bench {
namespace {

using Compare = ShellTest;

// Blocks are allocated, grown and freed by whichever thread comes next.
std::string ThreadedTrace(unsigned threads) {
  std::minstd_rand random(3);
  std::vector<bool> live(50);
  std::string text;
  for (int i = 0; i < 2000; ++i) {
    const std::size_t slot = random() % live.size();
    const char op = !live[slot] ? 'a' : random() % 3 == 0 ? 'r' : 'f';
    text += "t " + std::to_string(random() % threads) + '\n' + op + ' ' + std::to_string(slot);
    if (op != 'f') text += ' ' + std::to_string(random() % 3000);
    text += op == 'a' && random() % 9 == 0 ? " 256\n" : "\n";
    live[slot] = op != 'f';
  }
  return text;
}

double FirstMean(const std::string& json) {
  const std::string key = "\"geomean\": ";
  return std::stod(json.substr(json.find(key) + key.size()));
}

TEST_F(Compare, EveryInstalledAllocatorAnswersOnTheDefaultMetrics) {
  Write("game.trace", ThreadedTrace(3));
  const Outcome run = Run(R"("$BENCH" --rounds 1 --passes=2 --json out.json --svg out.svg game.trace)");
  ASSERT_EQ(run.status, 0) << run.output << run.errors;
  for (const Metric metric : {kTime, kFootprint, kTail, kThreads}) {
    EXPECT_TRUE(Holds(run.output, std::string(kMetrics[metric].title)));
  }
  EXPECT_TRUE(Holds(run.output, "glibc: malloc from libc.so"));
  EXPECT_TRUE(Holds(run.output, "strata: strata::Alloc, fast variant"));
  EXPECT_TRUE(Holds(run.output, "strata-debug: strata::Alloc, debug variant"));
  EXPECT_TRUE(Holds(run.output, "strata-bucket: BucketAllocator"));
  EXPECT_TRUE(Holds(run.errors, "game: 2000 events on 3 threads"));
  EXPECT_TRUE(Holds(Read("out.json"), "\"version\": 1"));
  EXPECT_TRUE(Holds(Read("out.svg"), ">glibc</text>"));
}

TEST_F(Compare, ReplaysMoreThreadsThanItStarts) {
  Write("crowd", ThreadedTrace(500));
  const Outcome run = Run(R"("$BENCH" -a glibc -m threads --rounds 1 --passes 2 crowd)");
  EXPECT_EQ(run.status, 0) << run.output << run.errors;
  EXPECT_TRUE(Holds(run.output, "real threads"));
}

TEST_F(Compare, FootprintCatchesAPeakThatLastsOneEvent) {
  // glibc maps this block alone and unmaps it at once.
  Write("spike", "a 0 3000000\nf 0\na 0 8\n");
  ASSERT_EQ(Run(R"("$BENCH" -a glibc -m footprint --json out.json spike)").status, 0);
  const std::string json = Read("out.json");
  if (!Holds(json, "\"footprint_is_exact\": true")) GTEST_SKIP() << "this system refuses ptrace";
  EXPECT_GE(FirstMean(json), 1.0);
  EXPECT_LE(FirstMean(json), 1.0 + 4.0 * getpagesize() / 3e6);
}

#ifdef STRATA_JEMALLOC
TEST_F(Compare, RefusesARowThatAnotherMallocAnswered) {
  Write("small", "a 0 8\n");
  // The worker is run directly, since a sanitized strata-bench cannot take a preloaded malloc.
  const File image = MakeImage(ReadTrace(Path("small")), 1);
  const std::string worker =
      std::filesystem::path(STRATA_BENCH_PROGRAM).replace_filename("strata-replay-glibc");
  const std::string preload = "LD_PRELOAD=" STRATA_JEMALLOC;
  try {
    const WorkerResult result =
        RunWorkerProcess({"/usr/bin/env", preload, worker, "glibc", "time", "1"}, image);
    ADD_FAILURE() << result.proof;
  } catch (const std::runtime_error& error) {
    EXPECT_TRUE(Holds(error.what(), "malloc is served by libjemalloc"));
  }
}
#endif

TEST_F(Compare, ReportsAnAllocatorThatFailsAndGoesOn) {
  Write("huge", "a 0 1000000000000\n");
  if (Holds(Run("cat /proc/sys/vm/overcommit_memory").output, "1")) GTEST_SKIP() << "any size is granted";
  const Outcome run = Run(R"("$BENCH" -a glibc,loop -m time huge)");
  EXPECT_EQ(WEXITSTATUS(run.status), 1);
  EXPECT_TRUE(Holds(run.output, "glibc: FAILED on huge: out of memory"));
  EXPECT_TRUE(Holds(run.output, "loop: no allocator"));
}

TEST_F(Compare, AgainstDividesEachAllocatorByItsTwinInTheOtherBuild) {
  Write("good", "a 0 8\n");
  // Each stand-in for a worker answers with a fixed time.
  const Outcome run = Run(R"(mkdir -p other/bench && cp "$BENCH" . &&
      worker() { printf '#!/bin/sh\necho %s from %s\n' $2 $1 >$1 && chmod +x $1; } &&
      worker other/bench/strata-replay-strata 10 && worker strata-replay-strata 10.5 &&
      worker other/bench/strata-replay-strata-debug 200 && worker strata-replay-strata-debug 100 &&
      ./strata-bench compare --against other -a strata,strata-debug -m time --json out.json good)");
  ASSERT_EQ(run.status, 0) << run.output << run.errors;
  EXPECT_TRUE(Holds(run.output,
                    "strata@other         10.00    10.00    1.000\n"
                    "strata               10.50    10.50    1.050\n"
                    "strata-debug@other  200.00   200.00    1.000\n"
                    "strata-debug        100.00   100.00    0.500\n"));
  EXPECT_TRUE(Holds(run.output, "strata@other: from other/bench/strata-replay-strata\n"));
  EXPECT_TRUE(Holds(Read("out.json"), "/other/bench\","));
}

TEST_F(Compare, AgainstFailsAndGivesNoRatioIfTheOtherBuildLacksAWorker) {
  Write("good", "a 0 8\n");
  const Outcome run =
      Run(R"(cp "${BENCH%/*}/strata-replay-glibc" . && "$BENCH" --against . --quick -m time good)");
  EXPECT_EQ(WEXITSTATUS(run.status), 1);
  EXPECT_TRUE(Holds(run.output, "strata@other: missing. Build the target strata-bench."));
  EXPECT_TRUE(Holds(run.output, " -\n"));
}

TEST_F(Compare, CountsOnlyTheCallsOfOnePass) {
  if (kValgrind.empty()) GTEST_SKIP() << "Valgrind is not installed";
  std::string pairs;
  for (int i = 0; i < 5000; ++i) pairs += "a 0 64\nf 0\n";
  Write("pairs", pairs + "a 0 64\n");
  const auto count = [&](const std::string& options) {
    const Outcome run = Run(R"("$BENCH" --json out.json pairs )" + options);
    EXPECT_EQ(run.status, 0) << run.output << run.errors;
    return FirstMean(Read("out.json"));
  };
  // Every event is one call of malloc or free, and the empty loop makes no call.
  EXPECT_DOUBLE_EQ(count("-a glibc -m slow-paths"), 1000);
  EXPECT_DOUBLE_EQ(count("-a loop -m slow-paths"), 0);
  const double instructions = count("-a loop -m instructions");
  EXPECT_GT(instructions, 5);
  EXPECT_LT(instructions, 50);
}

TEST_F(Compare, ExplainsMistakes) {
  Write("good", "a 0 8\n");
  Write("bad", "a 0 8\nf 1\n");
  Write("huge", "a 0 1000000000000\n");
  const std::pair<std::string, const char*> cases[] = {
      {"--fast good", "unknown option --fast"},
      {"-a glibc,dlmalloc good", "'dlmalloc' is not one of strata,"},
      {"-m speed good", "'speed' is not one of time,"},
      {"--rounds 0 good", "--rounds takes a whole number"},
      {"--against absent good", "--against finds no workers in absent"},
      {"good --json", "--json needs a value"},
      {"-m time --svg out.svg good", "--svg needs the metrics time and footprint"},
      {"-m threads good", "nothing to measure"},
      {"--json absent/out.json good", "cannot write absent/out.json"},
      {"--json ./good good", "is also a trace to read"},
      {"good bad", "bad:2: slot 1 holds no block"},
      {"check bad", "bad:2: slot 1 holds no block"},
      {"huge", "more than is free"},
      {"absent", "absent: cannot be read"}};
  for (const auto& [arguments, message] : cases) {
    const Outcome run = Run("\"$BENCH\" " + arguments);
    EXPECT_NE(run.status, 0) << arguments;
    EXPECT_TRUE(Holds(run.errors, message));
  }
  EXPECT_EQ(Read("good"), "a 0 8\n");
}

TEST_F(Compare, NamesAMissingPeer) {
  Write("good", "a 0 8\n");
  const Outcome run =
      Run(R"(cp "$BENCH" "${BENCH%/*}/strata-replay-glibc" . && ./strata-bench --quick -m time good)");
  EXPECT_EQ(run.status, 0) << run.errors;
  EXPECT_TRUE(Holds(run.output, "jemalloc: missing. Install libjemalloc-dev"));
}

TEST_F(Compare, SummarisesByGeometricMeanAndKeepsNamesAsText) {
  Results results;
  results.traces = {{"\"é\\\n\xFF", "p", 1, 1, 1, 0}, {"two", "q", 1, 1, 1, 0}};
  results.rows = {{"first", "", "", {{{2.0, 8.0}}}}, {"second", "", "", {{{4.0, 25.0}}}}};
  EXPECT_TRUE(Holds(FormatTable(results), "25.00    10.00    2.500\n"));
  EXPECT_TRUE(Holds(FormatJson(results), R"("name": "\u0022é\u005c\u000a\ufffd")"));
  EXPECT_DOUBLE_EQ(FirstMean(FormatJson(results)), 4.0);
}

}  // namespace
}  // namespace strata::bench
