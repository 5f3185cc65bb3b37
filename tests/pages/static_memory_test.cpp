// Linux: a program that lives in `STRATA_STATIC_MEMORY` from before main.
#include <fstream>

#include "pages/bookkeeping.hpp"
#include "pages/everything.hpp"
#include "platform/os.hpp"
#include "report/json_value.hpp"
#include "stress/os_requests.hpp"
#include "support/errors.hpp"

STRATA_STATIC_MEMORY(24 * strata_test::kMiB);

namespace strata_test {
namespace {

const strata::UniquePtr<int> g_early = strata::MakeUnique<int>(7);

TEST(StaticMemory, TheOsIsAskedForNothingFromBeforeMain) {
  const std::span<const std::byte> memory = strata::detail::os::LinkedMemory();
  EXPECT_LT(strata::detail::Address(g_early.get()) - strata::detail::Address(memory.data()), memory.size());
  UseEverythingWithin(memory);
  EXPECT_EQ(*g_early, 7);
  EXPECT_EQ(MemoryRequests(), 0U);
}

// Holds all the memory that is left for Strata's own records.
class NoMemoryLeft {
 public:
  NoMemoryLeft() {
    for (std::size_t size = kMiB; size >= 4 * kKiB; size /= 2) {
      while (void* p = strata::detail::AllocBookkeeping(size)) taken_.push_back(new (p) std::size_t(size));
    }
  }
  ~NoMemoryLeft() {
    for (void* p : taken_) strata::detail::FreeBookkeeping(p, *static_cast<std::size_t*>(p));
  }

 private:
  std::vector<void*> taken_;
};

TEST(StaticMemory, AProfileWithoutMemoryIsRefusedOrDropsSamples) {
  EXPECT_NE(strata::WriteReport("never.pb.gz").error.find("Call StartProfile first"), std::string::npos);
  strata::Heap heap({.reserve = kMiB});
  std::vector<void*> blocks(2000);
  for (void*& p : blocks) p = heap.Alloc(40);
  {
    const NoMemoryLeft none;
    EXPECT_FALSE(strata::StartProfile());
  }
  ASSERT_TRUE(strata::StartProfile({1}));
  {
    const NoMemoryLeft none;
    for (void*& p : blocks) {
      heap.Free(p);
      p = heap.Alloc(40);
    }
  }
  for (void* p : blocks) heap.Free(p);
  strata::StopProfile();
  const NoMemoryLeft none;
  ASSERT_EQ(strata::WriteReport("full_memory.json").error, "");
  std::ifstream file("full_memory.json");
  const JsonValue profile =
      JsonValue::Parse(std::string(std::istreambuf_iterator<char>(file), {}))["profile"];
  EXPECT_GT(profile["dropped_samples"].number, 1000U);
  EXPECT_EQ(profile["live_bytes"].number, 0U);

  EXPECT_TRUE(heap.Validate());
}

TEST(StaticMemory, BlocksCanBeVisitedWhenNothingIsLeft) {
  strata::Heap heap;
  std::size_t blocks = 0;
  for (; blocks != 1000; ++blocks) static_cast<void>(heap.Alloc(40));
  const NoMemoryLeft none;
  strata::ForEachBlock(heap, [&](void* block, std::size_t /*size*/) {
    heap.Free(block);
    --blocks;
  });
  EXPECT_EQ(blocks, 0U);
}

TEST(StaticMemory, AnotherBlockIsAnError) {
  std::vector<std::byte> other(kMiB);
  EXPECT_EQ(KindOf([&] { strata::Initialize({.memory = other}); }), strata::ErrorKind::kInvalidCall);
}

}  // namespace
}  // namespace strata_test
