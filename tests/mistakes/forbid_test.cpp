// `ForbidAllocations`.
#include "mistakes/deaths.hpp"
#include "strata/strata.h"

namespace strata_test {
namespace {

std::vector<std::string> g_forbidden;

// Returns the messages of the errors that `work` gets under a rule. The handler itself allocates.
std::vector<std::string> ForbiddenIn(const std::function<void()>& work) {
  const WithHandler handler([](const strata::Error& error) {
    EXPECT_EQ(error.kind, strata::ErrorKind::kForbidden);
    strata::Free(strata::Resident().Alloc(10));
    g_forbidden.emplace_back(error.message);
    return strata::ErrorAction::kContinue;
  });
  {
    const strata::ForbidAllocations rule(std::string("au") + "dio");
    work();
  }
  return std::exchange(g_forbidden, {});
}

TEST_IN_CHILD(Forbid, EachCallOnAGeneralAllocatorIsListedOnceAndServed) {
  strata::Heap heap;
  strata::VariableHeap variable;
  strata::BucketAllocator buckets;
  const auto use = [](auto& allocator) {
    for (const std::size_t size : {std::size_t{48}, 20 * kKiB, kMiB}) {
      allocator.Free(allocator.Alloc(size));
      EXPECT_EQ(ForbiddenIn([&] {
                  allocator.Free(allocator.Realloc(allocator.AllocZeroed(size), 3 * size));
                }).size(),
                3U);
    }
    ExpectEmpty(allocator);
  };
  use(heap);
  use(variable);
  use(buckets);
  strata::Free(strata::Alloc(48));
  const std::vector<std::string> said =
      ForbiddenIn([] { strata::Free(strata::Realloc(strata::Alloc(48), 49)); });
  ASSERT_EQ(said.size(), 3U);
  EXPECT_TRUE(Says(said[0], {Line(-2), "\"audio\"", "\"resident\""}));
}

TEST_IN_CHILD(Forbid, WhatHasRoomStaysAllowed) {
  std::vector<std::byte> buffer(64 * kKiB);
  strata::VariableHeap in_buffer({.buffer = buffer});
  strata::Pool<int> pool({.reserve = 256 * kKiB});
  strata::StackAllocator stack;
  static_cast<void>(stack.Alloc(16));
  const auto play = [&] {
    in_buffer.Free(in_buffer.Realloc(in_buffer.Alloc(100), 200));
    pool.Delete(pool.New());
    stack.Free(stack.Alloc(100));
    strata::Free(nullptr);
    for (int i = 0; i != 100; ++i) static_cast<void>(strata::Frame().Alloc(3000));
    strata::EndFrame();
  };
  for (int i = 0; i != 120; ++i) static_cast<void>(strata::Frame().Alloc(3000));
  strata::EndFrame();
  for (int frame = 0; frame != 3; ++frame) EXPECT_EQ(ForbiddenIn(play).size(), 0U);
  strata::Pool<int> empty;
  EXPECT_EQ(ForbiddenIn([&] {
              empty.Delete(empty.New());
              static_cast<void>(stack.Alloc(kMiB));
              static_cast<void>(strata::Frame().Alloc(8 * kMiB));
            }).size(),
            3U);
}

TEST_IN_CHILD(Forbid, ARuleCoversOnlyItsThreadOrFiber) {
  const auto use = [] { strata::Free(strata::Alloc(8)); };
  EXPECT_EQ(ForbiddenIn([&] {
              std::thread(use).join();
              strata::FiberState other;
              strata::SwapFiberState(other);
              use();
              strata::SwapFiberState(other);
              use();
            }).size(),
            2U);
  strata_rule rule;
  strata_forbid_allocations(&rule, "mixer");
  EXPECT_TRUE(Reports(use, strata::ErrorKind::kForbidden, {"\"mixer\""}));
  strata_allow_allocations(&rule);
  use();
}

}  // namespace
}  // namespace strata_test
