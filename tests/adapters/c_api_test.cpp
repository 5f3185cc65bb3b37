#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <vector>

#include "adapters/c_program.h"
#include "strata/runtime/config.hpp"
#include "strata/runtime/level.hpp"
#include "strata/strata.h"
#include "support/errors.hpp"

namespace {

using strata::ErrorKind;
using strata_test::KindOf;

// A failure shows the line of c_program.c.
TEST(CApi, Blocks) { EXPECT_EQ(CheckBlocksInC(), 0); }
TEST(CApi, Heaps) { EXPECT_EQ(CheckHeapsInC(), 0); }
TEST(CApi, Levels) { EXPECT_EQ(CheckLevelsInC(), 0); }
TEST(CApi, Frames) { EXPECT_EQ(CheckFramesInC(), 0); }
TEST(CApi, Purging) { EXPECT_EQ(CheckPurgingInC(), 0); }
TEST(CApi, Pools) { EXPECT_EQ(CheckPoolsInC(), 0); }
TEST(CApi, Stacks) { EXPECT_EQ(CheckStacksInC(), 0); }
TEST(CApi, Fibers) { EXPECT_EQ(CheckFibersInC(), 0); }

// Here that of c_allocators.c, plus 1,000 times the kind.
TEST(CApi, Kinds) { EXPECT_EQ(CheckKindsInC(), 0); }
TEST(CApi, Handles) { EXPECT_EQ(CheckHandlesInC(), 0); }
TEST(CApi, Scratch) { EXPECT_EQ(CheckScratchInC(), 0); }
TEST(CApi, External) { EXPECT_EQ(CheckExternalInC(), 0); }

// And here that of c_setup.c.
const std::string kFile = strata::kDebug ? "c_api_debug.json" : "c_api_fast.json";
TEST(CApi, Errors) { EXPECT_EQ(CheckErrorsInC(), 0); }
TEST(CApi, Messages) { EXPECT_EQ(CheckMessagesInC(strata::kDebug), 0); }
TEST(CApi, Config) { EXPECT_EQ(CheckConfigInC(kFile.c_str()), 0); }
TEST(CApi, Reports) { EXPECT_EQ(CheckReportsInC(kFile.c_str(), strata::kDebug), 0); }

TEST(CApi, Leaks) {
  testing::internal::CaptureStderr();
  const int failed_line = CheckLeaksInC(strata::kDebug ? 1 : 0);
  const std::string printed = testing::internal::GetCapturedStderr();
  EXPECT_EQ(failed_line, 0);
  EXPECT_NE(printed.find(strata::kDebug ? "c_program.c:" : "not tracked"), std::string::npos) << printed;
}

TEST(CApi, SharesScopesWithCpp) {
  strata::Heap heap({.name = "shared"});
  const strata::Scope use(heap);
  void* p = STRATA_MALLOC(8);
  EXPECT_TRUE(heap.Owns(p));
  EXPECT_STREQ(strata_name(strata_current()), "shared");
  heap.Free(p);
}

TEST(CApi, ShutdownEndsBegunLevels) {
  strata_begin_level(nullptr);
  testing::internal::CaptureStderr();  // GoogleTest's own live blocks are listed.
  const strata_leaks leaks = strata_shutdown();
  static_cast<void>(testing::internal::GetCapturedStderr());
  EXPECT_EQ(leaks.tracked != 0, strata::kDebug);
  EXPECT_EQ(strata_current(), strata_resident());
}

TEST(CApi, DestroyTakesOnlyWhatWasCreated) {
  strata_allocator* level = strata_create_level("created", 0);
  for (strata_allocator* other :
       {strata_resident(), strata_frame(), strata_level_stack(level), strata_begin_level("begun")}) {
    EXPECT_EQ(KindOf([=] { strata_destroy(other, STRATA_HERE); }), ErrorKind::kInvalidArgument);
  }
  strata_end_level(STRATA_HERE);
  strata_destroy(level, STRATA_HERE);
  EXPECT_EQ(KindOf([=] { strata_destroy(level, STRATA_HERE); }), ErrorKind::kInvalidArgument);
}

TEST(CApi, DestroysManyAllocatorsInAnyOrder) {
  std::vector<strata_allocator*> all(500);
  for (strata_allocator*& each : all) each = strata_create_stack(nullptr, 0);
  std::shuffle(all.begin(), all.end(), std::mt19937(1));
  for (strata_allocator* each : all) {
    ASSERT_EQ(KindOf([=] { strata_destroy(each, STRATA_HERE); }), std::nullopt);
    ASSERT_EQ(KindOf([=] { strata_destroy(each, STRATA_HERE); }), ErrorKind::kInvalidArgument);
  }
}

TEST(CApi, AHandlerOfCppCanBeCalledAndPutBack) {
  static strata_error_handler previous;
  const auto error = strata_test::ErrorOf([] {
    previous = strata_set_error_handler([](const strata_error* each) { return previous(each); });
    EXPECT_THROW(strata_validate(nullptr), strata_test::Caught);
    strata_set_error_handler(previous);
    EXPECT_EQ(strata::SetErrorHandler(strata_test::ThrowError), strata_test::ThrowError);
    strata_end_level("game.c", 3);
  });
  ASSERT_TRUE(error.has_value());
  EXPECT_EQ(error->kind, ErrorKind::kInvalidCall);
}

TEST(CApi, ABadConfigurationSaysWhatToDo) {
  const auto says = [](const strata_config& config, const char* advice) {
    const auto error = strata_test::ErrorOf([&] { return strata_initialize(&config); });
    return error.has_value() && error->Says(advice);
  };
  const strata_named_size nameless{nullptr, 1};
  const strata_named_size need{"renderer", 2 << 20};
  strata_config configs[7] = {};
  configs[1].budget_count = 1;
  EXPECT_TRUE(says(configs[1], "null among its budgets"));
  configs[2].resident_needs = &nameless;
  configs[2].resident_need_count = 1;
  EXPECT_TRUE(says(configs[2], "each with a name"));
  configs[3].memory_size = 1;
  EXPECT_TRUE(says(configs[3], "both or neither"));
  configs[4].resident_needs = &need;
  configs[4].resident_need_count = 1;
  configs[4].total_budget = 1 << 20;
  EXPECT_TRUE(says(configs[4], "Raise the total budget"));
  configs[6].huge_pages = 3;
  EXPECT_TRUE(says(configs[6], "STRATA_HUGE_PAGES_AUTO"));
  STRATA_FREE(STRATA_MALLOC(1));
  configs[5].memory = configs;
  configs[5].memory_size = sizeof configs;
  EXPECT_TRUE(says(configs[5], "after Strata had taken pages"));
}

TEST(CApi, ALongFileErrorKeepsItsAdvice) {
  std::string path = "missing/";
  for (int i = 0; i != 300; ++i) path += "森/";
  const std::string whole = strata::WriteBudgets(path + "b").error;
  const std::string cut = strata_write_budgets((path + "b").c_str(), 25).error;
  const std::size_t gap = cut.find("...");
  ASSERT_NE(gap, std::string::npos) << cut;
  EXPECT_TRUE(whole.starts_with(cut.substr(0, gap)) && whole.ends_with(cut.substr(gap + 3))) << cut;
  for (const char next : {whole[gap], cut[gap + 3]}) EXPECT_NE(next & 0xC0, 0x80);
}

TEST(CApi, MarkersAreChecked) {
  strata_allocator* stack = strata_create_stack("scratch", 0);
  strata_allocator* level = strata_create_level("cave", 0);
  const auto rewind = [](strata_allocator* allocator, strata_marker marker) {
    return KindOf([&] { strata_rewind(allocator, marker, STRATA_HERE); });
  };
  const strata_marker bottom = strata_mark(stack);
  static_cast<void>(strata_alloc(stack, 64, 16, STRATA_HERE));
  const strata_marker top = strata_mark(stack);
  for (strata_allocator* other : {level, strata_level_stack(level), strata_frame(), {}})
    EXPECT_EQ(rewind(other, bottom), ErrorKind::kInvalidArgument);
  EXPECT_EQ(KindOf([=] { return strata_mark(level); }), ErrorKind::kInvalidArgument);
  EXPECT_EQ(rewind(stack, {}), ErrorKind::kInvalidArgument);
  EXPECT_EQ(rewind(stack, bottom), std::nullopt);
  EXPECT_EQ(rewind(stack, top), ErrorKind::kInvalidArgument);
  strata_destroy(stack, STRATA_HERE);
  strata_destroy(level, STRATA_HERE);
}

TEST(CApi, MisuseReachesTheHandlerWithItsLine) {
  strata_scope scope;
  EXPECT_EQ(KindOf([&] { strata_enter(&scope, nullptr, STRATA_HERE); }), ErrorKind::kInvalidArgument);
  strata_leave(&scope);
  EXPECT_EQ(KindOf([] { strata_enter(nullptr, strata_frame(), STRATA_HERE); }), ErrorKind::kInvalidArgument);
  EXPECT_EQ(KindOf([] { strata_swap_fiber_state(nullptr); }), ErrorKind::kInvalidArgument);
  EXPECT_EQ(KindOf([] { strata_silence_pointer_warnings(nullptr, 0); }), ErrorKind::kInvalidArgument);
  EXPECT_EQ(KindOf([] { strata_reset(nullptr, STRATA_HERE); }), ErrorKind::kInvalidArgument);
  EXPECT_EQ(KindOf([] { strata_reset(strata_resident(), STRATA_HERE); }), ErrorKind::kInvalidCall);
  EXPECT_EQ(KindOf([] { strata_end_level(STRATA_HERE); }), ErrorKind::kInvalidCall);
  EXPECT_EQ(KindOf([&] { STRATA_FREE(&scope); }), ErrorKind::kInvalidPointer);

  strata_allocator* heap = strata_create_heap("tight", 1 << 16);
  const auto error = strata_test::ErrorOf([=] { return strata_alloc(heap, 1 << 20, 16, "mixer.c", 88); });
  strata_destroy(heap, STRATA_HERE);
  ASSERT_TRUE(error.has_value());
  EXPECT_EQ(error->allocator, "tight");
  EXPECT_TRUE(error->Says("mixer.c:88"));
}

}  // namespace
