// The typed New and Delete, and sites.
#include <gtest/gtest.h>

#include <memory>
#include <string>
#include <vector>

#include "model/mortal.hpp"
#include "strata/strata.hpp"
#include "support/errors.hpp"

namespace strata_test {
namespace {

using strata::detail::Address;

struct Counted {
  template <class... Args>
  explicit Counted(Args... args) : count(sizeof...(args)) {
    ((digits = digits * 10 + args), ...);
  }
  std::size_t count;
  int digits = 0;
};

template <class A>
concept TakesBraces = requires(A& allocator) {
  allocator.template New<Counted>(1, {});
};
template <class A>
concept TakesOnlyBraces = requires(A& allocator) {
  allocator.template New<Counted>({});
};
template <class T>
concept ImplicitTakesBraces = requires {
  strata::New<T>(1, {});
};
static_assert(!TakesBraces<strata::Heap> && !TakesBraces<strata::HandleArena> &&
              !TakesBraces<strata::Pool<Counted>> && !TakesOnlyBraces<strata::Heap> &&
              !ImplicitTakesBraces<Counted>);

static_assert(strata::GeneralAllocator<strata::Level> && strata::GeneralAllocator<strata::AllocatorRef> &&
              strata::Allocator<strata::Pool<int>> && !strata::GeneralAllocator<strata::StackAllocator> &&
              !strata::Allocator<strata::HandleArena>);
static_assert(!std::is_move_constructible_v<strata::Heap> &&
              !std::is_move_constructible_v<strata::Pool<int>> &&
              !std::is_move_constructible_v<strata::Scope>);

TEST(New, PassesAnyNumberOfArgumentsInOrder) {
  strata::StackAllocator a;
  const Counted* made[] = {a.New<Counted>(),
                           a.New<Counted>(1),
                           a.New<Counted>(1, 2),
                           a.New<Counted>(1, 2, 3),
                           a.New<Counted>(1, 2, 3, 4),
                           a.New<Counted>(1, 2, 3, 4, 5),
                           a.New<Counted>(1, 2, 3, 4, 5, 6),
                           a.New<Counted>(1, 2, 3, 4, 5, 6, 7),
                           a.New<Counted>(1, 2, 3, 4, 5, 6, 7, 8),
                           a.New<Counted>(1, 2, 3, 4, 5, 6, 7, 8, 9)};
  int digits = 0;
  for (std::size_t count = 0; count != 10; ++count) {
    digits = digits * 10 + static_cast<int>(count);
    EXPECT_TRUE(made[count]->count == count && made[count]->digits == digits) << count;
  }
}

TEST(New, ASiteArgumentReachesTheConstructor) {
  struct Logged {
    explicit Logged(int /*id*/) {}
    Logged(int /*id*/, strata::Site /*site*/) : got_site(true) {}
    bool got_site = false;
  };
  EXPECT_TRUE(strata::MakeUnique<Logged>(1, strata::Here())->got_site);
  EXPECT_FALSE(strata::MakeUnique<Logged>(1)->got_site);
}

TEST(New, ForwardsReferencesAndPrefersParentheses) {
  struct Aggregate {
    int& reference;
    std::unique_ptr<int> owned;
  };
  int number = 0;
  const auto aggregate = strata::MakeUnique<Aggregate>(number, std::make_unique<int>(4));
  EXPECT_TRUE(&aggregate->reference == &number && *aggregate->owned == 4);
  EXPECT_EQ(*strata::MakeUnique<const std::vector<int>>(3U, 7), (std::vector{7, 7, 7}));
}

TEST(New, ValueInitialisesReusedMemory) {
  strata::StackAllocator stack;
  const auto marker = stack.Mark();
  for (int round = 0; round != 2; ++round) {
    EXPECT_EQ(std::exchange(*stack.New<int>(), 7), 0);
    for (int& element : stack.NewArray<int>(20)) EXPECT_EQ(std::exchange(element, 7), 0);
    stack.Rewind(marker);
  }
}

TEST(New, HonoursTheTypesAlignment) {
  struct alignas(4096) Wide {
    char first;
  };
  strata::BeginLevel("aligned");
  strata::HandleArena arena;
  for (int round = 0; round != 4; ++round) {
    for (const Wide* p : {strata::New<Wide>(), strata::NewArray<Wide>(3).data(), arena.New<Wide>().Get(),
                          arena.NewArray<Wide>(3).Get()}) {
      EXPECT_EQ(Address(p) % 4096, 0U);
    }
  }
  arena.Reset();
  strata::EndLevel();
}

TEST(Delete, WorksThroughAnyBaseWithAVirtualDestructor) {
  struct Left {
    virtual ~Left() = default;
    char bulk[2000] = {};
  };
  struct Right {
    virtual ~Right() = default;
  };
  struct Both : Left, virtual Right {
    explicit Both(std::string& deaths) : mortal(deaths, 'x') {}
    Mortal mortal;
  };
  std::string deaths;
  strata::Heap heap;
  strata::Pool<Both> pool;
  heap.Delete<Left>(heap.New<Both>(deaths));
  heap.Delete<const Right>(heap.New<Both>(deaths));
  pool.Delete<Right>(pool.New(deaths));
  strata::Delete<Right>(pool.New(deaths));
  EXPECT_EQ(deaths, "xxxx");
  EXPECT_EQ(heap.GetStats().blocks + pool.GetStats().blocks, 0U);
}

TEST(Delete, DestroysAnArrayLastElementFirst) {
  std::string deaths;
  const auto array = strata::NewArray<std::optional<Mortal>>(3);
  for (std::size_t i = 0; i != 3; ++i) array[i].emplace(deaths, "abc"[i]);
  strata::DeleteArray(array);
  EXPECT_EQ(deaths, "cba");
}

TEST(Site, IsTheCallersLine) {
  strata::Level level({.budget = 1});
  strata::HandleArena arena({.budget = 1});
  strata::Pool<int> pool({.budget = 1});
  const strata::Scope scope(level);
  const auto expect_line = [](int line, const std::optional<Caught>& error) {
    ASSERT_TRUE(error);
    EXPECT_EQ(error->line, line);
    EXPECT_TRUE(error->Says("typed_test.cpp:" + std::to_string(line))) << error->message;
  };
  expect_line(__LINE__, ErrorOf([] { return strata::Alloc(1); }));
  expect_line(__LINE__, ErrorOf([] { return strata::Realloc(nullptr, 1); }));
  expect_line(__LINE__, ErrorOf([] { return strata::New<int>(); }));
  expect_line(__LINE__, ErrorOf([] { return strata::New<Counted>(1, 2, 3, 4, 5, 6, 7, 8); }));
  expect_line(__LINE__, ErrorOf([] { return strata::NewArray<int>(2); }));
  expect_line(__LINE__, ErrorOf([] { return strata::MakeUnique<int>(2); }));
  expect_line(__LINE__, ErrorOf([] { return new (strata::Here()) strata::Object; }));
  expect_line(__LINE__, ErrorOf([] { strata::EndLevel(); }));
  expect_line(__LINE__, ErrorOf([&] { return level.Stack().NewScoped<std::string>(); }));
  expect_line(__LINE__, ErrorOf([&] { return arena.New<int>(2); }));
  expect_line(__LINE__, ErrorOf([&] { return pool.New(2); }));
}

}  // namespace
}  // namespace strata_test
