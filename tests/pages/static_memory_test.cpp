// Linux: a program that lives in `STRATA_STATIC_MEMORY` from before main.
#include "core/system.hpp"
#include "pages/everything.hpp"
#include "stress/os_requests.hpp"
#include "support/errors.hpp"

STRATA_STATIC_MEMORY(24 * strata_test::kMiB);

namespace strata_test {
namespace {

const strata::UniquePtr<int> g_early = strata::MakeUnique<int>(7);

TEST(StaticMemory, TheOsIsAskedForNothingFromBeforeMain) {
  const std::span<const std::byte> memory = strata::detail::LinkedMemory();
  EXPECT_LT(strata::detail::Address(g_early.get()) - strata::detail::Address(memory.data()), memory.size());
  UseEverythingWithin(memory);
  EXPECT_EQ(*g_early, 7);
  EXPECT_EQ(MemoryRequests(), 0U);
}

TEST(StaticMemory, BlocksCanBeVisitedWhenNothingIsLeft) {
  strata::Heap heap;
  std::size_t blocks = 0;
  for (; blocks != 1000; ++blocks) static_cast<void>(heap.Alloc(40));
  std::vector<void*> bookkeeping;
  for (std::size_t size = kMiB; size >= 4 * kKiB; size /= 2) {
    while (void* p = strata::detail::AllocBookkeeping(size)) bookkeeping.push_back(new (p) std::size_t(size));
  }
  strata::ForEachBlock(heap, [&](void* block, std::size_t /*size*/) {
    heap.Free(block);
    --blocks;
  });
  for (void* p : bookkeeping) strata::detail::FreeBookkeeping(p, *static_cast<std::size_t*>(p));
  EXPECT_EQ(blocks, 0U);
}

TEST(StaticMemory, AnotherBlockIsAnError) {
  std::vector<std::byte> other(kMiB);
  EXPECT_EQ(KindOf([&] { strata::Initialize({.memory = other}); }), strata::ErrorKind::kInvalidCall);
}

}  // namespace
}  // namespace strata_test
