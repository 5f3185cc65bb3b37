// Finding blocks without their addresses: `ForEachBlock`, and what `Delete` needs under MSVC's /GR-.
#include <map>
#include <random>
#include <thread>

#include "allocators/conformance.hpp"
#include "strata/strata.hpp"

namespace strata_test {
namespace {

using Blocks = std::map<void*, std::size_t>;
using strata::detail::Access;
using strata::detail::BlockAround;

Blocks Visited(strata::AllocatorRef allocator) {
  Blocks seen;
  strata::ForEachBlock(allocator, [&seen](void* block, std::size_t size) {
    EXPECT_TRUE(seen.empty() || seen.rbegin()->first < block);
    seen.emplace(block, size);
  });
  return seen;
}

// Blocks of every class and alignment, with freed ones between them. Their bytes look like headers.
Blocks Scatter(strata::AllocatorRef allocator, unsigned seed = 1) {
  std::mt19937 dice(seed);
  Blocks live;
  std::vector<void*> doomed;
  for (std::size_t i = 0; i != 900; ++i) {
    const std::size_t size = i % 300 < 2 ? 300 * kKiB : dice() % (i % 10 == 0 ? 9000 : 200);
    void* p = allocator.Alloc(size, i % 7 == 0 ? 128 : 16);
    std::fill_n(static_cast<std::size_t*>(p), size / sizeof(std::size_t), 32);
    if (dice() % 3 == 0) {
      doomed.push_back(p);
    } else {
      live.emplace(p, allocator.UsableSize(p));
    }
  }
  for (void* p : doomed) allocator.Free(p);
  return live;
}

STRATA_TEST_CASES(Walk, c.kind->general);

TEST_P(Walk, SeesEachLiveBlockOnceAndNoOther) {
  const strata::AllocatorRef allocator = Make(8 * kMiB).ref;
  EXPECT_EQ(Visited(allocator), Blocks());
  const Blocks live = Scatter(allocator);
  EXPECT_EQ(Visited(allocator), live);
}

TEST_P(Walk, TheVisitorMayFreeAndAllocate) {
  strata::AllocatorRef allocator = Make(8 * kMiB).ref;
  Blocks left = Scatter(allocator);
  strata::ForEachBlock(allocator, [&](void* block, std::size_t size) {
    ASSERT_EQ(left.erase(block), 1U);
    allocator.Free(block);
    allocator.Free(allocator.Alloc(size));
  });
  EXPECT_EQ(left, Blocks());
  EXPECT_EQ(Visited(allocator), Blocks());
}

TEST_P(Walk, FindsTheBlockAroundAnAddress) {
  strata::AllocatorRef allocator = Make(8 * kMiB).ref;
  for (const auto& [block, size] : Scatter(allocator)) {
    if (size == 0) continue;
    for (const std::size_t offset : {std::size_t{0}, size / 2, size - 1})
      ASSERT_EQ(BlockAround(&Access::Base(allocator), static_cast<char*>(block) + offset), block) << size;
  }
}

STRATA_TEST_CASES(NoWalk, !c.kind->general && !c.kind->handles);

TEST_P(NoWalk, ForEachBlockIsAnError) {
  strata::AllocatorRef allocator = Make().ref;
  EXPECT_EQ(KindOf([&] { return Visited(allocator); }), strata::ErrorKind::kInvalidCall);
  for (int i = 0; i != 500 && !TheKind().bump; ++i) {
    auto* block = static_cast<char*>(allocator.Alloc(40, 8));
    ASSERT_EQ(BlockAround(&Access::Base(allocator), block + i % 40), block);
  }
}

TEST(Walks, ReachOtherThreadsBlocksAndLeaveOutTheirFreesAndTheStack) {
  strata::Level level;
  static_cast<void>(level.Stack().Alloc(100));
  Blocks live = Scatter(level);
  Blocks theirs;
  std::thread([&] {
    for (auto each = live.begin(); each != live.end();) {
      level.Free(each->first);
      each = live.erase(each);
      if (each == live.end()) break;
      EXPECT_EQ(BlockAround(nullptr, static_cast<char*>(each->first) + each->second / 2), each->first);
      ++each;
    }
    theirs = Scatter(level, 2);
  }).join();
  live.merge(theirs);
  EXPECT_EQ(Visited(level), live);
}

}  // namespace
}  // namespace strata_test
