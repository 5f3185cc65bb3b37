// The error handler. The conformance suite has the errors that every allocator shares.
#include <gtest/gtest.h>

#include "strata/strata.hpp"
#include "support/errors.hpp"
#include "support/sizes.hpp"

namespace strata_test {
namespace {

using strata::Error;
using strata::ErrorAction;

using strata_test::kMiB;

ErrorAction Continue(const Error& /*error*/) { return ErrorAction::kContinue; }
ErrorAction Retry(const Error& /*error*/) { return ErrorAction::kRetry; }

TEST(Handler, SettingOneReturnsThePreviousAndNullIsTheDefault) {
  const strata::ErrorHandler original = strata::SetErrorHandler(Continue);
  EXPECT_NE(original, nullptr);
  EXPECT_EQ(strata::SetErrorHandler(nullptr), &Continue);
  EXPECT_EQ(strata::SetErrorHandler(original), original);
}

TEST(Handler, ContinuingSkipsTheFaultyCall) {
  const WithHandler handler(Continue);
  const auto kept = strata::MakeUnique<int>(4);
  int local = 0;
  strata::Free(&local);
  strata::EndLevel();
  strata::Resident().Reset();
  EXPECT_EQ(strata::Realloc(&local, 8), nullptr);
  EXPECT_EQ(strata::UsableSize(&local), 0U);
  EXPECT_TRUE(*kept == 4 && strata::Resident().Owns(kept.get()) && strata::Resident().Validate());
}

TEST(Handler, MayUseTheAllocatorThatFailed) {
  static strata::Locked<strata::VariableHeap>* failing = nullptr;
  static void* ballast = nullptr;
  strata::Locked<strata::VariableHeap> heap({.budget = kMiB});
  failing = &heap;
  void* grown = heap.Alloc(100);
  ballast = heap.Alloc(kMiB / 2);
  const WithHandler handler([](const Error& /*error*/) {
    EXPECT_EQ(strata::detail::Access::Base(*failing).user.load(), 0U) << "its lock is held";
    EXPECT_GT(strata::TotalStats().used, kMiB / 2 - 1);
    strata::Free(std::exchange(ballast, nullptr));
    strata::Trim();
    return ErrorAction::kRetry;
  });
  heap.Free(heap.Realloc(grown, kMiB / 2));
  EXPECT_EQ(ballast, nullptr);
}

TEST(Message, GivesTheFiguresAndTheCure) {
  strata::StackAllocator audio({.name = "audio", .budget = 32 * kMiB});
  static_cast<void>(audio.Alloc(61 * kMiB / 2));
  const auto error = ErrorOf([&] { return audio.Alloc(2 * kMiB, 16, {"mixer.cpp", 88}); });
  ASSERT_TRUE(error);
  EXPECT_EQ(error->message,
            "strata: \"audio\" is out of memory: 2 MiB asked at mixer.cpp:88"
            "; 30.5 MiB used, 30.5 MiB of 32 MiB committed. Raise the budget \"audio\".");
}

TEST(Message, KeepsANameAsTextHoweverOddOrLong) {
  for (const std::string& name : {std::string("%s%n%d"), std::string(300, 'n')}) {
    strata::Heap heap({.name = name, .budget = 1});
    const auto error = ErrorOf([&] { return heap.Alloc(1); });
    EXPECT_TRUE(error && error->Says(name.substr(0, 200)) && error->Says("Raise the budget"));
  }
}

TEST(HandlerDeathTest, TheDefaultPrintsAndAborts) {
  strata::Heap heap({.name = "tiny", .budget = 1});
  int local = 0;
  EXPECT_DEATH_IF_SUPPORTED(static_cast<void>(heap.Alloc(1)), "strata: \"tiny\" is out of memory");
  EXPECT_DEATH_IF_SUPPORTED(static_cast<void>(strata::Alloc(SIZE_MAX)), "overflows");
  EXPECT_DEATH_IF_SUPPORTED(strata::Free(&local), "foreign pointer");
  EXPECT_DEATH_IF_SUPPORTED(strata::EndLevel(), "has no level to end");
  EXPECT_DEATH_IF_SUPPORTED(static_cast<void>(strata::Handle<std::string>()->size()), "empty handle");
}

TEST(HandlerDeathTest, AnAnswerThatCannotBeHonouredAborts) {
  strata::Heap heap({.budget = 1});
  {
    const WithHandler handler(Continue);
    EXPECT_DEATH_IF_SUPPORTED(static_cast<void>(heap.Alloc(1)), "out of memory");
  }
  const WithHandler handler(Retry);
  EXPECT_DEATH_IF_SUPPORTED(static_cast<void>(heap.Alloc(1, 3)), "power of two");
  EXPECT_DEATH_IF_SUPPORTED(strata::EndLevel(), "has no level to end");
}

TEST(HandlerDeathTest, EndingAnAllocatorThatAScopeNamesAborts) {
  const auto end_under_scope = [](bool stack) {
    std::optional<strata::Level> level(strata::Options{.name = "named"});
    const strata::Scope scope(stack ? strata::AllocatorRef(level->Stack()) : strata::AllocatorRef(*level));
    level.reset();
  };
  EXPECT_DEATH_IF_SUPPORTED(end_under_scope(false), "\"named\" is ending while a Scope still names it");
  EXPECT_DEATH_IF_SUPPORTED(end_under_scope(true), "\"named\" is ending while a Scope still names it");
}

}  // namespace
}  // namespace strata_test
