// Linux: huge pages, zeroed blocks, and huge blocks that grow.
#include <pthread.h>

#include <fstream>
#include <sstream>

#include "platform/os.hpp"
#include "stress/crew.hpp"
#include "stress/os_requests.hpp"
#include "stress/process.hpp"
#include "support/errors.hpp"

namespace strata_test {
namespace {

using strata::HugePages;
using strata::detail::Address;

// Whether the kernel may back `p` by a huge page, if the system's own setting is `madvise`.
[[nodiscard]] bool MayBeHuge(const void* p) {
  std::ifstream maps("/proc/self/smaps");
  bool inside = false;
  for (std::string line; std::getline(maps, line);) {
    if (line.starts_with("VmFlags:") && inside) return line.find(" hg") != std::string::npos;
    std::istringstream range(line);
    std::uintptr_t begin = 0;
    std::uintptr_t end = 0;
    if (char dash = 0; range >> std::hex >> begin >> dash >> end && dash == '-')
      inside = Address(p) - begin < end - begin;
  }
  ADD_FAILURE() << "no mapping holds " << p;
  return false;
}

[[nodiscard]] bool KernelHasHugePages() {
  return std::ifstream("/sys/kernel/mm/transparent_hugepage/enabled").good() &&
         strata::detail::os::HasHugePages(2 * kMiB);
}

// Returns the last block.
void* Load(strata::Heap& heap, std::size_t bytes) {
  void* p = nullptr;
  for (std::size_t done = 0; done < bytes; done += 1900) p = heap.Alloc(1900);
  return p;
}

TEST_IN_CHILD(Loading, HugePagesFollowThePolicyAndChangeNoFigure) {
  strata::SetQuarantineSize(0);
  std::vector<std::size_t> peaks;
  for (const HugePages policy : {HugePages::kAuto, HugePages::kNever, HugePages::kAlways, HugePages::kAuto}) {
    strata::Initialize({.huge_pages = policy});
    strata::Heap heap;
    EXPECT_EQ(MayBeHuge(Load(heap, 6 * kMiB)), policy == HugePages::kAlways && KernelHasHugePages());
    void* last = nullptr;
    for (int texture = 0; texture != 50; ++texture) last = std::memset(heap.Alloc(kMiB), 1, kMiB);
    EXPECT_EQ(MayBeHuge(last), policy != HugePages::kNever && KernelHasHugePages());
    peaks.push_back(heap.GetStats().peak);
    heap.Reset();
    strata::Trim();
  }
  EXPECT_EQ(peaks, std::vector(peaks.size(), peaks[0]));
}

// The loader leaves each block for later, so nothing but Strata has touched the rest of its last huge page.
TEST_IN_CHILD_IF(KernelHasHugePages() && !kSanitized && !strata::kDebug,
                 "needs huge pages, and no other writes", Loading,
                 OneThreadsLoadingCostsNoOtherAHugePageFault) {
  AllowHugePages();
  strata::Level level({.name = "level"});
  Crew audio(1);
  std::size_t huge_blocks = 0;
  std::size_t worst = 0;
  const auto callback = [&](std::size_t /*thread*/) {
    const std::size_t before = MeasureProcess().resident;
    for (int voice = 0; voice != 4; ++voice) std::memset(strata::Alloc(8 * kKiB), 1, 8 * kKiB);
    worst = std::max(worst, strata::detail::Excess(MeasureProcess().resident, before));
  };
  Dice dice(1);
  for (int step = 0; step != 100; ++step) {
    const std::size_t size = 300 * kKiB + dice.Below(3 * kMiB);
    void* never_written = step % 20 == 19 ? level.Alloc(5 * kMiB) : nullptr;
    level.Free(never_written);
    void* block = level.Alloc(size);
    audio.Run(callback);
    if (MayBeHuge(std::memset(block, 1, size))) ++huge_blocks;
  }
  EXPECT_LT(worst, kMiB);
  EXPECT_GE(huge_blocks, 30U);
  level.Reset();
}

TEST_IN_CHILD(Loading, TheCallersBlockNeverGetsHugePages) {
  std::vector<std::byte> memory(8 * kMiB);
  const std::size_t before = MemoryRequests();
  strata::Initialize({.memory = memory, .huge_pages = HugePages::kAlways});
  strata::Free(strata::Alloc(6 * kMiB));
  strata::Trim();
  EXPECT_EQ(MemoryRequests(), before);
}

// The kernel fills the gaps among pages in use wherever it may make a huge page.
TEST_IN_CHILD(Loading, WhatWentBackCannotBecomeAHugePageAgain) {
  strata::SetQuarantineSize(0);
  for (const bool by_trim : {false, true}) {
    strata::Initialize({.huge_pages = HugePages::kAlways});
    strata::Heap heap;
    std::vector<void*> blocks(16);
    for (void*& block : blocks) block = heap.Alloc(512 * kKiB);

    EXPECT_EQ(MayBeHuge(blocks[8]), KernelHasHugePages());
    for (std::size_t i = 1; i < blocks.size(); i += 2) heap.Free(blocks[i]);
    if (by_trim) strata::Trim();
    for (int frame = 0; !by_trim && frame != kFramesToCool; ++frame) strata::EndFrame();
    EXPECT_FALSE(MayBeHuge(blocks[8]));
    heap.Reset();
    strata::Trim();
  }
}

TEST_IN_CHILD(Loading, ZeroedBlocksLeaveFreshPagesAlone) {
  strata::Heap heap;
  strata::VariableHeap variable;
  strata::FreeListAllocator list;
  strata::BucketAllocator buckets;
  strata::StackAllocator stack;
  for (strata::AllocatorRef allocator :
       std::initializer_list<strata::AllocatorRef>{heap, variable, list, buckets, stack, strata::Frame()}) {
    const std::size_t before = ResidentBytes();
    static_cast<void>(allocator.AllocZeroed(32 * kMiB));
    EXPECT_LE(ResidentBytes(), before + 128 * kKiB) << allocator.Name();
    for (int i = 0; i != 40; ++i) static_cast<void>(allocator.AllocZeroed(200 * kKiB));
    EXPECT_LE(ResidentBytes(), before + kMiB + 128 * kKiB) << allocator.Name();
  }
}

TEST_IN_CHILD(Loading, ZeroedBlocksAreZeroWhateverTheirPagesWentThrough) {
  strata::SetQuarantineSize(0);
  strata::Heap heap;
  strata::VariableHeap reserved({.reserve = 4 * kMiB});
  Dice dice(1);
  WatchRequests([&](Call call, void* /*at*/, std::size_t /*bytes*/) {
    return call != Call::kDiscard || dice.Below(4) != 0;
  });
  std::array<std::span<char>, 12> blocks;
  for (int step = 0; step != 400; ++step) {
    std::span<char>& block = blocks[dice.Below(blocks.size())];
    const std::size_t size = 20000 + dice.Below(dice.Below(16) == 0 ? 6 * kMiB : 400 * kKiB);
    if (dice.Below(8) == 0 && !block.empty()) {
      block = {static_cast<char*>(strata::Realloc(block.data(), block.size() + size)), block.size() + size};
    } else {
      strata::Free(block.data());
      block = {static_cast<char*>(step % 3 != 0 ? heap.AllocZeroed(size) : reserved.AllocZeroed(size)), size};
      ASSERT_TRUE(block[0] == 0 && std::memcmp(block.data(), block.data() + 1, size - 1) == 0) << step;
    }
    std::memset(block.data(), 0xEE, block.size());
    if (dice.Below(20) == 0) strata::Trim();
    for (int frame = 0; frame != 20; ++frame) strata::EndFrame();
  }
}

void Stamp(void* p, std::size_t from, std::size_t to, std::size_t seed) {
  for (std::size_t at = from; at < to; at += 4096) static_cast<std::size_t*>(p)[at / sizeof at] = at + seed;
}

[[nodiscard]] bool IsStamped(const void* p, std::size_t size, std::size_t seed) {
  std::size_t at = 0;
  while (at < size && static_cast<const std::size_t*>(p)[at / sizeof at] == at + seed) at += 4096;
  return at >= size;
}

// Returns the page faults inside `Realloc`, which a copy into fresh pages takes and a move does not.
std::size_t GrowInTurns(strata::AllocatorRef allocator) {
  std::array<void*, 3> buffers{};
  std::size_t faults = 0;
  for (std::size_t size = 4 * kMiB, old = 0; size <= 20 * kMiB; old = size, size += 4 * kMiB) {
    for (std::size_t i = 0; i != buffers.size(); ++i) {
      const std::size_t before = PageFaults();
      buffers[i] = allocator.Realloc(buffers[i], size);
      faults += PageFaults() - before;
      EXPECT_TRUE(IsStamped(buffers[i], old, i));
      Stamp(buffers[i], old, size, i);
    }
  }
  EXPECT_TRUE(allocator.Validate());
  for (void* buffer : buffers) allocator.Free(buffer);
  ExpectEmpty(allocator);
  strata::Trim();
  return faults;
}

TEST_IN_CHILD(Loading, HugeBlocksGrowWithoutACopy) {
  strata::SetQuarantineSize(0);
  strata::Heap heap;
  strata::VariableHeap variable;
  strata::Locked<strata::BucketAllocator> buckets;
  for (strata::AllocatorRef allocator :
       std::initializer_list<strata::AllocatorRef>{heap, variable, buckets}) {
    const std::size_t faults = GrowInTurns(allocator);
    // Copying would fault 30,000 times. A block is still copied into pages that are mostly warm, and which
    // those are depends on the clock.
    if (strata::detail::os::CanMove() && !kSanitized) {
      EXPECT_LE(faults, 12000U) << allocator.Name();
    }
  }
  EXPECT_LE(ResidentBytes(), 256 * kKiB);
}

TEST_IN_CHILD(Loading, AMoveThatTheOsRefusesAtAnyPointIsACopy) {
  strata::SetQuarantineSize(0);
  strata::Heap heap;
  for (std::size_t skip = 0; skip != 6; ++skip) {
    bool planned = false;
    WatchRequests([&](Call call, void* /*at*/, std::size_t /*bytes*/) {
      if (call == Call::kMove && !std::exchange(planned, true)) FailRequests(skip, 3);
      return true;
    });
    GrowInTurns(heap);
    StopFailing();
  }
  EXPECT_GT(FailedRequests(), 0U);
}

TEST_IN_CHILD(Loading, AHugeBlockGrowsWithinABudgetThatHasNoRoomForACopy) {
  strata::Heap heap({.budget = 25 * kMiB});
  void* p = heap.Alloc(15 * kMiB);
  void* neighbour = heap.Alloc(kMiB);
  Stamp(p, 0, 15 * kMiB, 7);
  void* grown = heap.TryRealloc(p, 16 * kMiB);
  ASSERT_NE(grown, nullptr);
  EXPECT_TRUE(grown != p && IsStamped(grown, 15 * kMiB, 7));
  EXPECT_LE(heap.GetStats().peak, 17 * kMiB + 64 * kKiB);
  EXPECT_EQ(heap.TryRealloc(grown, 25 * kMiB), nullptr);
  EXPECT_TRUE(IsStamped(grown, 15 * kMiB, 7));
  if (strata::kDebug) {
    EXPECT_EQ(KindOf([&] { heap.Free(p); }), strata::ErrorKind::kDoubleFree);
  }
  heap.Free(grown);
  heap.Free(neighbour);
  ExpectEmpty(heap);
}

TEST_IN_CHILD(Loading, ABufferThatGrowsEveryFrameStopsAskingTheOs) {
  strata::SetQuarantineSize(0);
  const auto play = [] {
    for (int frame = 0; frame != 10; ++frame) {
      void* buffer = strata::Alloc(5 * kMiB);
      void* neighbour = strata::Alloc(kMiB);
      strata::Free(strata::Realloc(buffer, 8 * kMiB));
      strata::Free(neighbour);
      strata::EndFrame();
    }
    return MemoryRequests();
  };
  const std::size_t warm = play();
  EXPECT_EQ(play(), warm);
}

TEST_IN_CHILD(Loading, AThreadWithACancelPendingGrowsAHugeBlock) {
  strata::Heap heap;
  auto* block = static_cast<char*>(std::memset(heap.Alloc(8 * kMiB), 7, 8 * kMiB));
  static_cast<void>(heap.Alloc(kMiB));  // So that the block cannot grow in place.
  std::thread([&] {
    pthread_cancel(pthread_self());
    block = static_cast<char*>(heap.Realloc(block, 32 * kMiB));
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, nullptr);
  }).join();
  EXPECT_GE(heap.UsableSize(block), 32 * kMiB);
  EXPECT_EQ(block[8 * kMiB - 1], 7);
}

}  // namespace
}  // namespace strata_test
