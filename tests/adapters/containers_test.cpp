#include <gtest/gtest.h>

#include <array>
#include <list>
#include <map>
#include <memory>
#include <string>
#include <vector>

#if __has_include(<memory_resource>)  // libc++ has it from 16 on.
#include "strata/adapters/pmr.hpp"
#endif
#include "strata/adapters/stl.hpp"
#include "strata/strata.hpp"

namespace {

using strata::AllocatorRef;
using strata::Heap;
using strata::StlAllocator;
using strata::detail::Address;

using Vector = std::vector<int, StlAllocator<int>>;
using List = std::list<int, StlAllocator<int>>;
using String = std::basic_string<char, std::char_traits<char>, StlAllocator<char>>;

constexpr std::size_t kContainerBudget = std::size_t{256} * 1024;

static_assert(sizeof(StlAllocator<int>) == sizeof(void*));
static_assert(std::is_default_constructible_v<StlAllocator<int, Heap>>);
static_assert(!std::is_default_constructible_v<StlAllocator<int, strata::VariableHeap>>);
static_assert(!std::is_constructible_v<StlAllocator<int, Heap>, strata::VariableHeap&>);
static_assert(!std::is_constructible_v<StlAllocator<int>, strata::HandleArena&>);
static_assert(!std::is_constructible_v<StlAllocator<int>, Heap>, "a temporary");

// The element type may be incomplete.
struct Tree {
  std::vector<Tree, StlAllocator<Tree>> children;
};

// A heap and an allocator with a buffer, whose blocks only its own `Free` can take.
class TwoAllocators : public testing::Test {
 protected:
  void TearDown() override {
    for (const AllocatorRef allocator : {AllocatorRef(a_), AllocatorRef(b_)}) {
      EXPECT_EQ(allocator.GetStats().blocks, 0U) << allocator.Name();
      EXPECT_TRUE(allocator.Validate());
    }
  }

  template <class Container>
  requires requires(Container container) { container.begin(); }
  void AssignAndSwap() {
    Container in_a(100, 'a', a_);
    Container in_b(200, 'b', b_);

    in_a.swap(in_b);
    EXPECT_TRUE(b_.Owns(&in_a.front()) && a_.Owns(&in_b.front()));
    in_a.push_back('b');
    in_a.swap(in_b);
    EXPECT_EQ(in_b, Container(201, 'b'));

    Container copied(in_b);
    EXPECT_TRUE(b_.Owns(&copied.back()));
    const void* first = &copied.front();
    Container moved(std::move(copied));
    EXPECT_EQ(&moved.front(), first);

    in_a = in_b;
    EXPECT_TRUE(a_.Owns(&in_a.back()));
    moved.resize(500, 'b');
    in_a = std::move(moved);
    EXPECT_TRUE(a_.Owns(&in_a.back()));
    EXPECT_EQ(in_a, Container(500, 'b'));
  }

  Heap a_{{.name = "a"}};
  std::vector<std::byte> buffer_ = std::vector<std::byte>(kContainerBudget);
  strata::VariableHeap b_{{.name = "b", .buffer = buffer_}};
};

TEST_F(TwoAllocators, VectorsReturnEachBlockToItsOwner) { AssignAndSwap<Vector>(); }
TEST_F(TwoAllocators, ListsReturnEachBlockToItsOwner) { AssignAndSwap<List>(); }
TEST_F(TwoAllocators, StringsReturnEachBlockToItsOwner) { AssignAndSwap<String>(); }

TEST_F(TwoAllocators, MovingWithinOneAllocatorKeepsTheBlock) {
  Vector from(100, 1, a_);
  Vector to(a_);
  const int* block = from.data();
  to = std::move(from);
  EXPECT_EQ(to.data(), block);
  EXPECT_TRUE(StlAllocator<int>(a_) == StlAllocator<char>(AllocatorRef(a_)));
  EXPECT_TRUE(StlAllocator<int>(a_) != StlAllocator<int>(b_));
}

#if __has_include(<memory_resource>)
TEST_F(TwoAllocators, PmrContainersReturnEachBlockToItsOwner) {
  strata::MemoryResource a(a_);
  strata::MemoryResource b(b_);
  EXPECT_TRUE(a == a && a != b);
  std::pmr::vector<std::pmr::string> in_a(&a);
  std::pmr::vector<std::pmr::string> in_b(&b);
  in_b.emplace_back(std::size_t{100}, 'b');
  EXPECT_TRUE(b_.Owns(in_b[0].data()));
  in_a = in_b;
  EXPECT_TRUE(a_.Owns(in_a.data()) && a_.Owns(in_a[0].data()));
  in_b.emplace_back(std::size_t{300}, 'c');
  in_a = std::move(in_b);
  EXPECT_TRUE(a_.Owns(in_a[1].data()));
  EXPECT_EQ(std::string_view(in_a[1]), std::string(300, 'c'));

  std::pmr::vector<std::pmr::string> also_in_a(&a);
  also_in_a.swap(in_a);
  EXPECT_EQ(also_in_a.size(), 2U);
}

TEST(Containers, PmrNeverFollowsTheLevel) {
  strata::Level level;
  const strata::Scope scope(level);
  strata::MemoryResource resource;
  EXPECT_TRUE(strata::Resident().Owns(std::pmr::string(100, 'x', &resource).data()));
}
#endif

TEST_F(TwoAllocators, ANamedClassRebindsForNodesAndSharedPointers) {
  std::map<int, int, std::less<>, StlAllocator<std::pair<const int, int>, Heap>> map(a_);
  for (int i = 0; i != 100; ++i) map[i] = i;
  EXPECT_EQ(a_.GetStats().blocks, 100U);
  const auto shared = std::allocate_shared<int>(StlAllocator<void, strata::VariableHeap>(b_), 7);
  EXPECT_TRUE(b_.Owns(shared.get()));
}

TEST(Containers, WorkOverEveryAllocatorAndHonourAlignment) {
  struct alignas(64) Wide {
    int value;
  };
  strata::StackAllocator stack;
  strata::FrameAllocator frame;
  strata::DoubleFrameAllocator double_frame;
  strata::FixedHeap fixed({}, 1024, 8, 64);
  strata::Pool<std::array<Wide, 16>> pool;
  strata::FreeListAllocator free_list({}, strata::Fit::kBest);
  strata::Locked<strata::VariableHeap> variable;
  strata::BucketAllocator buckets;
  strata::Level level;
  for (const AllocatorRef allocator : std::initializer_list<AllocatorRef>{
           stack, frame, double_frame, fixed, pool, free_list, variable, buckets, level, level.Stack()}) {
    SCOPED_TRACE(allocator.Name());
    {
      std::vector<Wide, StlAllocator<Wide>> wide(allocator);
      for (int i = 0; i != 8; ++i) wide.push_back({i});
      EXPECT_TRUE(allocator.Owns(wide.data()) && Address(wide.data()) % 64 == 0);
      EXPECT_EQ(wide[5].value, 5);
#if __has_include(<memory_resource>)
      strata::MemoryResource resource(allocator);
      void* raw = resource.allocate(3, 64);
      EXPECT_TRUE(allocator.Owns(raw) && Address(raw) % 64 == 0);
      resource.deallocate(raw, 3, 64);
#endif
    }
    EXPECT_EQ(allocator.GetStats().blocks, 0U);
  }
}

TEST(Containers, NeverFollowTheLevel) {
  strata::Level& level = strata::BeginLevel("containers");
  Vector kept(10, 1);
  Tree tree;
  tree.children.resize(2);
  kept = Vector(1000, 2, level);
  strata::EndLevel();
  for (const void* p : std::initializer_list<const void*>{kept.data(), tree.children.data()})
    EXPECT_TRUE(strata::Resident().Owns(p));
  EXPECT_EQ(kept, Vector(1000, 2));
}

TEST(Containers, ThrowBadAllocAndKeepTheirContents) {
  Heap heap({.name = "tight", .budget = kContainerBudget});
  Vector numbers(100, 7, heap);
  try {
    numbers.resize(kContainerBudget);
    FAIL() << "grew past the budget";
  } catch (const std::bad_alloc& error) {
    EXPECT_STREQ(
        error.what(),
        "strata: \"tight\" cannot give 1048576 bytes aligned to 4. Free some memory, or raise its budget.");
  }
  EXPECT_EQ(numbers, Vector(100, 7));
  // This count of ints wraps to four bytes.
  EXPECT_THROW(static_cast<void>(StlAllocator<int>(heap).allocate(SIZE_MAX / 4 + 2)), std::bad_alloc);
#if __has_include(<memory_resource>)
  strata::MemoryResource resource(heap);
  EXPECT_THROW(static_cast<void>(resource.allocate(2 * kContainerBudget)), std::bad_alloc);
#endif
  EXPECT_EQ(heap.GetStats().blocks, 1U);
}

TEST(Containers, LeakReportsNameTheElementAndNoLineOfTheAdapter) {
  Heap heap;
  const Vector numbers(10, 0, heap);
  const strata::LeakReport report = strata::LeaksSince({}, heap);
  ASSERT_EQ(report.sites.size(), strata::kDebug ? 1U : 0U);
  for (const strata::LeakSite& site : report.sites) {
    EXPECT_EQ(site.type, "int");
    EXPECT_EQ(site.file, "");
  }
}

}  // namespace
