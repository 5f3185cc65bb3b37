// The debug variant must count exactly what the fast one estimates.
#include <cmath>
#include <map>
#include <random>
#include <thread>

#include "profile/profiled.hpp"
#include "strata/strata.h"
#include "support/errors.hpp"

namespace strata_test {
namespace {

using namespace strata;

class Estimates : public Profiled {
 protected:
  static constexpr std::size_t kSampleBytes = 4 * kKiB;

  // Within five standard deviations, which for n samples is 5 over the root of n.
  static testing::AssertionResult IsAbout(const JsonValue& group, const char* figure, std::size_t truth) {
    const double spread = kDebug ? 0 : 5 * std::sqrt(static_cast<double>(truth) * kSampleBytes);
    const auto found = static_cast<double>(group[figure].number);
    if (std::abs(found - static_cast<double>(truth)) <= spread) return testing::AssertionSuccess();
    return testing::AssertionFailure()
           << group["name"].text << ": " << figure << " is " << found << ", not " << truth;
  }
};

TEST_F(Estimates, AreUnbiasedBySizeAndByReuse) {
  ASSERT_TRUE(StartProfile({kSampleBytes}));
  constexpr std::size_t kEach = 2 * kMiB;
  const std::size_t sizes[] = {64, 1024, 4096, 32768, kEach};
  Heap heap;
  for (const std::size_t size : sizes) {
    const ProfileTag tag(std::to_string(size));
    for (std::size_t i = 0; i != kEach / size; ++i) static_cast<void>(heap.Alloc(size));
  }
  {
    // One address, again and again, in step with another site.
    const Scope scope(heap);
    for (std::size_t i = 0; i != kEach / 128; ++i) {
      for (const char* name : {"hot", "hot too"}) {
        const ProfileTag tag(name);
        Free(Alloc(128));
      }
    }
  }
  const JsonValue profile = Profile();
  EXPECT_EQ(profile["sample_bytes"].number, kDebug ? 0 : kSampleBytes);
  for (const std::size_t size : sizes) {
    const JsonValue& tag = profile["tags"].With("name", std::to_string(size));
    for (const char* figure : {"live_bytes", "peak_bytes", "total_bytes"})
      EXPECT_TRUE(IsAbout(tag, figure, kEach));
    EXPECT_NEAR(static_cast<double>(tag["total_blocks"].number * size),
                static_cast<double>(tag["total_bytes"].number), kEach / 50.0);
  }
  for (const char* name : {"hot", "hot too"}) {
    EXPECT_TRUE(IsAbout(profile["tags"].With("name", name), "total_bytes", kEach));
    EXPECT_EQ(profile["tags"].With("name", name)["live_bytes"].number, 0U);
  }
  heap.Reset();
}

TEST_F(Estimates, CoverEveryAllocatorAndEveryWayToEnd) {
  constexpr std::size_t kBlocks = 4000;
  constexpr std::size_t kSize = 256;
  std::vector<std::byte> memory(4 * kMiB);
  Level level({.name = "level"});
  Pool<std::array<char, kSize>> pool({.name = "pool"});
  VariableHeap variable({.name = "variable"});
  Locked<FreeListAllocator> locked({.name = "locked"});
  ASSERT_TRUE(StartProfile({kSampleBytes}));
  BucketAllocator buffered({.name = "buffered", .buffer = memory});
  StackAllocator stack({.name = "stack"});
  HandleArena arena({.name = "handles"});

  std::vector<std::pair<AllocatorRef, void*>> blocks;
  std::vector<Handle<std::byte[]>> handles;
  std::optional<StackAllocator::Marker> half;
  for (std::size_t i = 0; i != kBlocks; ++i) {
    if (i == kBlocks / 2) half = stack.Mark();
    blocks.insert(blocks.end(), {{level, level.Alloc(kSize)},
                                 {pool, pool.New()},
                                 {variable, variable.AllocZeroed(kSize)},
                                 {locked, locked.TryAlloc(kSize)},
                                 {buffered, buffered.Alloc(kSize)}});
    handles.push_back(arena.Alloc(kSize));
    for (AllocatorRef bump : {AllocatorRef(stack), AllocatorRef(Frame()), AllocatorRef(DoubleFrame())})
      static_cast<void>(bump.Alloc(kSize));
    if (i + 1 == kBlocks / 2) DoubleFrame().Swap();
  }
  const auto expect = [this](std::size_t live_blocks, std::size_t in_frame) {
    const JsonValue allocators = Profile()["allocators"];
    for (const char* name :
         {"level", "pool", "variable", "locked", "buffered", "stack", "handles", "double_frame", "frame"}) {
      EXPECT_TRUE(IsAbout(allocators.With("name", name), "live_bytes",
                          (name[0] == 'f' ? in_frame : live_blocks) * kSize));
      EXPECT_TRUE(IsAbout(allocators.With("name", name), "peak_bytes", kBlocks * kSize));
    }
  };
  expect(kBlocks, kBlocks);

  for (auto [allocator, p] : std::span(blocks).first(blocks.size() / 2))
    allocator == level ? Free(p) : allocator.Free(p);
  for (std::size_t i = 0; i < kBlocks; i += 2) arena.Free(handles[i]);
  EXPECT_GT(arena.Compact(), 0U);
  stack.Rewind(*half);
  EndFrame();
  expect(kBlocks / 2, 0);

  for (std::size_t i = 1; i < kBlocks; i += 2) arena.Free(handles[i]);
  for (auto [allocator, p] : std::span(blocks).first(5)) allocator.Reset();
  stack.Reset();
  EndFrame();
  expect(0, 0);
}

TEST_F(Estimates, ThePeakIsTheProgramsAndFollowsRealloc) {
  ASSERT_TRUE(StartProfile({kSampleBytes}));
  Heap heap({.budget = 32 * kMiB});
  const auto tagged = [](const char* name, const auto& work) {
    const ProfileTag tag(name);
    return work();
  };
  heap.Free(tagged("before", [&] { return heap.Alloc(3 * kMiB); }));
  std::vector<void*> blocks(8192);
  for (void*& p : blocks) p = tagged("first", [&] { return heap.Alloc(100); });
  for (void*& p : blocks) p = tagged("resized", [&] { return Realloc(p, 112); });
  for (void*& p : blocks) p = tagged("resized", [&] { return Realloc(p, 1024); });
  for (void* p : std::span(blocks).first(50)) EXPECT_EQ(TryRealloc(p, 64 * kMiB), nullptr);
  for (void* p : std::span(blocks).first(4096)) Free(p);
  static_cast<void>(tagged("after", [&] { return heap.Alloc(kMiB); }));

  const JsonValue tags = Profile()["tags"];
  for (const char* name : {"before", "first", "after"})
    EXPECT_EQ(tags.With("name", name)["peak_bytes"].number, 0U) << name;
  EXPECT_EQ(tags.With("name", "first")["live_bytes"].number, 0U);
  EXPECT_TRUE(IsAbout(tags.With("name", "resized"), "peak_bytes", 8 * kMiB));
  EXPECT_TRUE(IsAbout(tags.With("name", "resized"), "live_bytes", 4 * kMiB));
  EXPECT_TRUE(IsAbout(tags.With("name", "resized"), "total_bytes", 8192 * (112 + 1024)));
  heap.Reset();
}

TEST_F(Estimates, HoldOverManyShortThreadsAndRemoteFrees) {
  ASSERT_TRUE(StartProfile({kSampleBytes}));
  Heap heap;
  std::vector<void*> blocks(400 * 10);
  for (std::size_t thread = 0; thread != 400; ++thread) {
    std::thread([&] {
      const ProfileTag tag("short");
      for (void*& p : std::span(blocks).subspan(10 * thread, 10)) p = heap.Alloc(200);
    }).join();
  }
  EXPECT_TRUE(IsAbout(Profile()["tags"].With("name", "short"), "live_bytes", blocks.size() * 200));
  for (void* p : blocks) Free(p);
  EXPECT_EQ(Profile()["tags"].With("name", "short")["live_bytes"].number, 0U);
}

TEST_F(Estimates, TheInnermostTagCountsAndFollowsItsFiber) {
  ASSERT_TRUE(StartProfile({kSampleBytes}));
  const auto use = [](std::size_t mebibytes) { Free(Alloc(mebibytes * kMiB)); };
  std::string name = "outer";
  std::optional<ProfileTag> outer(std::in_place, name);
  name = "other";
  use(1);
  strata_profile_tag inner;
  strata_begin_profile_tag(&inner, "inner");
  use(2);
  FiberState fiber;
  SwapFiberState(fiber);
  use(3);
  static std::string said;
  const WithHandler handler([](const Error& error) { return said = error.message, ErrorAction::kContinue; });
  fiber = FiberState();
  EXPECT_TRUE(Contains(said, "the ProfileTag \"inner\""));
  std::thread([&] {
    SwapFiberState(fiber);
    outer.reset();
    use(4);
    strata_end_profile_tag(&inner);
    use(5);
    SwapFiberState(fiber);
  }).join();
  const JsonValue tags = Profile()["tags"];
  ASSERT_EQ(tags.items.size(), 2U);
  EXPECT_EQ(tags.With("name", "outer")["total_bytes"].number, kMiB);
  EXPECT_EQ(tags.With("name", "inner")["total_bytes"].number, 6 * kMiB);
}

TEST_F(Estimates, TheTimelinesShowEachFrame) {
  Level early({.name = "early"});
  static_cast<void>(early.Alloc(4 * kMiB));
  ASSERT_TRUE(StartProfile({kSampleBytes}));
  BeginLevel("forest");
  for (int frame = 0; frame != 300; ++frame) {
    static_cast<void>(frame % 100 == 0 ? Alloc(kMiB) : nullptr);
    EndFrame();
  }
  EndLevel();
  const JsonValue report = Report();
  EXPECT_EQ(report["profile"]["frames"].number, 300U);
  ASSERT_EQ(report["profile"]["frames_per_point"].number, 4U);
  const std::vector<JsonValue>& live = report["profile"]["allocators"].With("name", "forest")["live"].items;
  ASSERT_EQ(live.size(), 75U);
  for (std::size_t i = 0; i != live.size(); ++i) EXPECT_EQ(live[i].number, (i / 25 + 1) * kMiB) << i;
  EXPECT_NEAR(static_cast<double>(report["timeline"]["used"].items.back().number), 7.0 * kMiB, 0.2 * kMiB);
  EXPECT_EQ(report["timeline"]["levels"].With("name", "early")["end"].text, "null");
  EXPECT_EQ(report["timeline"]["levels"].With("name", "forest")["end"].number,
            report["timeline"]["frames"].number);
}

// Fails on what would make Tracy drop its connection.
struct StrictObserver {
  static void Allocated(void* user, const char* allocator, const void* block, std::size_t bytes) {
    auto& self = *static_cast<StrictObserver*>(user);
    EXPECT_TRUE(self.live.emplace(std::pair(allocator, block), bytes).second);
    ++self.calls;
  }
  static void Freed(void* user, const char* allocator, const void* block) {
    EXPECT_EQ(static_cast<StrictObserver*>(user)->live.erase({allocator, block}), 1U);
  }

  std::map<std::pair<const char*, const void*>, std::size_t> live;
  std::size_t calls = 0;
};

TEST_F(Estimates, AnObserverSeesEachBlockEndOnceWhileThreadsRaceWithStartsAndStops) {
  StrictObserver seen;
  const ProfileObserver observer{&seen, StrictObserver::Allocated, StrictObserver::Freed};
  SetProfileObserver(observer);
  Heap heap;
  std::array<std::atomic<void*>, 32> market{};
  std::atomic<int> rounds = 0;
  std::atomic<bool> done = false;
  const auto play = [&](unsigned seed) {
    for (std::minstd_rand dice(seed); !done; ++rounds) {
      Level level({.name = "passing"});
      const ProfileTag tag("player");
      for (int i = 0; i != 20; ++i) {
        static_cast<void>(level.Stack().Alloc(dice() % 300));
        void* old = market[dice() % market.size()].exchange(heap.Alloc(dice() % 3000));
        Free(old != nullptr ? Realloc(old, dice() % 3000) : level.Alloc(8));
      }
    }
  };
  std::thread players[] = {std::thread(play, 1), std::thread(play, 2)};
  for (int turn = 0; turn != 20; ++turn) {
    EXPECT_TRUE(StartProfile({512}));
    for (const int until = rounds + 6; rounds < until;) std::this_thread::yield();
    if (turn % 3 == 0) SetProfileObserver(observer);
    EXPECT_TRUE(turn % 10 != 0 || !Profile()["sites"].items.empty());
    StopProfile();
    EXPECT_TRUE(seen.live.empty());
  }
  EXPECT_TRUE(StartProfile({512}));
  done = true;
  for (std::thread& player : players) player.join();
  for (std::atomic<void*>& p : market) Free(p);
  EXPECT_TRUE(seen.live.empty());
  EXPECT_GT(seen.calls, 1000U);
  StopProfile();
}

}  // namespace
}  // namespace strata_test
