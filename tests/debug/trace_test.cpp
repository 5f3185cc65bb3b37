#include <cstdio>
#include <fstream>
#include <random>
#include <sstream>
#include <thread>

#include "debug/said.hpp"
#include "trace/parser.hpp"

#if defined(__linux__)
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#endif

namespace strata_test {
namespace {

using namespace strata;

class Trace : public testing::Test {
 protected:
  void TearDown() override { std::remove(path_.c_str()); }

  [[nodiscard]] std::string Text() const {
    std::ostringstream text;
    text << std::ifstream(path_, std::ios::binary).rdbuf();
    return text.str();
  }

  std::string Record(const std::function<void()>& calls) {
    EXPECT_EQ(StartTrace(path_).error, "");
    calls();
    EXPECT_EQ(StopTrace().error, "");
    return Text();
  }

  const std::string path_ =
      testing::TempDir() + "strata " + std::to_string(std::random_device()()) + ".trace";
};

constexpr char kHeading[] = "# Strata trace, version 1\n";

TEST_F(Trace, HoldsTheCallsOfGeneralAllocatorsOnly) {
  OnEverySubject([this](Specimen& s) {
    const std::string text = Record([&s] {
      void* p = s.ref.Alloc(10);
      void* q = s.ref.Alloc(0);
      if (s.Traits().general) p = s.ref.Realloc(p, 20);
      s.ref.Free(q);
      s.ref.Free(p);
    });
    EXPECT_EQ(text, kHeading + std::string(s.Traits().general ? "a 0 10\na 1 0\nr 0 20\nf 1\nf 0\n" : ""));
  });
}

TEST_F(Trace, HasAlignmentsThreadsResizesLevelEndsAndOlderBlocks) {
  void* older = Alloc(1);
  void* grown = Alloc(1);
  const std::string text = Record([&] {
    Free(older);
    BeginLevel("forest");
    void* large = Realloc(Alloc(200'000), 199'000);
    std::thread([large] { Free(large); }).join();
    static_cast<void>(Alloc(5, 256));
    EndLevel();
    grown = Realloc(grown, 3);
  });
  EXPECT_EQ(text, kHeading + std::string("a 0 200000\nr 0 199000\nt 1\nf 0\nt 0\na 0 5 256\nf 0\na 0 3\n"));
  Free(grown);
}

TEST_F(Trace, OfBusyThreadsIsReadByStrataBench) {
  constexpr unsigned kThreads = 3;
  constexpr std::size_t kCalls = 5000;
  const std::string text = Record([] {
    std::vector<std::thread> threads;
    for (unsigned seed = 0; seed != kThreads; ++seed) {
      threads.emplace_back([seed] {
        std::minstd_rand random(seed + 1);
        void* blocks[50] = {};
        for (std::size_t i = 0; i != kCalls; ++i) {
          void*& p = blocks[random() % 50];
          p = random() % 2 == 0 ? Realloc(p, random() % 3000) : (Free(p), Alloc(random() % 300));
        }
        for (void* p : blocks) Free(p);
      });
    }
    for (std::thread& thread : threads) thread.join();
  });
  bench::Parser parser(path_);
  parser.Feed(text);
  const bench::Trace trace = parser.Finish(false);
  EXPECT_EQ(trace.threads, kThreads);
  EXPECT_EQ(trace.cut_line, 0U);
  std::size_t counts[4] = {};
  for (const bench::Event event : trace.events) ++counts[static_cast<std::size_t>(event.GetOp())];
  EXPECT_EQ(counts[0], counts[1]);
  EXPECT_EQ(counts[0] + counts[2], kThreads * kCalls);
  EXPECT_GT(counts[2], kCalls);
}

TEST_F(Trace, SaysWhyItCannotStartOrStop) {
  EXPECT_TRUE(Says(StopTrace().error, {"no trace is running"}));
  EXPECT_TRUE(Says(StartTrace(path_ + "/missing/x").error, {"cannot start the trace", "missing/x"}));
  EXPECT_FALSE(StartTrace(path_ + std::string(1, '\0') + "x"));
  const std::string text = Record([this] {
    Free(Alloc(4));
    EXPECT_TRUE(Says(StartTrace(path_).error, {"one is running"}));
  });
  EXPECT_EQ(text, kHeading + std::string("a 0 4\nf 0\n"));
}

#if defined(__linux__)
TEST_F(Trace, AFailedWriteIsReportedAndTheProgramRunsOn) {
  rlimit old{};
  ASSERT_EQ(getrlimit(RLIMIT_FSIZE, &old), 0);
  const rlimit small{100, old.rlim_max};
  ASSERT_TRUE(StartTrace(path_));
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &small);
  errno = 0;
  for (int i = 0; i != 1000; ++i) Free(Alloc(4));
  const int error = errno;
  setrlimit(RLIMIT_FSIZE, &old);
  std::signal(SIGXFSZ, handler);
  EXPECT_EQ(error, 0);
  EXPECT_TRUE(Says(StopTrace().error, {"cannot finish the trace", "too large"}));
  EXPECT_EQ(Text().size(), 100U);
}

TEST_F(Trace, AnOlderTraceStaysWholeIfANewOneCannotStart) {
  const std::string older = Record([] { Free(Alloc(4)); });
  rlimit old{};
  ASSERT_EQ(getrlimit(RLIMIT_FSIZE, &old), 0);
  const rlimit none{0, old.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &none);
  const strata::FileResult result = StartTrace(path_);
  setrlimit(RLIMIT_FSIZE, &old);
  std::signal(SIGXFSZ, handler);
  EXPECT_TRUE(Says(result.error, {"cannot start the trace", "limit on a file's size"}));
  EXPECT_EQ(Text(), older);
}

TEST_F(Trace, GoesToADeviceToo) {
  EXPECT_TRUE(StartTrace("/dev/null"));
  EXPECT_TRUE(StopTrace());
}

TEST_F(Trace, TheChildOfAForkWritesNothing) {
  const std::string text = Record([] {
    Free(Alloc(4));
    const pid_t child = fork();
    if (child == 0) {
      for (int i = 0; i != 1000; ++i) Free(Alloc(5));
      _exit(StopTrace() ? 0 : 1);
    }
    int status = -1;
    waitpid(child, &status, 0);
    EXPECT_EQ(status, 0);
  });
  EXPECT_EQ(text, kHeading + std::string("a 0 4\nf 0\n"));
}
#endif

}  // namespace
}  // namespace strata_test
