// How the arena moves objects, and what it gives back.
#include <array>
#include <string>

#include "allocators/arena_fixture.hpp"
#include "support/errors.hpp"

namespace strata_test {
namespace {

using strata::Handle;
using strata::HandleArena;
using strata::detail::Address;

TEST_F(Arena, StringsSurviveCompaction) {
  const auto text = [](std::size_t i) { return std::string(i % 40, static_cast<char>('a' + i % 26)); };
  std::vector<Handle<std::string>> strings;
  for (std::size_t i = 0; i != 500; ++i) {
    AddBytes(i % 3 == 0 ? 0 : i);
    strings.push_back(arena_.New<std::string>(text(i)));
  }
  const auto array = arena_.NewArray<std::string>(50);
  for (std::size_t i = 0; i != 50; ++i) array.Pin()[i] = text(i);
  Thin(7);
  EXPECT_GE(arena_.Compact(), 500 * sizeof(std::string));
  for (std::size_t i = 0; i != 500; ++i) ASSERT_EQ(*strings[i].Get(), text(i));
  ASSERT_EQ(array.Span().size(), 50U);
  for (std::size_t i = 0; i != 50; ++i) ASSERT_EQ(array.Span()[i], text(i));
  for (const auto handle : strings) arena_.Delete(handle);
  arena_.DeleteArray(array);
}

// Counts itself, and notices a move into memory that overlaps it.
template <std::size_t kSize>
struct Wary {
  explicit Wary(int& count) noexcept : alive(&count) { ++count; }
  Wary(Wary&& other) noexcept : alive(other.alive) {
    const std::uintptr_t distance = Address(this) - Address(&other);
    EXPECT_GE(std::min(distance, 0 - distance), sizeof(Wary));
    ++*alive;
  }
  ~Wary() { --*alive; }
  int* alive;
  std::array<char, kSize> bulk{};
};

TEST_F(Arena, AMoveConstructorNeverSeesOverlap) {
  int alive = 0;
  const auto gap = arena_.Alloc(1);
  const auto small = arena_.New<Wary<1000>>(alive);
  const auto wide_gap = arena_.Alloc(22000);
  const auto large = arena_.New<Wary<20000>>(alive);
  arena_.Free(gap);
  EXPECT_GE(arena_.Compact(), sizeof(Wary<1000>) + 22000) << "the large one has no room to move";
  arena_.Free(wide_gap);
  EXPECT_EQ(arena_.Compact(), sizeof(Wary<20000>));
  EXPECT_EQ(alive, 2);
  arena_.Delete(small);
  arena_.Delete(large);
  EXPECT_EQ(alive, 0);
}

struct MeddlingObject {
  explicit MeddlingObject(const std::function<void()>& action) noexcept : on_move(&action) {}
  MeddlingObject(MeddlingObject&& other) noexcept : on_move(other.on_move) { (*on_move)(); }
  const std::function<void()>* on_move;
};

TEST_F(Arena, AnObjectCannotBeDeletedWhileItMoves) {
  static int refusals = 0;
  const WithHandler handler([](const strata::Error& error) {
    refusals += error.kind == strata::ErrorKind::kPinned ? 1 : 0;
    return strata::ErrorAction::kContinue;
  });
  Handle<MeddlingObject> handle;
  const std::function<void()> delete_it = [&] { arena_.Delete(handle); };
  AddBytes(1000);
  handle = arena_.New<MeddlingObject>(delete_it);
  Thin(SIZE_MAX);
  arena_.Compact();
  EXPECT_TRUE(std::exchange(refusals, 0) == 1 && handle);
}

TEST_F(Arena, AMoveConstructorMayUseTheArena) {
  const WithQuarantine quarantine(0);
  const std::vector<std::uint8_t> noise = Noise(3, 20000);
  Choices choices(noise);
  int moves = 0;
  const std::function<void()> meddle = [&] {
    ++moves;
    if (choices.OneIn(2)) AddBytes(choices.Below(3000));
    if (choices.OneIn(2) && shadow_.Count() != 0) {
      arena_.Free(shadow_.Take(choices.Below(shadow_.Count())).block.handle);
    }
    EXPECT_EQ(arena_.Compact(), 0U);
  };
  for (int round = 0; round != 300; ++round) {
    AddBytes(choices.Below(3000), 2);
    static_cast<void>(arena_.New<MeddlingObject>(meddle));
    if (round % 10 != 9) continue;
    Thin(2);
    arena_.Compact(choices.Below(200 * kKiB));
    ASSERT_TRUE(arena_.Validate());
  }
  EXPECT_GT(moves, 300);
}

TEST_F(Arena, PagesThatCompactionEmptiesGoBack) {
  AddBytes(1000, 6000);
  Thin(10);
  EXPECT_GT(arena_.GetStats().committed, 5 * kMiB);
  int steps = 0;
  for (std::size_t moved = 0; (moved = arena_.Compact(20000)) != 0; ++steps) ASSERT_LE(moved, 20000U);
  EXPECT_GE(steps, 25);
  EXPECT_LT(arena_.GetStats().committed, kMiB);
  Thin(SIZE_MAX);
  arena_.Compact();
  EXPECT_EQ(arena_.GetStats().committed, 0U);
}

TEST_F(Arena, AnObjectLargerThanTheStepStillMoves) {
  AddBytes(100);
  AddBytes(30000);
  Thin(2);
  EXPECT_EQ(arena_.Compact(0), 0U);
  EXPECT_EQ(arena_.Compact(1), 30000U);
  EXPECT_EQ(arena_.Compact(1), 0U);
}

TEST_F(Arena, CompactionOfRandomLayoutsWithPinsEndsAndPacks) {
  for (std::uint32_t seed = 0; seed != 6; ++seed) {
    const std::vector<std::uint8_t> noise = Noise(seed, 2000);
    Choices choices(noise);
    while (!choices.Done()) {
      AddBytes(choices.Size() % (70 * kKiB));
      Shadow::Entry& entry = shadow_[shadow_.Count() - 1];
      if (choices.OneIn(10)) entry.pin = entry.block.handle.Pin();
    }
    Thin(3);
    for (int pass = 0; pass != 2; ++pass) {
      for (std::size_t total = 0, moved = 0; (moved = arena_.Compact(5000)) != 0; total += moved) {
        ASSERT_LE(total, 4 * shadow_.Bytes());
      }
      shadow_.Audit();
      for (std::size_t i = 0; i != shadow_.Count(); ++i) shadow_[i].pin = {};
    }
    EXPECT_LT(arena_.GetStats().committed, shadow_.Bytes() * 3 / 2 + 8 * kPage) << seed;
    Thin(SIZE_MAX);
  }
}

TEST(ArenaWithHoles, CompactsWhenThatMakesRoom) {
  std::vector<std::byte> buffer(kMiB);
  for (const strata::Options& options : {strata::Options{.budget = kMiB}, {.buffer = buffer}}) {
    HandleArena arena(options);
    std::vector<Handle<std::byte[]>> handles;
    while (const auto handle = arena.TryAlloc(1000)) handles.push_back(handle);
    for (std::size_t i = 0; i < handles.size(); i += 2) arena.Free(handles[i]);
    EXPECT_TRUE(arena.TryAlloc(400 * kKiB));
    arena.Reset();
  }
}

TEST_F(Arena, ThePagesBelowAPinnedObjectGoBack) {
  AddBytes(1000, 1000);
  shadow_[999].pin = shadow_[999].block.handle.Pin();
  Thin(1000);
  EXPECT_EQ(arena_.Compact(), 0U);
  EXPECT_LE(arena_.GetStats().committed, 4 * kPage);
}

// An object too large for the growth step gets a chunk to itself, and a small one shares it.
TEST_F(Arena, EmptyChunksGoBackAtOnceAndSparseOnesAreMerged) {
  const WithQuarantine quarantine(0);
  std::vector<Handle<std::byte[]>> large(8);
  for (auto& handle : large) handle = arena_.Alloc(2 * kMiB);
  AddBytes(8 * kKiB, 6);
  const std::size_t full = arena_.GetStats().committed;
  for (const auto handle : large) arena_.Free(handle);
  EXPECT_LT(arena_.GetStats().committed, full - 4 * kMiB);
  Thin(SIZE_MAX);
  // Ten small objects survive, a mebibyte apart, in at least five chunks.
  std::vector<Handle<std::byte[]>> between(10 * 128);
  for (std::size_t i = 0; i != between.size(); ++i) {
    between[i] = arena_.Alloc(8 * kKiB);
    if (i % 128 == 0) AddBytes(kKiB);
  }
  for (const auto handle : between) arena_.Free(handle);
  arena_.Compact();
  EXPECT_LE(arena_.GetStats().committed, 4 * kPage) << "two of them hold slots";
}

TEST(ArenaAtItsBudget, GivesBackTheSlotsOfAFirstRequestThatFailed) {
  HandleArena arena({.budget = 2 * kPage});
  EXPECT_FALSE(arena.TryAlloc(2 * kPage));
  arena.Trim();
  EXPECT_EQ(arena.GetStats().committed, 0U);
}

TEST(ArenaStep, LooksAtABoundedNumberOfObjects) {
  constexpr int kObjects = 20000;
  std::vector<std::byte> buffer(HandleArena::BufferSize(sizeof(int), kObjects + 4));
  HandleArena arena({.buffer = buffer});
  const auto first = arena.New<int>();
  const auto pin = arena.New<int>().Pin();
  Handle<int> late;
  for (int i = 0; i != kObjects; ++i) late = arena.New<int>();
  static_cast<void>(arena.New<int>());
  arena.Delete(first);
  arena.Delete(late);
  EXPECT_EQ(arena.Compact(100), 0U);
  EXPECT_EQ(arena.Compact(100), sizeof(int));
  arena.Reset();
}

}  // namespace
}  // namespace strata_test
