// Strata's unwinder beside the C++ runtime's. This file is optimised, so that most frames have no frame
// pointer.
#include <alloca.h>
#include <gtest/gtest.h>
#include <unwind.h>

#include <cstdlib>
#include <thread>
#include <vector>

#include "platform/stack.hpp"

namespace {

using Frames = std::vector<std::uintptr_t>;

int g_comparisons = 0;

__attribute__((noinline)) void Compare() {
  Frames ours(100);
  ours.resize(strata::detail::os::Unwind(ours));
  Frames theirs;
  _Unwind_Backtrace(
      [](_Unwind_Context* frame, void* to) -> _Unwind_Reason_Code {
        if (_Unwind_GetIP(frame) != 0) static_cast<Frames*>(to)->push_back(_Unwind_GetIP(frame));
        return _URC_NO_REASON;
      },
      &theirs);
  // The innermost frames are the two calls' own.
  ASSERT_GE(theirs.size(), 2U);
  ASSERT_GE(ours.size(), theirs.size());
#if !defined(__GLIBC__)
  // LLVM's unwinder leaves out a last frame that has no tables, such as musl's entry point.
  if (ours.back() != theirs.back()) ours.pop_back();
#endif
  EXPECT_EQ(Frames(ours.end() + 1 - std::ssize(theirs), ours.end()),
            Frames(theirs.begin() + 1, theirs.end()));
  ++g_comparisons;
}

void Use(void* p) { __asm__ volatile("" : : "r"(p) : "memory"); }

void Descend(std::size_t depth);

__attribute__((noinline)) void OfVariableSize(std::size_t depth) {
  void* room = alloca(100 * depth + 1);
  Descend(depth);
  Use(room);
}

__attribute__((noinline)) void Realigned(std::size_t depth) {
  alignas(128) char aligned[64];
  void* room = depth % 2 == 0 ? alloca(depth + 1) : nullptr;
  Descend(depth);
  Use(aligned);
  Use(room);
}

__attribute__((noinline)) void LargeAndWithACleanUp(std::size_t depth) {
  char large[70'000];
  const Frames cleaned(depth);
  Descend(depth);
  Use(large);
}

__attribute__((noinline)) void Descend(std::size_t depth) {
  Compare();
  if (depth != 0)
    (depth % 3 == 0 ? OfVariableSize : depth % 3 == 1 ? Realigned : LargeAndWithACleanUp)(depth - 1);
  Use(&depth);
}

TEST(Unwind, AgreesWithTheRuntimeOnEveryKindOfFrame) {
  for (int pass = 0; pass != 2; ++pass) {
    Descend(12);
    std::thread(Descend, 12).join();
    int numbers[] = {2, 1};
    std::qsort(numbers, 2, sizeof(int), [](const void*, const void*) { return Descend(0), 1; });
  }
  EXPECT_GE(g_comparisons, 2 * 27);  // A sanitizer's qsort compares once more.
}

}  // namespace
