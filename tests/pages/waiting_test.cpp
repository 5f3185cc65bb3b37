// Linux: a thread that stands still inside the library holds up no other. A wait here ends in the child's
// alarm.
#include "core/threads.hpp"
#include "pages/page_lock.hpp"
#include "pages/page_return.hpp"
#include "pages/region.hpp"
#include "stress/crew.hpp"
#include "stress/os_requests.hpp"
#include "stress/process.hpp"

namespace strata_test {
namespace {

// Runs `work` on another thread, and `meanwhile` on this one each time that thread is about to make a system
// call.
void DuringEachSystemCall(const std::function<void()>& work, const std::function<void()>& meanwhile) {
  std::atomic<bool> stopped = false;
  std::atomic<bool> done = false;
  const std::thread::id self = std::this_thread::get_id();
  WatchRequests([&](Call call, void* /*at*/, std::size_t /*bytes*/) {
    // Huge pages are forbidden right after a mapping is made, and whoever lost the race for it waits for
    // both.
    if (std::this_thread::get_id() == self || call == Call::kForbidHuge) return true;
    for (stopped = true; stopped;) std::this_thread::yield();
    return true;
  });
  std::thread worker([&] {
    work();
    done = true;
  });
  int stops = 0;
  for (; !done; std::this_thread::yield()) {
    if (!stopped) continue;
    meanwhile();
    ++stops;
    stopped = false;
  }
  worker.join();
  WatchRequests(nullptr);
  EXPECT_GT(stops, 0);
}

TEST_IN_CHILD_IF(!strata::kDebug, "its tables grow under their locks", Waiting,
                 NoLockThatOthersNeedIsHeldAcrossASystemCall) {
  strata::Heap heap;
  strata::FrameAllocator frame;
  heap.Free(heap.Alloc(1));
  const auto use_everything = [&] {
    strata::Level level({.name = "a level whose name is too long to be kept inside it"});
    for (const std::size_t size : {100U, 5000U, 300000U}) {
      heap.Free(heap.Alloc(size));
      level.Free(level.Alloc(size));
    }
    static_cast<void>(frame.Alloc(40000));
    static_cast<void>(heap.GetStats());
    strata::EndFrame();
  };
  const auto grow_and_shrink = [&] {
    for (int i = 0; i != 12; ++i) static_cast<void>(frame.Alloc(kMiB));
    for (int i = 0; i != 200; ++i) static_cast<void>(heap.Alloc(100000));
    std::vector<strata::Heap> many(1000);
    for (strata::Heap& each : many) each.Free(each.Alloc(1));
    void* buffer = heap.Alloc(40 * kMiB);
    static_cast<void>(heap.Alloc(kMiB));
    heap.Free(heap.Realloc(buffer, 50 * kMiB));
    strata::detail::ReturnAllIdlePages();
    strata::Prefault(16 * kMiB);
  };
  DuringEachSystemCall(grow_and_shrink, use_everything);
  heap.Reset();
}

// Each system call of the worker's finds that the other thread has just grown the region, or mapped the same
// gap.
TEST_IN_CHILD_IF(!strata::kDebug, "its tables grow under their locks", Waiting,
                 ThreadsThatRaceToMapShareOneRegion) {
  strata::Heap heap;
  heap.Free(heap.Alloc(1));
  Dice dice(1);
  std::vector<Stamped> blocks;
  const auto grow = [&heap] {
    for (int round = 0; round != 3; ++round) {
      heap.Free(std::memset(heap.Alloc(9 * kMiB), 1, 9 * kMiB));
      strata::detail::ReturnAllIdlePages();
    }
  };
  DuringEachSystemCall(grow, [&] {
    if (blocks.size() < 40) blocks.emplace_back(heap.Alloc(kMiB), kMiB, dice);
  });
  EXPECT_EQ(strata::detail::Regions().size(), 1U);
  ReleaseAll(blocks);
  ExpectEmpty(heap);
}

// Runs frames while another thread, which has used `heap`, stands still inside `hold`.
void PlayWhile(const std::function<void(strata::Heap&, const std::function<void()>&)>& hold) {
  strata::SetQuarantineSize(0);
  strata::Heap heap;
  std::vector<void*> blocks(kFramesToCool);
  std::atomic<bool> holding = false;
  std::atomic<bool> played = false;
  strata::Free(strata::Alloc(4 * kMiB));
  static_cast<void>(strata::Frame().Alloc(100));
  Crew worker(1);
  std::thread driver([&] {
    worker.Run([&](std::size_t) {
      for (void*& block : blocks) block = heap.Alloc(1000);
      hold(heap, [&] {
        holding = true;
        WaitFor(played);
      });
    });
  });
  WaitFor(holding);
  for (int frame = 0; frame != kFramesToCool; ++frame) strata::EndFrame();
  played = true;
  driver.join();
  for (void* block : blocks) heap.Free(block);
  ExpectEmpty(heap);
}

TEST_IN_CHILD_IF(!strata::kDebug, "it retires a frame's pages", Waiting,
                 EndFrameWaitsForNoLockOfAThreadThatLostItsCore) {
  using namespace strata::detail;
  const auto cache_of = [](strata::Heap& heap) -> HeapCache& {
    return *static_cast<HeapCache*>(Access::EngineOf(heap).Cached(ThisThread()));
  };
  PlayWhile([](strata::Heap& /*heap*/, const auto& wait) {
    const PageLock lock;
    wait();
  });
  for (int which = 0; which != 4; ++which) {
    PlayWhile([&](strata::Heap& heap, const auto& wait) {
      Mutex* locks[] = {&g_system_lock, &g_caches_lock, &cache_of(heap).lock, &cache_of(heap).list->lock};
      const Hold hold(*locks[which]);
      wait();
    });
  }
}

TEST_IN_CHILD(Waiting, NeitherEndFrameNorAFreeWaitsForAThreadInsideTheHeap) {
  strata::SetQuarantineSize(0);
  for (const bool shared : {false, true}) {
    strata::Heap heap;
    std::vector<void*> blocks(2 * kFramesToCool);
    std::atomic<int> stage = 0;
    const auto reach = [&stage](int wanted) {
      while (stage < wanted) std::this_thread::yield();
    };
    std::thread worker([&] {
      for (void*& block : blocks) block = heap.Alloc(&block < &blocks[100] ? 5000 : 1000);
      using namespace strata::detail;
      auto& cache = *static_cast<HeapCache*>(Access::EngineOf(heap).Cached(ThisThread()));
      if (shared) cache.Share();
      {
        const Busy busy(ThisThread());
        const HeapCache::OwnerLock hold(cache);
        stage = 1;
        reach(2);
      }
      reach(3);
    });
    reach(1);
    for (void* block : blocks) {
      heap.Free(block);
      strata::EndFrame();
    }
    EXPECT_EQ(heap.GetStats().blocks, 0U);
    EXPECT_EQ(heap.GetStats().used, 0U);
    stage = 2;
    // What waits in the inbox is taken in although the worker never comes back.
    for (int frame = 0; frame != 100 * kFramesToCool && heap.GetStats().committed != 0; ++frame) {
      strata::EndFrame();
      std::this_thread::yield();
    }
    EXPECT_EQ(heap.GetStats().committed, 0U);
    stage = 3;
    worker.join();
  }
}

TEST_IN_CHILD(Waiting, WorkersThatWakeEveryFewFramesCostNoSystemCall) {
  strata::SetQuarantineSize(0);
  Crew crew(4);
  std::vector<void*> blocks[4];
  const auto play = [&](int frames) {
    for (int frame = 0; frame != frames; ++frame) {
      if (frame % 50 == 0) {
        crew.Run([&](std::size_t thread) {
          blocks[thread].resize(500);
          for (void*& block : blocks[thread])
            block = strata::Alloc(&block == blocks[thread].data() ? 5000 : 200);
        });
        for (const std::vector<void*>& made : blocks)
          for (void* p : made) strata::Free(p);
      }
      strata::EndFrame();
    }
  };
  play(2 * kFramesToCool);
  std::atomic<int> fences = 0;
  WatchRequests([&](Call call, void* /*at*/, std::size_t /*bytes*/) {
    fences += call == Call::kFence ? 1 : 0;
    return true;
  });
  play(2 * kFramesToCool);
  EXPECT_EQ(fences, 0);
}

TEST_IN_CHILD(Waiting, WithoutAFenceASleepingThreadsPagesStillGoBack) {
  strata::SetQuarantineSize(0);
  WatchRequests([](Call call, void* /*at*/, std::size_t /*bytes*/) { return call != Call::kFence; });
  strata::Heap heap;
  Crew loader(1);
  std::vector<void*> blocks(20000);
  loader.Run([&](std::size_t) {
    for (void*& block : blocks) block = heap.Alloc(400);
  });
  for (void* block : blocks) heap.Free(block);
  EXPECT_LE(heap.GetStats().committed, 16 * kKiB);
}

// More caches come due in each frame than housekeeping can visit.
TEST_IN_CHILD_IF(!strata::kDebug && !kSanitized, "it takes millions of calls", Waiting,
                 BusyCachesDoNotStarveThatOfASleepingLoader) {
  std::vector<strata::Heap> heaps(20'000);
  const auto play = [&heaps](int frames) {
    for (int frame = 0; frame != frames; ++frame, strata::EndFrame()) {
      if (frame % 32 != 0) continue;
      for (strata::Heap& heap : heaps) heap.Free(heap.Alloc(16));
    }
  };
  play(3 * kFramesToCool);
  strata::Heap loaded;
  Crew loader(1);
  loader.Run([&loaded](std::size_t /*thread*/) { loaded.Free(loaded.Alloc(16)); });
  ASSERT_NE(loaded.GetStats().committed, 0U);
  // On a slow machine the busy caches are parked between their uses, and then queue up before the loader's.
  for (int round = 0; round != 10 && loaded.GetStats().committed != 0; ++round) play(kFramesToCool);
  EXPECT_EQ(loaded.GetStats().committed, 0U);
}

}  // namespace
}  // namespace strata_test
