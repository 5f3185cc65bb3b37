// Linux: which idle pages go back to the OS, when, and how much one call does for that.
#include <sys/mman.h>

#include "pages/page_return.hpp"
#include "stress/crew.hpp"
#include "stress/os_requests.hpp"
#include "stress/process.hpp"
#include "support/steps.hpp"

namespace strata_test {
namespace {

using strata::detail::IdleBytes;

// A sanitizer and the debug variant's tables take faults of their own.
constexpr bool kCountsFaults = !kSanitized && !strata::kDebug;

void* Filled(strata::AllocatorRef allocator, std::size_t size) {
  return std::memset(allocator.Alloc(size), 1, size);
}

// Leaves `bytes` of idle pages, each between two that are in use.
void LeaveHoles(strata::Heap& stays, std::size_t bytes) {
  strata::Heap goes;
  for (std::size_t done = 0; done < bytes; done += 1900) {
    Filled(stays, 1900);
    Filled(goes, 1900);
  }
  goes.Reset();
}

// The most that any one of some calls asks of the OS.
class Worst {
 public:
  Worst() {
    strata::SetQuarantineSize(0);
    WatchRequests([this](Call call, void* /*at*/, std::size_t bytes) {
      ++all_calls;
      all_discarded += call == Call::kDiscard ? bytes : 0;
      return true;
    });
  }
  ~Worst() { WatchRequests(nullptr); }

  void Of(const std::function<void()>& call) {
    const std::size_t calls_before = all_calls;
    const std::size_t discarded_before = all_discarded;
    steps = std::max(steps, StepsOf(call));
    calls = std::max(calls, all_calls - calls_before);
    discarded = std::max(discarded, all_discarded - discarded_before);
  }

  void ExpectBounded() const {
    EXPECT_LE(calls, 24U);
    EXPECT_LE(discarded, 4 * kMiB);
    EXPECT_LE(steps, kFewSteps);
  }

  std::size_t all_calls = 0;
  std::size_t all_discarded = 0;
  std::size_t calls = 0;
  std::size_t discarded = 0;
  std::size_t steps = 0;
};

TEST_IN_CHILD(Idle, ColdPagesGoAndThoseOfEveryFrameStay) {
  Worst worst;
  strata::Heap heap;
  LeaveHoles(heap, 16 * kMiB);
  const auto play = [&](int frames) {
    for (int frame = 0; frame != frames; ++frame) {
      Filled(strata::Frame(), 2 * kMiB);
      worst.Of(strata::EndFrame);
    }
  };
  play(2);
  const std::size_t faults = PageFaults();
  play(2 * kFramesToCool);
  if (kCountsFaults) {
    EXPECT_LE(PageFaults(), faults + 16);  // Code that runs for the first time.
  }
  EXPECT_LE(ResidentBytes(), heap.GetStats().committed + 4 * kMiB);
  worst.ExpectBounded();
  const std::size_t calls = worst.all_calls;
  play(kFramesToCool);
  EXPECT_EQ(worst.all_calls, calls);
  heap.Reset();
}

TEST_IN_CHILD(Idle, TheLongestIdleGoFirst) {
  strata::SetQuarantineSize(0);
  void* blocks[3];
  for (void*& block : blocks) block = Filled(strata::Resident(), 8 * kMiB);
  for (const int index : {1, 2, 0}) {
    strata::Free(blocks[index]);
    for (int frame = 0; frame != 50; ++frame) strata::EndFrame();
  }
  std::size_t in_middle = 0;
  std::size_t others = 0;
  WatchRequests([&](Call call, void* at, std::size_t bytes) {
    const bool middle = strata::detail::Address(at) + 64 - strata::detail::Address(blocks[1]) < 8 * kMiB + 64;
    if (call == Call::kDiscard) (middle ? in_middle : others) += bytes;
    return true;
  });
  for (int frame = 0; frame != kFramesToCool && in_middle < 6 * kMiB; ++frame) strata::EndFrame();
  EXPECT_GE(in_middle, 6 * kMiB);
  EXPECT_LE(others, 64 * kKiB);
}

void ExpectSpikeToStayWarm(int period, int warm_up_spikes) {
  Worst worst;
  std::vector<void*> blocks(8 * kKiB);
  const auto play = [&](int spikes) {
    for (int frame = 0; frame != spikes * period; ++frame) {
      const std::span<void*> made = std::span(blocks).first(frame % period == 0 ? blocks.size() : 16);
      for (void*& block : made) block = Filled(strata::Resident(), kKiB);
      for (void* block : made) strata::Free(block);
      strata::EndFrame();
    }
  };
  play(warm_up_spikes);
  const std::size_t faults = PageFaults();
  const std::size_t discarded = worst.all_discarded;
  play(5);
  if (kCountsFaults) {
    EXPECT_LE(PageFaults(), faults + 16);
  }
  EXPECT_LE(worst.all_discarded, discarded + (strata::kDebug ? kMiB : 0));
}

TEST_IN_CHILD(Idle, ASpikeEverySecondKeepsItsPages) { ExpectSpikeToStayWarm(60, 1); }

TEST_IN_CHILD(Idle, ASpikeEveryTwoSecondsKeepsItsPages) { ExpectSpikeToStayWarm(120, 1); }

TEST_IN_CHILD(Idle, SoDoesOneEveryTwoSecondsAt144FramesASecond) { ExpectSpikeToStayWarm(288, 2); }

TEST_IN_CHILD(Idle, AnAllocReturnsNoMoreThanItTakes) {
  Worst worst;
  strata::Heap heap;
  LeaveHoles(heap, 24 * kMiB);
  for (int texture = 0; texture != 64; ++texture) {
    strata::EndFrame();  // Without frames, a request would also do their housekeeping.
    worst.Of([&] { static_cast<void>(heap.Alloc(kMiB)); });
  }
  EXPECT_GT(worst.all_discarded, 20 * kMiB);
  EXPECT_GE(worst.discarded, kMiB);
  EXPECT_LE(worst.discarded, kMiB + 64 * kKiB);
  heap.Reset();
}

TEST_IN_CHILD(Idle, AHugeBlockCostsTheSameAmongAnyNumberOfHoles) {
  Worst worst;
  for (const std::size_t holes : {300U, 3000U}) {
    for (const std::size_t size : {16 * kKiB, 40 * kKiB}) {
      strata::Heap heap;
      std::vector<void*> blocks(2 * holes);
      Dice dice(1);
      for (void*& block : blocks) block = heap.Alloc(size + dice.Below(4000));
      for (std::size_t i = 0; i < blocks.size(); i += 2) heap.Free(blocks[i]);
      for (int i = 0; i != 20; ++i) worst.Of([&] { static_cast<void>(heap.Alloc(256 * kKiB)); });
      heap.Reset();
      strata::Trim();
    }
  }
  EXPECT_LE(worst.discarded, 4 * kMiB);
  EXPECT_LE(worst.steps, kFewSteps);
}

// 10,000 calls are a second of light work, in which 100 MiB must go.
TEST_IN_CHILD(Idle, WithoutFramesAnyCallsReturnColdPages) {
  Worst worst;
  for (const std::size_t size : {std::size_t{48}, 5 * kKiB, 256 * kKiB}) {
    strata::Free(strata::Alloc(size));
    strata::Free(strata::Alloc(128 * kMiB));
    SkipSeconds(4);
    const std::size_t before = worst.all_discarded;
    for (int i = 0; i != 5000; ++i) worst.Of([size] { strata::Free(strata::Alloc(size)); });
    EXPECT_GE(worst.all_discarded - before, 100 * kMiB) << size;
  }
  worst.ExpectBounded();
}

TEST_IN_CHILD(Idle, ANewPeakIsNotPaidForTwice) {
  strata::SetQuarantineSize(0);
  for (const std::size_t size : {66 * kMiB, 60 * kMiB}) {
    strata::Heap heap;
    std::vector<void*> halves(2);
    for (void*& half : halves) {
      half = Filled(heap, 32 * kMiB);
      Filled(heap, kMiB);
    }
    for (void* half : halves) heap.Free(half);
    Filled(heap, size);
    EXPECT_LE(ResidentBytes(), 70 * kMiB) << size;
    heap.Reset();
    strata::Trim();
  }
}

TEST_IN_CHILD_IF(!strata::kDebug, "it copies", Idle, NorIsOneThatAGrowingBlockMakes) {
  for (const bool in_place : {true, false}) {
    strata::Heap heap;
    std::vector<void*> parts(4);
    for (void*& part : parts) {
      part = Filled(heap, 8 * kMiB);
      Filled(heap, 256 * kKiB);
    }
    void* block = Filled(heap, 16 * kMiB);
    if (!in_place) Filled(heap, 256 * kKiB);
    for (void* part : parts) heap.Free(part);
    std::memset(heap.Realloc(block, 50 * kMiB), 1, 50 * kMiB);
    EXPECT_LE(ResidentBytes(), 56 * kMiB) << in_place;
    heap.Reset();
    strata::Trim();
  }
}

// The holes do not fit the block, and the block's pages do not stay free for the holes' blocks.
TEST_IN_CHILD(Idle, AGameThatNeedsMoreThanItsPeakEveryFrameSoonStopsPaying) {
  Worst worst;
  strata::Heap heap;
  std::vector<void*> small(16);
  for (void*& block : small) {
    block = heap.Alloc(512 * kKiB);
    static_cast<void>(heap.Alloc(256 * kKiB));
  }
  const auto play = [&] {
    for (int frame = 0; frame != 5; ++frame, strata::EndFrame()) {
      for (void* block : small) heap.Free(block);
      heap.Free(heap.Alloc(8 * kMiB));
      for (void*& block : small) block = heap.Alloc(512 * kKiB);
    }
    return worst.all_discarded;
  };
  const std::size_t at_first = play();
  EXPECT_GE(at_first, 6 * kMiB);
  EXPECT_EQ(play(), at_first);
  heap.Reset();
}

TEST_IN_CHILD_IF(!kSanitized, "sanitizers ignore mlock", Idle, ALockedBlockDelaysNoOtherPages) {
  strata::SetQuarantineSize(0);
  void* locked = Filled(strata::Resident(), 512 * kKiB);
  Filled(strata::Resident(), 256 * kKiB);
  ASSERT_EQ(mlock(locked, 32 * kKiB), 0);
  strata::Free(locked);
  for (int frame = 0; frame != 20 * kFramesToCool; ++frame) strata::EndFrame();
  EXPECT_GE(IdleBytes(), 32 * kKiB);
  strata::Free(Filled(strata::Resident(), 32 * kMiB));
  for (int frame = 0; frame != kFramesToCool; ++frame) strata::EndFrame();
  EXPECT_LE(IdleBytes(), kMiB);
  ASSERT_EQ(munlock(locked, 32 * kKiB), 0);
  for (int frame = 0; frame != 32 * kFramesToCool; ++frame) strata::EndFrame();
  EXPECT_EQ(IdleBytes(), 0U);
}

TEST_IN_CHILD(Idle, TrimDeletesTheCachesOfThreadsThatExited) {
  strata::SetQuarantineSize(0);
  std::vector<strata::Heap> heaps(100);
  for (const bool freed_by_others : {false, true}) {
    std::vector<std::vector<void*>> blocks(16);
    Crew(blocks.size()).Run([&](std::size_t thread) {
      for (strata::Heap& heap : heaps) blocks[thread].push_back(heap.Alloc(thread % 2 == 0 ? 100 : 5000));
      while (!freed_by_others && !blocks[thread].empty()) {
        strata::Free(blocks[thread].back());
        blocks[thread].pop_back();
      }
    });
    for (const std::vector<void*>& made : blocks)
      for (void* block : made) strata::Free(block);
    EXPECT_GE(ResidentBytes(), 8 * kMiB);
    strata::Trim();
    EXPECT_LE(ResidentBytes(), 2 * kMiB) << freed_by_others;
  }
}

[[nodiscard]] std::size_t CallsOfAGame(bool os_agrees) {
  strata::Trim();
  strata::Initialize({});
  std::size_t calls = 0;
  WatchRequests([&](Call call, void* /*at*/, std::size_t /*bytes*/) {
    calls += call != Call::kOther ? 1 : 0;
    return os_agrees || (call != Call::kDiscard && call != Call::kAskHuge);
  });
  strata::Heap heap;
  LeaveHoles(heap, 4 * kMiB);
  for (int texture = 0; texture != 64; ++texture) static_cast<void>(heap.Alloc(kMiB));
  for (int frame = 0; frame != 10 * kFramesToCool; ++frame) EXPECT_LE(StepsOf(strata::EndFrame), kFewSteps);
  heap.Reset();
  WatchRequests(nullptr);
  return calls;
}

TEST_IN_CHILD(Idle, AnOsThatRefusesCostsNoMoreThanOneThatAgrees) {
  strata::SetQuarantineSize(0);
  const std::size_t refused = CallsOfAGame(false);
  EXPECT_GE(IdleBytes(), 64 * kMiB);
  EXPECT_LE(refused, CallsOfAGame(true) * 9 / 8);
  strata::Trim();
  EXPECT_EQ(IdleBytes(), 0U);
}

}  // namespace
}  // namespace strata_test
