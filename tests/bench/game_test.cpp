#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <vector>

#include "game/call_timer.hpp"
#include "shell.hpp"
#include "subjects/subject.hpp"

namespace strata::bench {
namespace {

using Game = ShellTest;

// The text of each member of that name, in order.
std::vector<std::string> Members(const std::string& json, const std::string& name) {
  const std::string key = '"' + name + "\": ";
  std::vector<std::string> values;
  for (std::size_t at = json.find(key); at != std::string::npos; at = json.find(key, at)) {
    at += key.size();
    values.push_back(json.substr(at, json.find_first_of(",}", at) - at));
  }
  return values;
}

TEST_F(Game, StrataAndMallocPlayTheSameGame) {
  const Outcome run = Run(R"("$BENCH" game --quick -a strata,glibc -m frames,calls,loads --sizes 8 --runs 1 )"
                          "--json out.json --svg out.svg");
  ASSERT_EQ(run.status, 0) << run.output << run.errors;
  EXPECT_TRUE(Holds(run.output, "strata: strata::Alloc, fast variant, with Level"));
  EXPECT_TRUE(Holds(run.output, "glibc: malloc from libc.so"));
  EXPECT_TRUE(Holds(Read("out.svg"), ">glibc</text>"));

  const std::string json = Read("out.json");
  for (const char* name : {"checksum", "live_bytes"}) {
    const std::vector<std::string> values = Members(json, name);
    ASSERT_EQ(values.size(), 2U);
    EXPECT_EQ(values[0], values[1]) << name;
  }
  EXPECT_NEAR(std::stod(Members(json, "live_bytes")[0]), 9 << 20, 2 << 20);  // The level and the crew's.
  EXPECT_EQ(Members(json, "worst_call_us").size(), 2U);
  EXPECT_EQ(Members(json, "next_load_ms").size(), 2U);
  EXPECT_EQ(Members(json, "prefaulted_load_ms").size(), 1U);
  EXPECT_GE(std::stod(Members(json, "footprint").at(1)), 1);  // Every live byte was written.
}

TEST_F(Game, CountsTheAllocatorsSystemCallsAndNotItsOwn) {
  const std::string command = R"( "$BENCH" game --quick -a glibc -m system-calls --sizes 8 --json out.json)";
  // The first glibc never gives memory back. The second maps each large block, such as a worker's, alone.
  ASSERT_EQ(
      Run("MALLOC_TOP_PAD_=33554432 MALLOC_MMAP_MAX_=0 MALLOC_TRIM_THRESHOLD_=1073741824" + command).status,
      0);
  const std::vector<std::string> thrifty = Members(Read("out.json"), "system_calls_per_frame");
  if (thrifty.empty()) GTEST_SKIP() << "this system refuses ptrace";
  EXPECT_LT(std::stod(thrifty[0]), 1);  // Each frame wakes the audio thread, which wakes the main thread.
  ASSERT_EQ(Run("MALLOC_TOP_PAD_=0 MALLOC_MMAP_THRESHOLD_=4096" + command).status, 0);
  EXPECT_GT(std::stod(Members(Read("out.json"), "system_calls_per_frame").at(0)), 1);
}

TEST_F(Game, ACallsLeastTimeCountsAndAFaultIsKeptApart) {
  void* const page = mmap(nullptr, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  ASSERT_NE(page, MAP_FAILED);
  std::array<std::uint32_t, 1> least{};
  const auto run = [&](useconds_t pause) {
    game::CallTimer timer(game::Role::kAudio, least);
    timer.Start();
    Touch(page);
    usleep(pause);
    timer.Stop(game::CallKind::kFree, 24);
    return timer;
  };
  const game::CallTimer first = run(1);
  EXPECT_EQ(first.WorstFaulting().size, 24U);
  EXPECT_EQ(first.Worst().nanoseconds, 0U);
  madvise(page, 1, MADV_DONTNEED);
  EXPECT_LE(run(10'000).WorstFaulting().nanoseconds, first.WorstFaulting().nanoseconds);
  munmap(page, 1);
}

TEST_F(Game, NamesAMistakeOnTheCommandLine) {
  for (const auto& [options, message] : std::vector<std::pair<std::string, std::string>>{
           {"--sizes 1", "MiB from 8 up"},
           {"--sizes 8,big", "not 'big'"},
           {"-a loop", "'loop' is not one of strata,glibc"},
           {"--runs 0", "from 1 up"},
           {"--sizes 8 -m calls --svg out.svg", "needs the metric frames"},
           {"forest", "not 'forest'"}}) {
    const Outcome run = Run(R"("$BENCH" game )" + options);
    EXPECT_EQ(WEXITSTATUS(run.status), 2) << options;
    EXPECT_TRUE(Holds(run.errors, message));
  }
  EXPECT_TRUE(Holds(Run(R"("$BENCH" game --sizes 2000000000)").errors, "more than is free"));
}

}  // namespace
}  // namespace strata::bench
