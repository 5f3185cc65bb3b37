// Levels, scopes, and the list of allocators.
#include <gtest/gtest.h>

#include <optional>

#include "model/drive.hpp"
#include "model/mortal.hpp"
#include "strata/strata.hpp"
#include "support/errors.hpp"

namespace strata_test {
#include "support/sizes.hpp"

namespace {
using strata::AllocatorRef;
using strata::ErrorKind;
using strata::Level;
using strata::Scope;

// The names that start with a dot, oldest first.
std::string Listed() {
  std::string names;
  strata::ForEachAllocator([&](AllocatorRef each) {
    if (each.Name().starts_with('.')) names += each.Name();
  });
  return names;
}

TEST(Runtime, RandomOperationsMatchTheShadow) {
  for (std::uint32_t seed = 0; seed != 12; ++seed) {
    const std::vector<std::uint8_t> noise = Noise(seed, 5000);
    Choices choices(noise);
    ASSERT_NO_THROW(DriveRuntime(choices, 16)) << seed;
  }
}

TEST(Level, TheSameCallFollowsTheInnermostLevel) {
  const auto resident = strata::MakeUnique<int>(1);
  Level& outer = strata::BeginLevel("outer");
  const int* first = strata::New<int>(2);
  const Level& inner = strata::BeginLevel("inner");
  const int* second = strata::New<int>(3);
  EXPECT_TRUE(strata::Resident().Owns(resident.get()) && outer.Owns(first) && inner.Owns(second));
  EXPECT_EQ(strata::CurrentLevel().Name(), "inner");
  strata::EndLevel();
  EXPECT_FALSE(strata::Owns(second));
  EXPECT_TRUE(strata::Current() == outer && outer.Owns(strata::New<int>()) && *first == 2);
  strata::EndLevel();
  EXPECT_EQ(strata::CurrentLevel().Name(), "resident");
  EXPECT_EQ(KindOf([] { strata::EndLevel(); }), ErrorKind::kInvalidCall);
}

TEST(Level, ItsStackAndHeapShareABudgetAndEndTogether) {
  Level level({.name = "shared", .budget = kMiB});
  void* packed = level.Stack().Alloc(600 * kKiB);
  EXPECT_EQ(level.TryAlloc(600 * kKiB), nullptr);
  EXPECT_NE(level.TryAlloc(300 * kKiB), nullptr);
  const auto error = ErrorOf([&] { return level.Stack().Alloc(300 * kKiB); });
  EXPECT_TRUE(error && error->Says("Raise the budget \"shared\""));
  EXPECT_TRUE(level.Owns(packed) && level.GetStats().used >= 900 * kKiB);
  level.Free(packed);
  level.Reset();
  EXPECT_EQ(level.GetStats().committed + level.Stack().GetStats().used, 0U);
}

TEST(Level, IdleHeapPagesServeItsStackAndTheReverse) {
  Level level({.budget = 8 * kPage});
  for (std::size_t size = 16; size < 140; size += 16) level.Free(level.Alloc(size));
  const auto marker = level.Stack().Mark();
  EXPECT_NE(level.Stack().TryAlloc(7 * kPage), nullptr);
  level.Stack().Rewind(marker);
  level.Stack().Trim();
  EXPECT_NE(level.TryAlloc(7 * kPage), nullptr);
}

TEST(Level, ScopedDestructorsRunBeforeItsHeapGoes) {
  std::string deaths;
  Level& level = strata::BeginLevel("scoped");
  auto* on_heap = strata::New<Mortal>(deaths, 'h');
  level.Stack().NewScoped<Mortal>(deaths, 'a')->last_words = [on_heap] { strata::Delete(on_heap); };
  static_cast<void>(level.Stack().NewScoped<Mortal>(deaths, 'b'));
  static_cast<void>(level.Stack().New<Mortal>(deaths, 'x'));
  strata::EndLevel();
  EXPECT_EQ(deaths, "bah");
}

TEST(Level, OwnedOnesEndInAnyOrder) {
  std::optional<Level> older(std::in_place);
  Level newer;
  Shadow shadow;
  for (std::size_t size = 1; size < 400 * kKiB; size += size / 8 + 1) {
    static_cast<void>(older->Alloc(size));
    shadow.Add({{newer.Alloc(size)}, size, 16});
  }
  older.reset();
  strata::Trim();
  EXPECT_NO_THROW(shadow.Audit());
}

TEST(Level, ResidentCannotBeReset) {
  EXPECT_EQ(KindOf([] { strata::Resident().Reset(); }), ErrorKind::kInvalidCall);
  EXPECT_EQ(KindOf([] { strata::Resident().Stack().Reset(); }), std::nullopt);
}

TEST(Scope, EntersAnyAllocatorButOnlyALevelIsTheCurrentLevel) {
  Level level;
  strata::VariableHeap heap;
  const Scope outer(level);
  {
    const Scope inner(heap);
    const auto object = strata::MakeUnique<int>();
    EXPECT_TRUE(heap.Owns(object.get()) && strata::Current() == heap && &strata::CurrentLevel() == &level);
  }
  EXPECT_TRUE(level.Owns(strata::New<int>()));
  EXPECT_EQ(KindOf([] { strata::EndLevel(); }), ErrorKind::kInvalidCall) << "a Scope begins no level";
}

TEST(Scope, KeepsItsLevelFromEnding) {
  Level& level = strata::BeginLevel("held");
  const int* object = strata::New<int>(4);
  for (const AllocatorRef part : {AllocatorRef(level), AllocatorRef(level.Stack())}) {
    const Scope scope(part);
    EXPECT_EQ(KindOf([] { strata::EndLevel(); }), ErrorKind::kInvalidCall);
  }
  EXPECT_TRUE(strata::Current() == level && *object == 4);
  strata::EndLevel();
}

TEST(Names, AreCopiedAndDefaultToTheClass) {
  for (const std::size_t length : {1U, 38U, 39U, 40U, 3000U}) {
    std::string name(length, 'n');
    const strata::Heap heap({.name = name});
    const Level& level = strata::BeginLevel(name);
    name.assign(length, 'x');
    EXPECT_EQ(heap.Name().data(), std::string(length, 'n'));
    EXPECT_EQ(level.Name(), heap.Name());
    strata::EndLevel();
  }
  EXPECT_EQ(strata::Pool<int>().Name(), "Pool");
  EXPECT_EQ(strata::Heap({.name = std::string_view("cut here").substr(0, 3)}).Name(), "cut");
}

TEST(List, HasEachLiveAllocatorOnceOldestFirst) {
  const Level level({.name = ".a"});
  std::optional<strata::Heap> heap(strata::Options{.name = ".b"});
  std::byte buffer[8];
  const strata::StackAllocator stack({.name = ".c", .buffer = buffer});
  EXPECT_EQ(Listed(), ".a.b.c");
  heap.reset();
  EXPECT_EQ(Listed(), ".a.c");
}

// Nothing runs the destructor of an allocator that lives in another's memory, so its host must end it.
class Guests : public testing::Test {
 protected:
  void MoveInto(AllocatorRef host) {
    auto* level = host.New<Level>(strata::Options{.name = ".level"});
    static_cast<void>(level->Stack().NewScoped<Mortal>(deaths_, 'x'));
    auto* arena = level->New<strata::HandleArena>(strata::Options{.name = ".arena"});
    handle_ = arena->New<int>(4);
    pages_ = handle_.Get();
    testing::internal::CaptureStderr();
  }
  void ExpectAlive() const { EXPECT_TRUE(Listed() == ".level.arena" && *handle_.Get() == 4); }
  void TearDown() override {
    const std::string printed = testing::internal::GetCapturedStderr();
    EXPECT_TRUE(Listed().empty() && deaths_ == "x" && !handle_ && !strata::Owns(pages_)) << printed;
  }

 private:
  std::string deaths_;
  strata::Handle<int> handle_;
  const void* pages_ = nullptr;
};

TEST_F(Guests, EndWithALevel) {
  MoveInto(strata::BeginLevel("host"));
  strata::EndLevel();
}

TEST_F(Guests, EndWithAFrame) {
  MoveInto(strata::Frame());
  strata::EndFrame();
}

TEST_F(Guests, EndAtTheSecondSwap) {
  MoveInto(strata::DoubleFrame());
  strata::EndFrame();
  ExpectAlive();
  strata::EndFrame();
}

TEST_F(Guests, EndAtARewindBelowThem) {
  static std::byte buffer[64 * kKiB];
  strata::StackAllocator stack({.buffer = buffer});
  const auto below = stack.Mark();
  MoveInto(stack);
  stack.Rewind(stack.Mark());
  ExpectAlive();
  stack.Rewind(below);
  EXPECT_EQ(Listed(), "");
}

}  // namespace
TEST(BeginLevel, TakesABudgetAndAReserve) {
  using strata_test::kMiB;
  const strata::Level& level = strata::BeginLevel({.name = "capped", .budget = 2 * kMiB, .reserve = kMiB});
  EXPECT_EQ(level.GetStats().committed, kMiB);
  EXPECT_EQ(strata::TryAlloc(3 * kMiB), nullptr);
  strata::EndLevel();
  EXPECT_EQ(strata::BeginLevel({"forest", 3}).Name(), "for");
  strata::EndLevel();
  EXPECT_EQ(strata_test::KindOf([] { strata::BeginLevel({.reserve = SIZE_MAX - 0xFFFF}); }),
            strata::ErrorKind::kOutOfMemory);
  EXPECT_EQ(&strata::CurrentLevel(), &strata::Resident());
}

}  // namespace strata_test
