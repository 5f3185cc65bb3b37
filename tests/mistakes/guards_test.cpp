// Guards.
#include <sys/mman.h>

#include <set>

#include "mistakes/deaths.hpp"
#include "model/drive.hpp"

namespace strata_test {
namespace {

[[nodiscard]] bool HasGuard(const void* p) { return Described(p).find("\n  allocated") != std::string::npos; }

STRATA_TEST_FAULTS(Guards, StopAnOverrunAndAUseAfterFreeOnEveryHeap) {
  ASSERT_TRUE(strata::StartGuards({.one_in = 1}));
  strata::Heap heap({.name = "mine"});
  strata::Locked<strata::VariableHeap> variable({.name = "mine"});
  strata::FixedHeap fixed({.name = "mine"}, 48, 10);
  for (strata::AllocatorRef allocator : std::initializer_list<strata::AllocatorRef>{heap, variable, fixed}) {
    auto* block = static_cast<char*>(std::memset(allocator.Alloc(48), 1, 48));
    EXPECT_TRUE(allocator.Owns(block));
    const std::string made = Line(-2);  // Compilers disagree on the line of a macro that spans two.
    EXPECT_FAULT(block + 48,
                 "overrun: .* past the end of a block of 48 bytes of .mine.*allocated at " + made);
    strata::Free(block);
    EXPECT_FAULT(block + 8, "use after free: .* is 8 bytes into .*allocated at .*freed at " + Line(-1));
    EXPECT_TRUE(Reports([&] { allocator.Free(block); }, strata::ErrorKind::kDoubleFree, {"freed at"}));
    ExpectEmpty(allocator);
  }
  for (const std::size_t size : {std::size_t{0}, std::size_t{13}, 3 * kMiB + 1}) {
    auto* block = static_cast<char*>(heap.Realloc(heap.Alloc(5, 1), size, 1));
    EXPECT_FAULT(block + size, "overrun");
    heap.Free(block);
  }
}

STRATA_TEST_FAULTS(Guards, FindAWriteIntoTheSlackWhenManyBlocksEndAtOnce) {
  ASSERT_TRUE(strata::StartGuards({.one_in = 1}));
  const auto expect_overrun = [](strata::AllocatorRef allocator, const std::function<void()>& end) {
    static_cast<char*>(allocator.Alloc(20))[20] = 7;
    EXPECT_TRUE(Reports(end, strata::ErrorKind::kOverrun, {"at offset 20", "allocated at"}))
        << allocator.Name();
    end();
  };
  strata::Level level;
  expect_overrun(level, [&] { level.Reset(); });
  expect_overrun(level.Stack(), [&] { level.Reset(); });
  expect_overrun(level.Stack(), [&, marker = level.Stack().Mark()] { level.Stack().Rewind(marker); });
  expect_overrun(strata::Frame(), strata::EndFrame);
  expect_overrun(strata::DoubleFrame(), strata::EndFrame);
}

STRATA_TEST_FAULTS(Guards, ARewindLooksOnlyAtTheBlocksThatItEnds) {
  ASSERT_TRUE(strata::StartGuards({.one_in = 1}));
  strata::StackAllocator stack;
  const auto bottom = stack.Mark();
  static_cast<char*>(stack.Alloc(20))[20] = 7;
  const auto marker = stack.Mark();
  static_cast<void>(stack.Alloc(20));
  stack.Rewind(marker);
  EXPECT_TRUE(Reports([&] { stack.Rewind(bottom); }, strata::ErrorKind::kOverrun, {"at offset 20"}));
  stack.Rewind(bottom);
}

STRATA_TEST_FAULTS(Guards, EndWithTheirFrameLevelOrMarker) {
  ASSERT_TRUE(strata::StartGuards({.one_in = 1}));
  void* one = strata::Frame().Alloc(16);
  void* two = strata::DoubleFrame().Alloc(16);
  strata::Free(one);
  ReadByte(one);
  strata::EndFrame();
  void* newer = strata::DoubleFrame().Alloc(16);
  EXPECT_FAULT(one, "ended lifetime: .* of .frame., released when its frame ended");
  ReadByte(two);
  strata::EndFrame();
  EXPECT_FAULT(two, "released when its frame ended");
  ReadByte(newer);

  strata::Level& level = strata::BeginLevel("forest");
  void* kept = level.Stack().Alloc(16);
  const strata::StackAllocator::Marker marker = level.Stack().Mark();
  void* rewound = level.Stack().New<strata::Heap>();  // It must be closed before its memory goes.
  level.Stack().Rewind(marker);
  strata::Trim();
  EXPECT_FAULT(rewound, "released by a Rewind");
  level.Free(kept);
  ReadByte(kept);
  void* tree = strata::Alloc(100);
  strata::EndLevel();
  EXPECT_FAULT(tree, "of .forest., whose level has ended");
  EXPECT_FAULT(kept, "ended lifetime");
}

TEST_IN_CHILD(Guards, NameAWriteWithinTheAlignmentAndABadPointer) {
  ASSERT_TRUE(strata::StartGuards({.one_in = 1}));
  auto* block = static_cast<char*>(strata::Alloc(13));
  strata::Heap other;
  EXPECT_EQ(KindOf([&] { strata::Free(block + 1); }), strata::ErrorKind::kInvalidPointer);
  EXPECT_EQ(KindOf([&] { other.Free(block); }), strata::ErrorKind::kWrongAllocator);
  block[13] = 0;
  EXPECT_TRUE(
      Reports([&] { strata::Free(block); }, strata::ErrorKind::kOverrun, {"at offset 13", "13 bytes"}));
}

TEST_IN_CHILD(Guards, ChangeNoStatisticAndNoRefusal) {
  std::vector<std::size_t> figures[2];
  for (std::vector<std::size_t>& seen : figures) {
    strata::Heap heap({.budget = kMiB});
    Dice dice(1);
    std::set<void*> blocks;
    while (void* block = heap.TryAlloc(dice.Size() % 3000 + 1)) blocks.insert(block);
    const strata::Stats stats = heap.GetStats();
    seen = {stats.committed, stats.used, stats.blocks, strata::TotalStats().committed};
    strata::ForEachBlock(heap, [&](void* block, std::size_t /*size*/) { heap.Free(*blocks.find(block)); });
    ExpectEmpty(heap);
    ASSERT_TRUE(strata::StartGuards({.one_in = 3}));
  }
  EXPECT_EQ(figures[0], figures[1]);
}

TEST_IN_CHILD(Guards, FollowTheirOptions) {
  EXPECT_FALSE(strata::StartGuards({.one_in = 0}));
  EXPECT_FALSE(strata::StartGuards({.most_blocks = 0}));
  const auto count_guards = [](int blocks) {
    strata::Level level({.name = "level"});
    int guards = 0;
    for (int i = 0; i != blocks; ++i) guards += HasGuard(level.Alloc(16)) ? 1 : 0;
    return guards;
  };
  EXPECT_EQ(count_guards(100), 0);
  ASSERT_TRUE(strata::StartGuards({.one_in = 20}));
  EXPECT_NEAR(count_guards(4000), 200, 60);
  ASSERT_TRUE(strata::StartGuards({.one_in = 1, .most_blocks = 10}));
  EXPECT_EQ(count_guards(100), 10);
  void* kept = strata::Alloc(8);
  strata::StopGuards();
  EXPECT_EQ(count_guards(100), 0);
  EXPECT_TRUE(HasGuard(kept));
  strata::Free(kept);
}

// The model's allocators include those whose blocks move or roll back, and those in buffers.
TEST_IN_CHILD(Guards, EveryAllocatorKeepsItsPromisesUnderThem) {
  ASSERT_TRUE(strata::StartGuards({.one_in = 2}));
  for (std::uint32_t seed = 1; seed != 4; ++seed) {
    const std::vector<std::uint8_t> noise = Noise(seed, 3000);
    for (const Kind& kind : AllKinds()) {
      Choices choices(noise);
      EXPECT_NO_THROW(DriveAllocator(kind, Backing::kPages, choices, 50)) << kind.name;
    }
    Choices choices(noise);
    EXPECT_NO_THROW(DriveRuntime(choices, 50));
  }
}

TEST_IN_CHILD(Guards, ServeThreadsThatFreeEachOthersBlocks) {
  ASSERT_TRUE(strata::StartGuards({.one_in = 2, .most_blocks = 64}));
  strata::Heap heap;
  std::atomic<void*> passed = nullptr;
  Crew(4).Run([&](std::size_t /*thread*/) {
    for (std::size_t i = 1; i != 1500; ++i) {
      heap.Free(passed.exchange(std::memset(heap.Alloc(i), 1, i)));
      std::memset(strata::Frame().Alloc(i), 1, i);
    }
  });
  strata::EndFrame();
  heap.Free(passed);
  ExpectEmpty(heap);
}

TEST_IN_CHILD_IF(!kSanitized && !IsUnderQemu(), "a sanitizer and QEMU need mappings too", Guards,
                 TheGameGoesOnWhenMappingsRunOut) {
  ASSERT_TRUE(strata::StartGuards({.one_in = 1, .most_blocks = SIZE_MAX}));
  std::vector<void*> blocks(200, strata::Alloc(8));
  for (void*& block : blocks) block = strata::Alloc(8);
  strata::Free(strata::Alloc(8 * kMiB));
  // Neighbours that differ in their access stay apart.
  std::vector<void*> mappings;
  mappings.reserve(100'000);
  for (void* memory = nullptr; memory != MAP_FAILED && mappings.size() != 100'000; mappings.push_back(memory))
    memory = mmap(nullptr, 1, mappings.size() % 2 != 0 ? PROT_READ : PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS,
                  -1, 0);
  for (int round = 0; round != 3; ++round) {
    for (void*& block : blocks) strata::Free(std::exchange(block, std::memset(strata::Alloc(100), 1, 100)));
  }
  for (void* memory : mappings) munmap(memory, 1);
  EXPECT_TRUE(strata::Resident().Validate());
}

TEST_IN_CHILD(Describe, SaysWhoseAnAddressIsWithinItsBuffer) {
  strata::Heap heap({.name = "audio"});
  for (const std::size_t size : {std::size_t{48}, 5 * kKiB, kMiB})
    EXPECT_TRUE(Says(Described(static_cast<char*>(heap.Alloc(size)) + size - 1), {"\"audio\""}));
  EXPECT_EQ(Described(&heap), "");
  char text[9] = "12345678";
  EXPECT_EQ(strata::Describe(heap.Alloc(1), std::span(text).first(5)), 4U);
  EXPECT_TRUE(text[4] == '\0' && text[5] == '6');
  EXPECT_EQ(strata::Describe(heap.Alloc(1), {}), 0U);
  heap.Reset();
}

}  // namespace
}  // namespace strata_test
