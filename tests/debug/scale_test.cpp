// The debug variant with many blocks and many allocators. Work is counted in steps, which are 0 in a build
// without assertions.
#include <algorithm>
#include <deque>
#include <map>
#include <random>
#include <thread>

#include "debug/said.hpp"
#include "support/steps.hpp"
#include "tracking/ledger/ledger.hpp"
#include "tracking/ledger/record_table.hpp"

namespace strata_test {
namespace {

using namespace strata;
using detail::kPageSize;
using detail::UsedBytes;

std::size_t TableBytes(AllocatorRef allocator) {
  const detail::Ledger& ledger = detail::LedgerOf(detail::Access::Base(allocator));
  return ledger.records.Bytes() + ledger.births.Bytes();
}

// No call may do more than copy half a page of the smallest items.
constexpr std::size_t kHalfAPage = kPageSize / 4;

TEST(Deque, AgreesWithTheStandardOneAndHoldsLittleMoreThanItsItems) {
  // So large that the list of pages needs several pages itself.
  struct Item {
    std::size_t value;
    char padding[2000];
  };
  detail::Deque<Item> deque;
  std::deque<std::size_t> model;
  std::mt19937 random(1);
  std::size_t next = 0;
  for (const std::size_t target : {3U, 0U, 40U, 5U, 20000U, 17000U, 19000U, 0U, 100U, 0U}) {
    while (model.size() != target) {
      const auto step = [&] {
        if (model.empty() || (random() % 4 != 0) == (model.size() < target)) {
          ASSERT_TRUE(deque.Reserve());
          deque.AddPlace().value = model.emplace_back(next++);
        } else if (random() % 4 != 0) {
          deque.DropFront(1);
          model.pop_front();
        } else {
          deque.DropBack(1);
          model.pop_back();
        }
      };
      ASSERT_LE(StepsOf(step), kHalfAPage);
      ASSERT_LE(deque.Bytes(), model.size() * sizeof(Item) + 3 * kPageSize);
    }
    ASSERT_EQ(deque.Size(), model.size());
    for (std::size_t i = 0; i != model.size();) {
      for (const Item& item : deque.RunFrom(i)) ASSERT_EQ(item.value, model[i++]);
    }
  }
  deque.Release();
}

TEST(RecordTable, AgreesWithAMap) {
  detail::RecordTable table;
  std::map<std::uintptr_t, std::size_t> model;
  std::mt19937 random(2);
  for (std::size_t round = 0; round != 100000; ++round) {
    detail::Record record{};
    record.address = 16 * (1 + random() % (round < 1000 ? 4 : 20000));
    record.size = round;
    detail::Record* found = table.Find(record.address);
    ASSERT_EQ(found != nullptr, model.contains(record.address));
    if (found != nullptr) {
      ASSERT_EQ(found->size, model.extract(record.address).mapped());
      table.Erase(*found);
    } else if (round < 50000) {
      ASSERT_TRUE(table.Reserve());
      model[record.address] = table.Insert(record).size;
    }
    ASSERT_EQ(table.Size(), model.size());
  }
  table.Release();
}

TEST(ManyBlocks, RecordsFollowTheLiveCountInAnyOrderOfFreeing) {
  for (const std::string_view order : {"oldest first", "newest first", "shuffled"}) {
    SCOPED_TRACE(order);
    Pool<int> pool;
    std::vector<int*> blocks(100000);
    for (int*& block : blocks) ASSERT_LE(StepsOf([&] { block = pool.New(); }), kHalfAPage);
    if (order == "oldest first") std::reverse(blocks.begin(), blocks.end());
    if (order == "shuffled") std::shuffle(blocks.begin(), blocks.end(), std::mt19937(3));
    for (; !blocks.empty(); blocks.pop_back()) {
      ASSERT_LE(TableBytes(pool), 4 * blocks.size() * sizeof(detail::Record) + 6 * kPageSize);
      ASSERT_TRUE(blocks.size() % 10000 != 0 || pool.Validate());
      ASSERT_LE(StepsOf([&] { pool.Free(blocks.back()); }), kHalfAPage);
    }
  }
}

TEST(ManyBlocks, RecordsOfALargeFrameGoBack) {
  static_cast<void>(DoubleFrame().Alloc(8));
  for (int frame = 0; frame != 40; ++frame) {
    for (int i = 0; i != (frame == 3 ? 100000 : 20); ++i) static_cast<void>(DoubleFrame().Alloc(8));
    EndFrame();
    ASSERT_TRUE(DoubleFrame().Validate());
  }
  EXPECT_LE(TableBytes(DoubleFrame()), 9 * kPageSize);
}

TEST(ManyBlocks, RecordsGoBackAtARewind) {
  StackAllocator stack;
  static_cast<void>(stack.Alloc(8));
  const auto marker = stack.Mark();
  for (int i = 0; i != 100000; ++i) static_cast<void>(stack.Alloc(8));
  stack.Rewind(marker);
  EXPECT_LE(TableBytes(stack), 9 * kPageSize);
  EXPECT_TRUE(stack.Validate());
}

TEST(ManyAllocators, TheSumOfUsedBytesIsExactAndReadsOnlyWhatChanged) {
  std::vector<std::unique_ptr<Level>> levels(60);
  for (auto& level : levels) static_cast<void>((level = std::make_unique<Level>())->Stack().Alloc(3));
  OnEverySubject([&](Specimen& s) {
    for (int round = 0; round != 3; ++round) {
      void* block = s.ref.Alloc(40);
      for (int frame = 0; frame <= round; ++frame) EXPECT_EQ(UsedBytes::Sum(), TotalStats().used);
      s.ref.Free(block);
    }
  });
  EXPECT_EQ(UsedBytes::Sum(), TotalStats().used);
  static_cast<void>(levels[7]->Alloc(100));
  EXPECT_LE(StepsOf(detail::tracking::MarkFrameEnd), 20U);
  levels.clear();
  EXPECT_EQ(UsedBytes::Sum(), TotalStats().used);
}

TEST(ManyAllocators, TheSumMissesNoChangeOfAnotherThread) {
  Heap heap;
  std::atomic<bool> done{false};
  std::thread worker([&] {
    for (int i = 0; i != 20000; ++i) static_cast<void>(heap.Alloc(1));
    done = true;
  });
  while (!done) static_cast<void>(UsedBytes::Sum());
  worker.join();
  EXPECT_EQ(UsedBytes::Sum(), TotalStats().used);
  heap.Reset();
}

TEST(ManyAllocators, GuestsWithBuffersAreMadeMarkedAndEndedInFewStepsEach) {
  constexpr std::size_t kPools = 2000;
  const std::size_t steps = StepsOf([] {
    Level level;
    auto& stack = level.Stack();
    auto marker = stack.Mark();
    for (std::size_t i = 0; i != kPools; ++i) {
      if (i == kPools / 2) marker = stack.Mark();
      auto* pool =
          ::new (stack.Alloc(sizeof(Pool<int>))) Pool<int>({.buffer = level.NewArray<std::byte>(64)});
      MarkPermanent(pool->New());
    }
    stack.Rewind(marker);
  });
  EXPECT_LE(steps, 200 * kPools);
}

TEST(ManyAllocators, GuestsOfNestedBuffersEndWithEither) {
  static std::byte buffer[4 * kPageSize];
  const auto count = [] {
    int guests = 0;
    ForEachAllocator([&guests](AllocatorRef each) { guests += each.Name() == "guest" ? 1 : 0; });
    return guests;
  };
  StackAllocator outer({.buffer = buffer});
  auto* inner = outer.New<StackAllocator>(Options{.buffer = outer.NewArray<std::byte>(kPageSize)});
  static_cast<void>(outer.New<Pool<int>>(Options{.name = "guest"}));
  static_cast<void>(inner->New<Pool<int>>(Options{.name = "guest"}));
  inner->Reset();
  EXPECT_EQ(count(), 1);
  static_cast<void>(inner->New<Pool<int>>(Options{.name = "guest"}));
  outer.Reset();
  EXPECT_EQ(count(), 0);
}

TEST(Sites, OneInABufferIsKnownByItsText) {
  static char file[] = "a.cpp";
  Heap heap;
  const Checkpoint start = TakeCheckpoint();
  for (const char letter : {'a', 'b'}) {
    file[0] = letter;
    static_cast<void>(heap.Alloc(8, 8, {file, 1}));
  }
  EXPECT_EQ(LeaksSince(start, heap).sites.size(), 2U);
  heap.Reset();
}

}  // namespace
}  // namespace strata_test
