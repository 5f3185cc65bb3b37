// Linux: thread exit, fork, an address-space limit, and memory going back to the kernel. Each test runs in
// a child, so that it meets a library that has not been used yet.
#include "stress/process.hpp"

#include <malloc.h>
#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>

#include "stress/crew.hpp"
#include "support/errors.hpp"

namespace strata_test {
namespace {

constinit Market* g_market = nullptr;
constinit pthread_key_t g_key{};
constinit std::atomic<int> g_late_calls = 0;

void TradeLate() {
  Dice dice(static_cast<std::uint64_t>(++g_late_calls));
  TradeBlocks(*g_market, dice, 20);
}

struct TradesWhenDestroyed {
  ~TradesWhenDestroyed() { TradeLate(); }
};

// Counts down through the rounds of key destructors. TSan ends its own record of a thread in the fourth.
void TradeInEachRound(void* rounds_left) {
  TradeLate();
  pthread_setspecific(g_key, strata::detail::Pointer(strata::detail::Address(rounds_left) - 1));
}

TEST_IN_CHILD(Process, ThreadExitDestructorsAllocateAndFree) {
  strata::SetQuarantineSize(0);
  Market market;
  g_market = &market;
  strata::Free(strata::Alloc(1));  // So that Strata's key is older, and its destructor runs first.
  ASSERT_EQ(pthread_key_create(&g_key, TradeInEachRound), 0);
  std::size_t first_peak = 0;
  for (int round = 0; round != 20; ++round) {
    Crew(8).Run([](std::size_t) {
      thread_local TradesWhenDestroyed trader;
      pthread_setspecific(g_key, strata::detail::Pointer(2));
    });
    market.Close(Release);
    EXPECT_EQ(strata::Resident().GetStats().blocks, 0U);
    if (round == 3) first_peak = strata::TotalStats().peak;
  }
  EXPECT_EQ(g_late_calls, 20 * 8 * 3);
  EXPECT_LE(strata::TotalStats().peak, 2 * first_peak);
  ExpectEmpty(strata::Resident());
}

TEST_IN_CHILD(Process, TenThousandShortLivedThreadsLevelOff) {
  strata::SetQuarantineSize(0);
  std::array<Stamped, 64> survivors;
  const auto run = [&](std::size_t threads) {
    for (std::size_t thread = 0; thread != threads; ++thread) {
      std::thread([&] {
        Dice dice(thread);
        const std::size_t size = 1 + dice.Below(3000);
        Release(std::exchange(survivors[thread % survivors.size()], {strata::Alloc(size), size, dice}));
        static_cast<void>(strata::Frame().Alloc(size));
      }).join();
      if (thread % 100 == 0) strata::Frame().Reset();
    }
    if (strata::kDebug) strata::Trim();  // Its history of ended frames takes longer to fill.
    return ResidentBytes();
  };
  const std::size_t early = run(1000);
  // Which pages the survivors happen to touch counts for more where pages are large.
  const std::size_t slack = std::max(256 * kKiB, 16 * static_cast<std::size_t>(sysconf(_SC_PAGESIZE)));
  EXPECT_LE(run(kSanitized ? 1000 : 9000), early + slack);
  for (const Stamped& block : survivors) Release(block);
  ExpectEmpty(strata::Resident());
}

TEST_IN_CHILD(Process, AHundredLevelsLeaveResidentMemoryWhereItBegan) {
  Dice dice(1);
  const auto play = [&](std::size_t blocks) {
    strata::Level& level = strata::BeginLevel("round");
    std::vector<Stamped> held = AllocMixed(blocks, dice);
    for (std::size_t i = 0; i < blocks; i += 3) Release(held[i]);
    std::memset(level.Stack().Alloc(blocks * 200), 1, blocks * 200);
    EXPECT_GT(ResidentBytes(), blocks * 400);
    strata::EndLevel();
    strata::Trim();
    return ResidentBytes();
  };
  const std::size_t began = play(2000);
  EXPECT_LE(began, 256 * kKiB);
  const std::size_t slack =
      std::max((strata::kDebug ? 128 : 64) * kKiB, 8 * static_cast<std::size_t>(sysconf(_SC_PAGESIZE)));
  for (int round = 0; round != 100; ++round) ASSERT_LE(play(500 + dice.Below(3000)), began + slack);
}

// Not malloc, which a sanitizer may have left locked.
void AllocateEverywhere(strata::AllocatorRef heap, strata::AllocatorRef locked) {
  Dice dice(1);
  strata::BeginLevel("child");
  for (strata::AllocatorRef allocator : {strata::Current(), heap, locked}) {
    for (int i = 0; i != 100; ++i) {
      const std::size_t size = dice.Size();
      Release({allocator.Alloc(size), size, dice});
    }
    EXPECT_TRUE(allocator.Validate());
  }
  EXPECT_TRUE(strata::Frame().Owns(strata::Frame().Alloc(100)));
  strata::EndLevel();
  strata::Trim();
}

TEST_IN_CHILD(Process, ForkWhileOthersAllocate) {
  auto heap = std::make_unique<strata::Heap>();
  strata::Locked<strata::VariableHeap> locked;
  Market market;
  const auto trader = [&market](strata::AllocatorRef allocator) {
    return [&market, allocator, dice = Dice(1)]() mutable {
      const strata::Scope scope(allocator);
      TradeBlocks(market, dice, 50);
    };
  };
  {
    const Meddler traders[] = {Meddler(trader(*heap)), Meddler(trader(*heap)), Meddler(trader(locked))};
    const Meddler frames([] { static_cast<void>(strata::Frame().TryAlloc(8)); });
    const Meddler trim(strata::Trim);
    const Meddler count(CheckStatistics);
    for (int i = 0; i != 30; ++i) {
      ASSERT_TRUE(PassesInChild([&] {
        AllocateEverywhere(*heap, locked);
        heap->Reset();
        heap.reset();  // An error if the scopes of the threads that are gone still counted.
      }));
    }
  }
  market.Close(Release);
  ExpectEmpty(*heap);
  ExpectEmpty(locked);
}

constinit std::atomic<bool> g_forking = false;

// Fork handlers run newest first, so this one runs once Strata's has taken its locks.
void LetAnotherThreadRun() {
  g_forking = true;
  std::this_thread::sleep_for(std::chrono::milliseconds(50));
}

TEST_IN_CHILD(Process, ForkWhileAnotherThreadMakesABuiltInAllocator) {
  ASSERT_EQ(pthread_atfork(LetAnotherThreadRun, nullptr, nullptr), 0);
  strata::Free(strata::Alloc(1));
  std::thread first_user([] {
    WaitFor(g_forking);
    static_cast<void>(strata::Frame());
  });
  EXPECT_TRUE(PassesInChild([] { EXPECT_TRUE(strata::Frame().Owns(strata::Frame().Alloc(8))); }));
  first_user.join();
}

// Compaction runs this under the arena's lock.
struct MakesAnAllocatorWhenMoved {
  MakesAnAllocatorWhenMoved() = default;
  MakesAnAllocatorWhenMoved(MakesAnAllocatorWhenMoved&& /*other*/) noexcept {
    LetAnotherThreadRun();
    const strata::StackAllocator scratch;
  }
};

TEST_IN_CHILD(Process, ForkWhileAMoveConstructorNeedsTheListOfAllocators) {
  strata::Locked<strata::HandleArena> arena;
  const auto hole = arena.Alloc(1000);
  const auto object = arena.New<MakesAnAllocatorWhenMoved>();
  arena.Free(hole);
  arena.Trim();
  std::atomic<bool> forked = false;
  std::thread compactor([&] {
    arena.Compact();
    WaitFor(forked);  // In the child, TSan would call a finished thread leaked.
  });
  WaitFor(g_forking);
  EXPECT_TRUE(PassesInChild([&] { EXPECT_TRUE(arena.Validate()); }));
  forked = true;
  compactor.join();
  arena.Delete(object);
}

TEST(Process, ThirtyTwoThreadsUnderAGibibyteOfAddressSpace) {
  if (kSanitized) GTEST_SKIP() << "a sanitizer needs more address space than that";
  if (!CanLimitAddressSpace()) GTEST_SKIP() << "QEMU ignores the limit";
  EXPECT_TRUE(PassesInChild([] {
#if defined(__GLIBC__)
    mallopt(M_ARENA_MAX, 1);  // Or glibc reserves 64 MiB for each thread.
#endif
    LimitAddressSpace(1024 * kMiB);
    Crew crew(32);
    Market market;
    const Job trade = [&](std::size_t thread) {
      Dice dice(thread);
      TradeBlocks(market, dice, 300);
    };
    crew.Run(trade);
    std::vector<std::vector<Stamped>> hoards(32);
    for (std::vector<Stamped>& hoard : hoards) hoard.reserve(1024);
    crew.Run([&](std::size_t thread) {
      Dice dice(thread);
      while (void* p = strata::TryAlloc(kMiB)) hoards[thread].emplace_back(p, kMiB, dice);
    });
    EXPECT_GT(strata::TotalStats().committed, 512 * kMiB);
    const std::optional<Caught> error = ErrorOf([] { return strata::Alloc(64 * kMiB); });
    ASSERT_TRUE(error.has_value());
    EXPECT_TRUE(error->Says("The operating system refused")) << error->message;
    for (std::vector<Stamped>& hoard : hoards) ReleaseAll(hoard);
    crew.Run(trade);
    market.Close(Release);
    ExpectEmpty(strata::Resident());
  }));
}

TEST_IN_CHILD(Process, TheChildOfAForkDuringStartProfileCanProfile) {
  const Meddler profiler([] {
    static_cast<void>(strata::StartProfile());
    strata::StopProfile();
  });
  for (int i = 0; i != 50; ++i) {
    ASSERT_TRUE(PassesInChild([] {
      strata::StopProfile();
      EXPECT_TRUE(strata::StartProfile());
    }));
  }
}

}  // namespace
}  // namespace strata_test
