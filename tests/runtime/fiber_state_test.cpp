// `FiberState` on its own. fibers_test.cpp has real fibers.
#include <gtest/gtest.h>

#include <optional>
#include <string>
#include <thread>
#include <type_traits>

#if defined(__linux__)
#include <sys/wait.h>
#include <unistd.h>
#endif

#include "strata/strata.hpp"
#include "support/errors.hpp"

namespace {

using strata::Current;
using strata::FiberState;
using strata::SwapFiberState;

static_assert(std::is_nothrow_move_constructible_v<FiberState> && !std::is_copy_constructible_v<FiberState> &&
              !std::is_copy_assignable_v<FiberState>);

FiberState InALevel(const char* name) {
  FiberState state;
  SwapFiberState(state);
  strata::BeginLevel(name);
  SwapFiberState(state);
  return state;
}

void EndItsLevel(FiberState& state) {
  SwapFiberState(state);
  strata::EndLevel();
  SwapFiberState(state);
}

TEST(FiberStates, StartEmptyAndRedirectEvenTheInlinePath) {
  strata::Heap outer;
  const strata::Scope use(outer);
  FiberState state;
  for (int turn = 0; turn != 6; ++turn, SwapFiberState(state)) {
    for (int i = 0; i != 3; ++i) {
      void* p = strata::Alloc(24);
      EXPECT_TRUE(turn % 2 == 0 ? outer.Owns(p) : strata::Resident().Owns(p)) << turn;
      strata::Free(p);
    }
  }
}

TEST(FiberStates, CarryAScopeAndALevelToANewThread) {
  strata::Heap heap;
  FiberState state = InALevel("cave");
  SwapFiberState(state);
  std::optional<strata::Scope> scope(heap);
  SwapFiberState(state);
  EXPECT_EQ(Current(), strata::Resident());
  std::thread([&] {
    SwapFiberState(state);
    EXPECT_EQ(Current(), heap);
    scope.reset();
    EXPECT_EQ(Current().Name(), "cave");
    strata::EndLevel();
    SwapFiberState(state);
  }).join();
}

TEST(FiberStates, MoveButAreNotOverwritten) {
  static int errors;
  errors = 0;
  const strata_test::WithHandler handler([](const strata::Error& error) {
    errors +=
        error.kind == strata::ErrorKind::kInvalidCall && std::string(error.allocator) == "first" ? 1 : 100;
    return strata::ErrorAction::kContinue;
  });
  FiberState first;
  first = InALevel("first");
  FiberState second = InALevel("second");
  first = std::move(second);
  EXPECT_EQ(errors, 1);
  EndItsLevel(first);
  EndItsLevel(second);  // NOLINT(bugprone-use-after-move): the move was refused.
  EXPECT_EQ(errors, 1);
}

TEST(FiberStatesDeathTest, OneThatIsNotEmptyCannotBeDestroyed) {
  EXPECT_DEATH_IF_SUPPORTED(InALevel("cave"), "FiberState was destroyed .* \"cave\"");
}

TEST(FiberStatesDeathTest, AScopeThatEndsOnTheWrongFiberIsNamed) {
  const auto die = [] {
    FiberState other;
    const strata::Scope use(strata::Frame(), {"job.cpp", 12});
    SwapFiberState(other);
  };
  EXPECT_DEATH_IF_SUPPORTED(die(), "Scope on \"frame\" at job.cpp:12 ended on another");
}

#if defined(__linux__)
TEST(FiberStates, SurviveAFork) {
  FiberState state = InALevel("cave");
  const pid_t child = fork();
  for (int i = 0; i != 2; ++i) SwapFiberState(state);
  EndItsLevel(state);
  if (child == 0) _exit(0);
  int status = -1;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  EXPECT_EQ(status, 0);
}
#endif

}  // namespace
