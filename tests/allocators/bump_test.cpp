// The stack and frame allocators' own promises.
#include <gtest/gtest.h>

#include <stdexcept>
#include <thread>

#include "model/mortal.hpp"
#include "model/shadow.hpp"
#include "strata/allocators/frame_allocator.hpp"
#include "strata/allocators/locked.hpp"
#include "support/errors.hpp"

namespace strata_test {
namespace {

using strata::ErrorKind;
using strata::StackAllocator;
using strata::detail::Address;

TEST(Bump, BlocksHaveNoHeaderAndFreeDoesNothing) {
  StackAllocator stack;
  strata::FrameAllocator frame;
  strata::DoubleFrameAllocator double_frame;
  for (strata::AllocatorRef a : std::initializer_list<strata::AllocatorRef>{stack, frame, double_frame}) {
    void* first = a.Alloc(24, 8);
    a.Free(first);
    EXPECT_EQ(Address(a.Alloc(24, 8)) - Address(first), strata::kDebug ? 56U : 24U) << a.Name();
    EXPECT_EQ(a.GetStats().used, 48U);
  }
}

TEST(Stack, RewindReusesTheSamePlaceAcrossChunks) {
  StackAllocator stack;
  StackAllocator neighbour;
  static_cast<void>(stack.Alloc(100));
  const auto marker = stack.Mark();
  void* first = stack.Alloc(100);
  for (int i = 0; i != 40; ++i) static_cast<void>(stack.Alloc(100 * kKiB) == neighbour.Alloc(100 * kKiB));
  stack.Rewind(marker);
  EXPECT_EQ(stack.Alloc(100), first);
  EXPECT_LT(stack.GetStats().committed, kMiB);
  EXPECT_TRUE(stack.Validate());
}

TEST(Stack, RewindGivesBackAVastScratchBlock) {
  StackAllocator stack;
  const auto marker = stack.Mark();
  static_cast<void>(stack.Alloc(12 * kMiB));
  stack.Rewind(marker);
  EXPECT_LE(stack.GetStats().committed, 4 * kMiB);
}

TEST(Stack, AMarkerAboveTheTopOrOfAnotherStackIsAnError) {
  StackAllocator stack;
  const StackAllocator other;
  const auto bottom = stack.Mark();
  static_cast<void>(stack.Alloc(100));
  const auto above = stack.Mark();
  stack.Rewind(bottom);
  static_cast<void>(stack.Alloc(10));
  for (const auto& marker : {above, other.Mark(), StackAllocator::Marker()}) {
    EXPECT_EQ(KindOf([&] { stack.Rewind(marker); }), ErrorKind::kInvalidArgument);
  }
  EXPECT_EQ(stack.GetStats().used, 10U);
}

// The marker was released once, and the stack has since grown past it.
TEST(Stack, AnOutdatedMarkerLeavesNoDestructorInReleasedMemory) {
  std::string deaths;
  StackAllocator stack;
  const auto bottom = stack.Mark();
  static_cast<void>(stack.NewScoped<Mortal>(deaths, 'a'));
  const auto outdated = stack.Mark();
  stack.Rewind(bottom);
  static_cast<void>(stack.Alloc(1000));
  static_cast<void>(stack.NewScoped<Mortal>(deaths, 'b'));
  EXPECT_EQ(KindOf([&] { stack.Rewind(outdated); }), ErrorKind::kInvalidArgument);
  EXPECT_EQ(deaths, "a");
  stack.Rewind(bottom);
  EXPECT_EQ(deaths, "ab");
}

TEST(Stack, AMarkerMayLieInTheMemoryThatItReleases) {
  StackAllocator stack;
  stack.Rewind(*stack.New<StackAllocator::Marker>(stack.Mark()));
  EXPECT_EQ(stack.GetStats().used, 0U);
}

TEST(NewScoped, RunsNewestFirstAtRewindResetAndDestruction) {
  std::string deaths;
  {
    strata::Locked<StackAllocator> stack;
    static_cast<void>(stack.NewScoped<Mortal>(deaths, 'a'));
    static_cast<void>(stack.NewScoped<Mortal>(deaths, 'b'));
    const auto marker = stack.Mark();
    static_cast<void>(stack.NewScoped<Mortal>(deaths, 'c'));
    static_cast<void>(stack.New<Mortal>(deaths, 'x'));
    static_cast<void>(stack.NewScoped<Mortal>(deaths, 'd'));
    stack.Rewind(marker);
    stack.Rewind(marker);
    EXPECT_EQ(deaths, "dc");
    stack.Reset();
    EXPECT_EQ(deaths, "dcba");
    static_cast<void>(stack.NewScoped<Mortal>(deaths, 'e'));
  }
  EXPECT_EQ(deaths, "dcbae");
}

TEST(NewScoped, ADestructorMayMakeAnother) {
  std::string deaths;
  StackAllocator stack;
  strata::FrameAllocator frame;
  stack.NewScoped<Mortal>(deaths, 'a')->last_words = [&] {
    static_cast<void>(stack.NewScoped<Mortal>(deaths, 'b'));
  };
  frame.NewScoped<Mortal>(deaths, 'c')->last_words = [&] {
    static_cast<void>(frame.NewScoped<Mortal>(deaths, 'd'));
  };
  stack.Reset();
  frame.Reset();
  EXPECT_EQ(deaths, "abcd");
}

TEST(NewScoped, RunsNoDestructorAfterAThrowAndCostsNothingWithoutOne) {
  StackAllocator stack;
  EXPECT_EQ(*stack.NewScoped<int>(7), 7);
  EXPECT_EQ(stack.GetStats().used, sizeof(int));
  Probe::on_construct = [](Probe& /*probe*/) { throw std::runtime_error("no"); };
  Probe::on_destroy = [](Probe& /*probe*/) { ADD_FAILURE(); };
  EXPECT_THROW(static_cast<void>(stack.NewScoped<Probe>()), std::runtime_error);
  stack.Reset();
  Probe::on_construct = Probe::on_destroy = nullptr;
}

TEST(Stack, TakesBackWhatAConstructorThrewInUnlessABlockCameAfter) {
  StackAllocator stack;
  int* before = stack.New<int>(7);
  static_cast<void>(stack.New<int>());
  const std::size_t used = stack.GetStats().used;
  int* after = nullptr;
  bool allocates = false;
  Probe::on_construct = [&](Probe& /*probe*/) {
    if (allocates) after = stack.New<int>(8);
    throw std::runtime_error("no");
  };
  EXPECT_THROW(static_cast<void>(stack.NewArray<Probe>(1'000'000 / sizeof(Probe))), std::runtime_error);
  EXPECT_THROW(static_cast<void>(stack.NewScoped<Probe>()), std::runtime_error);
  EXPECT_LT(stack.GetStats().used, used + sizeof(Probe) + 64);
  allocates = true;
  EXPECT_THROW(static_cast<void>(stack.NewArray<Probe>(100)), std::runtime_error);
  Probe::on_construct = nullptr;
  static_cast<void>(stack.NewArray<Probe>(200));
  EXPECT_EQ(*before + *after, 15);
  EXPECT_TRUE(stack.Validate());
}

TEST(DoubleFrame, ABlockSurvivesExactlyOneSwap) {
  std::string deaths;
  strata::DoubleFrameAllocator frames;
  static_cast<void>(frames.NewScoped<Mortal>(deaths, 'a'));
  static_cast<void>(frames.NewScoped<Mortal>(deaths, 'b'));
  frames.Swap();
  static_cast<void>(frames.NewScoped<Mortal>(deaths, 'c'));
  EXPECT_EQ(deaths, "");
  frames.Swap();
  EXPECT_EQ(deaths, "ba");
  static_cast<void>(frames.NewScoped<Mortal>(deaths, 'd'));
  frames.Reset();
  EXPECT_EQ(deaths, "badc");
  EXPECT_EQ(frames.GetStats().used, 0U);
}

TEST(DoubleFrame, EachFrameGetsHalfOfABudgetOrBuffer) {
  std::vector<std::byte> buffer(strata::DoubleFrameAllocator::BufferSize(1000, 200));
  for (const strata::Options& options : {strata::Options{.budget = 480 * kKiB}, {.buffer = buffer}}) {
    strata::DoubleFrameAllocator frames(options);
    for (int i = 0; i != 2000; ++i) {
      ASSERT_NE(frames.TryAlloc(1000), nullptr) << i;
      if (i % 200 == 199) frames.Swap();
    }
  }
}

TEST(DoubleFrame, WhatAFrameTookAndDidNotUseServesTheNext) {
  strata::DoubleFrameAllocator frames({.budget = 8 * kPage});
  static_cast<void>(frames.Alloc(100));
  frames.Swap();
  EXPECT_LE(frames.GetStats().committed, kPage);
}

// The other thread's block keeps this one's window from being handed back.
TEST(Frame, TheRestOfAWindowThatWasGivenUpIsNotCountedAsUsed) {
  strata::FrameAllocator frame;
  std::size_t used = 0;
  const auto alloc = [&](std::size_t size) { used += frame.Alloc(size) != nullptr ? size : 0; };
  alloc(16);
  std::thread(alloc, 16).join();
  for (int i = 0; i != 20; ++i) alloc(3008);
  EXPECT_EQ(frame.GetStats().used, used);
}

}  // namespace
}  // namespace strata_test
