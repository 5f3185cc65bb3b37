// Where the fixed-size, sorted, variable and bucket allocators put their blocks.
#include <gtest/gtest.h>

#include <algorithm>
#include <cstring>
#include <list>

#include "model/shadow.hpp"
#include "strata/strata.hpp"
#include "support/errors.hpp"

namespace strata_test {
namespace {

using strata::AllocatorRef;
using strata::ErrorKind;
using strata::Fit;
using strata::detail::Address;

std::vector<void*> FillUp(AllocatorRef allocator, std::size_t size, std::size_t align = 16) {
  std::vector<void*> blocks;
  while (void* p = allocator.TryAlloc(size, align)) blocks.push_back(p);
  return blocks;
}

TEST(FixedHeap, HoldsExactlyItsCountAndSaysSo) {
  strata::FixedHeap heap({.name = "shots"}, 48, 1000);
  const std::vector<void*> blocks = FillUp(heap, 48);
  ASSERT_EQ(blocks.size(), 1000U);
  EXPECT_EQ(Address(blocks[1]) - Address(blocks[0]), strata::kDebug ? 80U : 48U);
  const auto error = ErrorOf([&] { return heap.Alloc(1); });
  EXPECT_TRUE(error && error->kind == ErrorKind::kOutOfMemory && error->Says("All of its 1000 blocks"));
  heap.Reset();
}

TEST(FixedHeap, RefusesWhatDoesNotFitABlock) {
  strata::FixedHeap heap({}, 40, 10);
  heap.Free(heap.Alloc(40));
  EXPECT_FALSE(heap.TryAlloc(41) || heap.TryAlloc(8, 32));
  const auto error = ErrorOf([&] { return heap.Alloc(41); });
  EXPECT_TRUE(error && error->kind == ErrorKind::kInvalidArgument && error->Says("at most 40 bytes"));
  EXPECT_EQ(KindOf([] { const strata::FixedHeap bad({}, 40, 10, 24); }), ErrorKind::kInvalidArgument);
  EXPECT_EQ(KindOf([] { const strata::FixedHeap bad({}, SIZE_MAX, 10); }), ErrorKind::kInvalidArgument);
}

TEST(FixedHeap, BlocksOfACacheLineAreAlignedToOne) {
  strata::FixedHeap heap({}, 128, 10);
  void* p = heap.Alloc(128, 64);
  EXPECT_EQ(Address(p) % 64, 0U);
  heap.Free(p);
}

TEST(FixedHeap, UnderAScopeWhatDoesNotFitGoesToTheEnclosingAllocator) {
  strata::Heap outer;
  strata::FixedHeap middle({}, 200, 10);
  strata::FixedHeap inner({}, 40, 1);
  const strata::Scope scopes[] = {strata::Scope(outer), strata::Scope(middle), strata::Scope(inner)};
  for (int round = 0; round != 2; ++round) {
    void* blocks[] = {strata::Alloc(201), strata::Alloc(8, 256), strata::Alloc(41), strata::Alloc(40)};
    EXPECT_TRUE(outer.Owns(blocks[0]) && outer.Owns(blocks[1]));
    EXPECT_TRUE(middle.Owns(blocks[2]) && inner.Owns(blocks[3]));
    EXPECT_EQ(strata::TryAlloc(40), nullptr) << "a full one does not spill";
    for (void* p : blocks) strata::Free(p);
  }
}

TEST(FixedHeap, ALockedOneRefusesAnInteriorPointer) {
  strata::Locked<strata::FixedHeap> heap({}, 48, 10);
  auto* p = static_cast<std::byte*>(heap.Alloc(48));
  EXPECT_EQ(KindOf([&] { heap.Free(p + 16); }), ErrorKind::kInvalidPointer);
  EXPECT_TRUE(KindOf([&] { heap.Free(p + 48); }));
  heap.Free(p);
  EXPECT_TRUE(KindOf([&] { heap.Free(p); }));
  EXPECT_TRUE(heap.Validate());
}

TEST(Pool, MakesItsTypeWithoutAHeaderAndGrows) {
  using Triple = std::array<std::uint64_t, 3>;
  strata::Pool<Triple> pool;
  std::vector<Triple*> objects;
  for (std::uint64_t i = 0; i != 5000; ++i) objects.push_back(pool.New(Triple{i, i, i}));
  EXPECT_EQ(pool.GetStats().used, 5000 * sizeof(Triple));
  for (std::size_t i = 0; i != 5000; ++i) ASSERT_EQ(*objects[i], (Triple{i, i, i}));
  pool.Delete(objects[7]);
  EXPECT_EQ(pool.New() == objects[7], !strata::kDebug) << "the fast variant reuses a block at once";
  EXPECT_EQ(KindOf([&] { return pool.New<std::array<char, 25>>(); }), ErrorKind::kInvalidArgument);
  pool.Reset();
}

TEST(Pool, ServesTinyAndOverAlignedTypes) {
  struct alignas(4096) Wide {
    char first;
  };
  strata::Pool<char> chars;
  strata::Pool<Wide> wides;
  for (int i = 0; i != 100; ++i) {
    char* kept = chars.New('k');
    chars.Delete(chars.New('x'));
    ASSERT_TRUE(*kept == 'k' && Address(wides.New()) % 4096 == 0);
  }
  EXPECT_TRUE(chars.Validate() && wides.Validate());
  chars.Reset();
  wides.Reset();
}

// The textbook free list. A block has a word of header, is a multiple of 16 bytes, and is 48 at least.
class LinearList {
 public:
  LinearList(Fit fit, std::uintptr_t first, std::size_t bytes) : fit_(fit), parts_{{first, bytes, true}} {}

  [[nodiscard]] std::uintptr_t Alloc(std::size_t size) {
    auto best = parts_.end();
    for (auto part = parts_.begin(); part != parts_.end(); ++part) {
      if (!part->free || part->size < Need(size)) continue;
      if (best == parts_.end() || (fit_ == Fit::kBest && part->size < best->size)) best = part;
    }
    if (best == parts_.end()) return 0;
    best->free = false;
    Split(best, Need(size));
    return best->address;
  }

  void Free(std::uintptr_t address) {
    const auto part =
        std::find_if(parts_.begin(), parts_.end(), [=](const Part& p) { return p.address == address; });
    part->free = true;
    SwallowFreeNeighbour(part);
    if (part != parts_.begin() && std::prev(part)->free) SwallowFreeNeighbour(std::prev(part));
  }

  [[nodiscard]] std::uintptr_t Realloc(std::uintptr_t address, std::size_t size) {
    const auto part =
        std::find_if(parts_.begin(), parts_.end(), [=](const Part& p) { return p.address == address; });
    if (Need(size) <= part->size + FreeAfter(part)) {
      SwallowFreeNeighbour(part);
      Split(part, Need(size));
      return address;
    }
    const std::uintptr_t moved = Alloc(size);
    if (moved != 0) Free(address);
    return moved;
  }

 private:
  struct Part {
    std::uintptr_t address;
    std::size_t size;
    bool free;
  };
  using Place = std::list<Part>::iterator;

  static std::size_t Need(std::size_t size) {
    return std::max<std::size_t>(48, (size + (strata::kDebug ? 32 : 0) + 8 + 15) / 16 * 16);
  }
  std::size_t FreeAfter(Place part) { return ++part != parts_.end() && part->free ? part->size : 0; }
  void SwallowFreeNeighbour(Place part) {
    if (FreeAfter(part) == 0) return;
    part->size += FreeAfter(part);
    parts_.erase(std::next(part));
  }
  void Split(Place part, std::size_t keep) {
    if (part->size - keep < 48) return;
    parts_.insert(std::next(part), {part->address + keep, part->size - keep, true});
    part->size = keep;
  }

  Fit fit_;
  std::list<Part> parts_;
};

class FreeList : public testing::TestWithParam<Fit> {};
INSTANTIATE_TEST_SUITE_P(, FreeList, testing::Values(Fit::kFirst, Fit::kBest));

TEST_P(FreeList, PlacesEachBlockWhereALinearListWould) {
  const WithQuarantine quarantine(0);
  constexpr std::size_t kBytes = 128 * kKiB;
  std::vector<std::byte> memory(kBytes + 16);
  const std::span<std::byte> buffer(memory.data() + (0 - Address(memory.data())) % 16, kBytes);
  strata::FreeListAllocator allocator({.buffer = buffer}, GetParam());
  LinearList model(GetParam(), Address(buffer.data()) + (strata::kDebug ? 32 : 16), kBytes - 16);
  const std::vector<std::uint8_t> noise = Noise(7, 40000);
  std::vector<void*> live;
  std::size_t refusals = 0;
  for (Choices choices(noise); !choices.Done();) {
    const std::size_t op = live.empty() ? 0 : choices.Below(16);
    const std::size_t size = choices.Below(choices.OneIn(8) ? 3000 : 250);
    if (op < 9) {
      void* p = allocator.TryAlloc(size);
      ASSERT_EQ(Address(p), model.Alloc(size));
      p != nullptr ? live.push_back(p) : static_cast<void>(++refusals);
      continue;
    }
    void*& p = live[choices.Below(live.size())];
    // The debug variant's realloc moves on purpose.
    if (op < 14 || strata::kDebug) {
      model.Free(Address(p));
      allocator.Free(std::exchange(p, live.back()));
      live.pop_back();
    } else {
      void* moved = allocator.TryRealloc(p, size);
      ASSERT_EQ(Address(moved), model.Realloc(Address(p), size));
      if (moved != nullptr) p = moved;
    }
  }
  EXPECT_GT(refusals, 0U);
  EXPECT_TRUE(allocator.Validate());
  allocator.Reset();
}

TEST_P(FreeList, KeepsItsRuleAcrossChunks) {
  const WithQuarantine quarantine(0);
  constexpr std::size_t kSize = 10000;
  // Full to its budget, it has no hole of that size, wherever its chunks lie.
  strata::FreeListAllocator allocator({.budget = 16 * kMiB}, GetParam());
  std::vector<void*> blocks = FillUp(allocator, kSize);
  std::sort(blocks.begin(), blocks.end(), std::less<>());
  // Frees `count` neighbours between two live blocks of one chunk, at `from` or soon after.
  const auto make_hole = [&](std::size_t from, std::size_t count) {
    while (Address(blocks.at(from + count)) - Address(blocks[from - 1]) > (count + 1) * (kSize + 128)) ++from;
    for (std::size_t i = from; i != from + count; ++i) allocator.Free(blocks[i]);
    return blocks[from];
  };
  make_hole(100, 2);
  void* first = make_hole(500, 5);
  void* best = make_hole(900, 3);
  make_hole(1300, 4);
  EXPECT_EQ(allocator.TryAlloc(3 * kSize), GetParam() == Fit::kBest ? best : first);
  allocator.Reset();
}

TEST(VariableHeap, CoalescesBothWaysAndResizesInPlace) {
  constexpr std::size_t kSize = 100 * kKiB;
  std::vector<std::byte> buffer(strata::VariableHeap::BufferSize(kSize, 4));
  strata::VariableHeap heap({.buffer = buffer});
  const std::vector<void*> blocks = FillUp(heap, kSize);
  ASSERT_EQ(blocks.size(), 4U);
  for (const std::size_t i : {0U, 2U, 1U}) heap.Free(blocks[i]);
  EXPECT_EQ(heap.Alloc(3 * kSize), blocks[0]);
  EXPECT_EQ(heap.Realloc(blocks[0], kSize), blocks[0]);
  EXPECT_EQ(heap.Realloc(blocks[0], 3 * kSize), blocks[0]);
  heap.Reset();
}

TEST(Buckets, AfterAPhaseOfSmallBlocksALargeOneFitsAndTheReverse) {
  std::vector<std::byte> buffer(kMiB);
  strata::BucketAllocator in_buffer({.buffer = buffer});
  strata::BucketAllocator on_pages({.budget = kMiB});
  strata::Heap heap({.budget = kMiB});
  for (AllocatorRef a : std::initializer_list<AllocatorRef>{in_buffer, on_pages, heap}) {
    for (const std::size_t size : {48U, 992U, 5000U}) {
      const std::vector<void*> blocks = FillUp(a, size);
      EXPECT_GT(blocks.size() * (size + (strata::kDebug ? 32 : 0)), kMiB * 9 / 10) << a.Name() << size;
      for (void* p : blocks) a.Free(p);
      void* large = a.TryAlloc(kMiB * 95 / 100);
      EXPECT_NE(large, nullptr) << a.Name() << size;
      a.Free(large);
    }
  }
}

TEST(Buckets, EverySmallSizeFitsItsBlockWithLittleWaste) {
  strata::BucketAllocator buckets;
  for (std::size_t size = 1; size <= 2100; ++size) {
    void* p = buckets.Alloc(size);
    ASSERT_GE(buckets.UsableSize(p), size);
    ASSERT_LE(buckets.UsableSize(p), size + size / 8 + 15);
    buckets.Free(p);
  }
}

TEST(Buckets, APageThatSwallowsTheEndOfTheBufferLeavesNothingCounted) {
  const WithQuarantine quarantine(0);
  std::vector<std::byte> memory(300 * kKiB);
  for (std::size_t sliver = 0; sliver != 64; sliver += 16) {
    const std::size_t to_page = (0 - strata::detail::Address(memory.data())) % kPage;
    strata::BucketAllocator buckets({.buffer = std::span(memory).first(to_page + 256 * kKiB + sliver)});
    for (void* p : FillUp(buckets, 200)) buckets.Free(p);
    EXPECT_EQ(buckets.GetStats().used, 0U) << sliver;
  }
}

// At its budget, a heap serves a small size that has no bucket from its variable blocks.
TEST(Buckets, AReallocOutOfABucketWritesOnlyItsNewBlock) {
  const WithQuarantine quarantine(0);
  for (std::size_t size = 1; size != 64; ++size) {
    strata::Heap heap({.budget = 2 * kPage});
    void* small = std::memset(heap.Alloc(500), 0xFF, 500);
    static_cast<void>(heap.Alloc(3000));
    ASSERT_NE(strata::Realloc(small, size), small);
    ASSERT_TRUE(heap.Validate()) << size;
    heap.Reset();
  }
}

TEST(VariableHeap, SearchesHolesOfNearlyTheSizeBeforeItRefuses) {
  const WithQuarantine quarantine(0);
  std::vector<std::byte> buffer(64 * kKiB);
  strata::VariableHeap heap({.buffer = buffer});
  void* blocks[] = {heap.Alloc(17000), heap.Alloc(1), heap.Alloc(16500)};
  FillUp(heap, 1000);
  heap.Free(blocks[0]);
  heap.Free(blocks[2]);
  EXPECT_EQ(heap.TryAlloc(17000), blocks[0]);
  heap.Reset();
}

TEST(VariableHeap, EmptiedChunksGoBackWithoutATrim) {
  const WithQuarantine quarantine(0);
  strata::VariableHeap heap({.budget = 8 * kMiB});
  for (void* p : FillUp(heap, 30000)) heap.Free(p);
  EXPECT_LE(heap.GetStats().committed, 256 * kKiB);
}

}  // namespace
}  // namespace strata_test
