#include "strata/adapters/callbacks.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cstdint>

#include "strata/allocators/variable_heap.hpp"
#include "strata/debug/leaks.hpp"
#include "support/errors.hpp"

namespace {

using strata::OnFailure;
using strata::detail::Address;
using strata_test::KindOf;

using First = strata::UserFirstCallbacks<>;
using Last = strata::UserLastCallbacks<>;
using Bound = strata::BoundCallbacks<struct Library>;

constexpr std::size_t kBudget = std::size_t{256} * 1024;

template <class A>
concept Bindable = requires(A& allocator) {
  strata::UserPointer(allocator);
};
static_assert(Bindable<strata::Level> && !Bindable<strata::StackAllocator>);

// Over a buffer, so that only the allocator's own members can find its blocks.
class Callbacks : public testing::Test {
 protected:
  void SetUp() override { Bound::Bind(heap_); }
  void TearDown() override {
    Bound::Bind(strata::Resident());
    EXPECT_EQ(heap_.GetStats().blocks, 0U);
    EXPECT_TRUE(heap_.Validate());
  }

  std::vector<std::byte> buffer_ = std::vector<std::byte>(kBudget, std::byte{0xFF});
  strata::VariableHeap heap_{{.name = "host", .buffer = buffer_}};
  void* user_ = strata::UserPointer(heap_);
};

TEST_F(Callbacks, AFreeMayBeGivenTheSize) {
  void (*const bound)(void*, unsigned) = Bound::SizedFree;
  void (*const first)(void*, void*, std::size_t) = First::SizedFree;
  void (*const last)(void*, int, void*) = Last::SizedFree;
  bound(Bound::AlignedAlloc(96U, 32), 96);
  first(user_, First::Alloc(user_, 10), 10);
  last(Last::Alloc(10, user_), 10, user_);
  bound(nullptr, 0);
  EXPECT_EQ(heap_.GetStats().blocks, 0U);
}

TEST_F(Callbacks, EachShapeKeepsContentsInItsAllocator) {
  void* p = First::Alloc(user_, 6);
  std::memcpy(p, "hello", 6);
  p = First::Realloc(user_, p, 100U);
  p = Last::Realloc(p, 1000L, user_);
  p = Bound::Realloc(p, std::uint16_t{10000});
  p = First::Lua(user_, p, 10000, 20000);
  EXPECT_STREQ(static_cast<char*>(p), "hello");
  EXPECT_GE(Bound::UsableSize(p), 20000U);
  EXPECT_EQ(Bound::UsableSize<std::uint8_t>(p), 255);
  void* q = Last::Alloc(0, user_);
  void* r = Bound::Realloc(Bound::Alloc(1), 0);
  for (void* block : {p, q, r}) EXPECT_TRUE(heap_.Owns(block) && Address(block) % 16 == 0);
  First::Free(user_, p);
  Last::Free(q, user_);
  Bound::Free(r);
  Bound::Free(nullptr);
}

TEST_F(Callbacks, CallocZeroes) {
  for (void* p : {First::Calloc(user_, 25U, 4U), Bound::Calloc(4, 25)}) {
    EXPECT_EQ(std::count(static_cast<char*>(p), static_cast<char*>(p) + 100, 0), 100);
    Bound::Free(p);
  }
}

TEST_F(Callbacks, AlignmentSurvivesReallocAndSizeZeroFrees) {
  enum Purpose { kObject };
  void* (*const alloc)(void*, std::size_t, std::size_t, Purpose) = First::AlignedAlloc;
  void* (*const realloc)(void*, void*, std::size_t, std::size_t, Purpose) = First::AlignedRealloc;
  for (std::size_t align = 1; align <= 8192; align *= 2) {
    void* p = alloc(user_, 1, align, kObject);
    void* q = Bound::AlignedAlloc(1, align);
    EXPECT_EQ((Address(p) | Address(q)) % align, 0U);
    *static_cast<char*>(p) = 'p';
    p = realloc(user_, p, 20000, align, kObject);
    q = Bound::AlignedRealloc(q, 20000, align);
    EXPECT_EQ((Address(p) | Address(q)) % align, 0U);
    EXPECT_EQ(*static_cast<char*>(p), 'p');
    EXPECT_EQ(realloc(user_, p, 0, align, kObject), nullptr);
    EXPECT_EQ(Bound::AlignedRealloc(q, 0, align), nullptr);
  }
}

TEST_F(Callbacks, LuaShrinksInAFullHeapAndIgnoresItsTypeTag) {
  EXPECT_EQ(First::Lua(user_, nullptr, 5, 0), nullptr);
  void* p = First::Lua(user_, nullptr, 5, 5000);
  std::vector<void*> filler;
  while (void* block = First::Alloc(user_, 1)) filler.push_back(block);
  EXPECT_EQ(First::Lua(user_, p, 5000, 10000), nullptr);
  p = First::Lua(user_, p, 5000, 100);
  ASSERT_NE(p, nullptr);
  EXPECT_EQ(First::Lua(user_, p, 100, 0), nullptr);
  for (void* block : filler) First::Free(user_, block);
}

TEST_F(Callbacks, ImpossibleRequestsGiveNull) {
  void* p = Bound::Alloc(8);
  EXPECT_EQ(Bound::Alloc(-1), nullptr);
  EXPECT_EQ(Bound::Alloc((std::uint64_t{1} << 32) + 8), nullptr);
  EXPECT_EQ(Bound::Calloc(SIZE_MAX / 2 + 2, 2), nullptr);
  EXPECT_EQ(Bound::AlignedAlloc(8, 24), nullptr);
  EXPECT_EQ(Bound::Realloc(p, kBudget), nullptr);
  EXPECT_EQ(Last::Realloc(p, -5, user_), nullptr);
  Bound::Free(p);
}

TEST_F(Callbacks, TheHandlerCanBeChosenInPlaceOfNull) {
  using Strict = strata::UserFirstCallbacks<OnFailure::kCallHandler>;
  using StrictLast = strata::UserLastCallbacks<OnFailure::kCallHandler>;
  using StrictBound = strata::BoundCallbacks<struct Library, OnFailure::kCallHandler>;
  StrictBound::Bind(strata::AllocatorRef(heap_));
  void* p = Strict::Alloc(user_, 8);
  constexpr auto kFull = strata::ErrorKind::kOutOfMemory;
  EXPECT_EQ(KindOf([&] { return Strict::Calloc(user_, kBudget, 1); }), kFull);
  EXPECT_EQ(KindOf([&] { return Strict::Lua(user_, p, 8, kBudget); }), kFull);
  EXPECT_EQ(KindOf([&] { return StrictLast::Alloc(kBudget, user_); }), kFull);
  EXPECT_EQ(KindOf([&] { return StrictBound::Realloc(p, kBudget); }), kFull);
  Strict::Free(user_, p);
}

TEST_F(Callbacks, FileAndLineReachTheLeakReport) {
  void* (*const alloc)(std::size_t, const char*, unsigned) = Bound::AllocAt;
  void* a = alloc(400, "a.c", 1);
  void* b = Bound::ReallocAt(alloc(1, nullptr, 0), 300, "b.c", 2);
  void* c = First::AllocAt(user_, 200, "c.c", 3);
  void* d = First::ReallocAt(user_, nullptr, 100, "d.c", 4);
  std::string sites;
  for (const strata::LeakSite& site : strata::LeaksSince({}, heap_).sites)
    sites += site.file + ":" + std::to_string(site.line) + " ";
  EXPECT_EQ(sites, strata::kDebug ? "a.c:1 b.c:2 c.c:3 d.c:4 " : "");
  for (void* p : {a, b}) Bound::FreeAt(p, "e.c", 5);
  for (void* p : {c, d}) First::FreeAt(user_, p, "f.c", 6U);
}

TEST_F(Callbacks, UnboundOnesAreResidentEvenInsideALevel) {
  using Other = strata::BoundCallbacks<struct OtherLibrary>;
  strata::BeginLevel("callbacks");
  void* p = Other::Alloc(8);
  void* q = First::Alloc(nullptr, 8);
  strata::EndLevel();
  EXPECT_TRUE(strata::Resident().Owns(p) && strata::Resident().Owns(q));
  Other::Free(p);
  First::Free(nullptr, q);
}

// The types are those of flecs's `calloc_` and of QuickJS-ng's `js_malloc_usable_size`.
TEST_F(Callbacks, ZeroingTakesOneSizeAndMeasuringAConstBlock) {
  void* (*const zeroed)(std::int32_t) = Bound::AllocZeroed;
  using Measure = std::size_t (*)(const void*);
  for (const std::int32_t size : {100, 50000}) {
    Bound::Free(std::memset(Bound::Alloc(size), 1, static_cast<std::size_t>(size)));
    for (void* p : {zeroed(size), First::AllocZeroed(user_, size)}) {
      EXPECT_EQ(std::count(static_cast<char*>(p), static_cast<char*>(p) + size, 0), size);
      for (const Measure measure : {Measure{Bound::UsableSize}, Measure{First::UsableSize}})
        EXPECT_EQ(measure(p), heap_.UsableSize(p));
      Bound::Free(p);
    }
  }
  EXPECT_EQ(zeroed(-1), nullptr);
  EXPECT_EQ(First::UsableSize(nullptr), 0U);
  strata::Level level;
  const std::span<std::byte> block = level.NewArray<std::byte>(4096);
  strata::VariableHeap inside({.buffer = block});
  void* p = inside.Alloc(100);
  EXPECT_EQ(First::UsableSize(p), inside.UsableSize(p));
  EXPECT_GE(First::UsableSize(level.Alloc(5000)), 5000U);
  inside.Free(p);
}

}  // namespace
