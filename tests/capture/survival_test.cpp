// Linux: a capture in a process that is killed, forks, fills its disk or has little stack.
#if defined(__linux__)
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <random>
#include <thread>

#include "capture/captured.hpp"
#include "stress/process.hpp"

namespace strata_test {
namespace {

using namespace strata;

using Survival = Captured;

pid_t InChild(const std::function<int()>& work) {
  const pid_t child = fork();
  if (child == 0) _exit(work());
  return child;
}

int StatusOf(pid_t child) {
  int status = -1;
  waitpid(child, &status, 0);
  return status;
}

void Churn(int blocks) {
  for (int i = 0; i != blocks; ++i) Free(Alloc(100));
}

TEST_F(Survival, AfterAKillItHoldsEveryCallThatHadReturned) {
  auto& returned = *static_cast<std::atomic<std::uint64_t>*>(
      mmap(nullptr, 8, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
  std::mt19937 random(7);
  for (int round = 0; round != 20; ++round) {
    returned = 0;
    const pid_t child = InChild([&] {
      if (!Start()) return 1;
      for (; returned < 10'000'000; ++returned) Free(Alloc(100));
      return 0;
    });
    for (const std::uint64_t wanted = 1 + random() % 30'000; returned < wanted;) {
      ASSERT_EQ(waitpid(child, nullptr, WNOHANG), 0);
    }
    kill(child, SIGKILL);
    ASSERT_EQ(StatusOf(child), SIGKILL);
    const auto run = Open();
    ASSERT_EQ(run->error, "");
    EXPECT_FALSE(run->figures.complete);
    EXPECT_LE(run->Profile().whole.total_bytes / 100 - returned, 1U) << returned;
  }
  munmap(&returned, 8);
}

// A limit on the size of files also raises SIGXFSZ, which would end the game.
TEST_F(Survival, AFullDiskStopsOnlyTheCapture) {
  for (const rlim_t room : {rlim_t{5000}, rlim_t{300'000}}) {
    const pid_t child = InChild([&] {
      const rlimit limit{room, room};
      if (setrlimit(RLIMIT_FSIZE, &limit) != 0 || !Start()) return 1;
      Churn(100'000);
      return StopCapture() ? 2 : 0;
    });
    ASSERT_EQ(StatusOf(child), 0);
    const auto run = Open();
    ASSERT_EQ(run->error, "");
    EXPECT_LT(room - run->bytes.size(), 100U);
    EXPECT_GT(run->Profile().whole.total_blocks, static_cast<double>(room) / 20);
  }
}

TEST_F(Survival, TheChildOfAForkLeavesItAlone) {
  ASSERT_TRUE(Start());
  Churn(10);
  ASSERT_EQ(StatusOf(InChild([] {
              Churn(50'000);
              return StopCapture() && StartProfile() ? 0 : 1;
            })),
            0);
  Churn(10);
  ASSERT_TRUE(Succeeds(StopCapture()));
  EXPECT_EQ(Open()->Profile().whole.total_bytes, 2000U);
}

TEST_F(Survival, TwoGamesThatStartOnOnePathBothLive) {
  const auto play = [this] {
    for (int round = 0; round != 30; ++round) {
      static_cast<void>(Start());
      Churn(round % 2 == 0 ? 10 : 2000);
      static_cast<void>(StopCapture());
    }
    return 0;
  };
  for (const pid_t game : {InChild(play), InChild(play)}) EXPECT_EQ(StatusOf(game), 0);
}

TEST_F(Survival, AFileThatTakesItsDescriptorStaysWhole) {
  const std::string own = Write("own", "the game's");
  const pid_t child = InChild([&] {
    if (!Start()) return 1;
    const int file = open(own.c_str(), O_RDWR);
    for (int other = 3; other != 1024; ++other) dup2(file, other);
    Churn(100'000);
    return StopCapture() ? 2 : 0;
  });
  EXPECT_EQ(StatusOf(child), 0);
  EXPECT_EQ(Read("own"), "the game's");
  EXPECT_EQ(Open()->error, "");
}

// The most stack that a fresh thread's blocks take, by the bytes of a pattern that are gone.
std::size_t DepthOfChurning() {
  constexpr std::size_t kBytes = 256 * kKiB;
  auto* stack =
      static_cast<char*>(mmap(nullptr, kBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  std::memset(stack, 'S', kBytes);
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstack(&attributes, stack, kBytes);
  pthread_t thread{};
  pthread_create(
      &thread, &attributes,
      [](void* /*data*/) -> void* {
        Churn(40'000);
        Free(Realloc(Alloc(100), 100'000));
        return nullptr;
      },
      nullptr);
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
  const std::size_t depth = kBytes - std::string_view(stack, kBytes).find_first_not_of('S');
  munmap(stack, kBytes);
  return depth;
}

TEST_F(Survival, RecordingTakesLittleStack) {
#if !defined(__x86_64__) || !defined(__GLIBC__) || defined(STRATA_TEST_SANITIZED) || \
    !defined(STRATA_TEST_OPTIMISED_LIBRARY)
  GTEST_SKIP() << "the bound is for optimised code with Strata's own unwinder";
#endif
  static_cast<void>(DepthOfChurning());  // The loader binds each call as it is first made.
  const std::size_t without = DepthOfChurning();
  ASSERT_TRUE(Start());
  EXPECT_LE(DepthOfChurning(), without + 4 * kKiB) << without;
}

}  // namespace
}  // namespace strata_test
#endif
