// The yojimbo adapter's allocators. The example in examples/yojimbo is the test with a client and a server.
#include "strata/adapters/yojimbo.hpp"

#include <gtest/gtest.h>

#include <set>
#include <string>

#include "strata/core/registry.hpp"
#include "strata/debug/leaks.hpp"
#include "support/errors.hpp"
#include "support/sizes.hpp"

namespace {

using strata_test::ErrorOf;

#ifdef STRATA_TEST_WRONG_MODE

TEST(Yojimbo, HeadersInAnotherModeThanTheLibraryAreRefused) {
  const auto error = ErrorOf([] { const strata::YojimboAllocator parent; });
  ASSERT_TRUE(error.has_value());
  EXPECT_TRUE(error->Says(YOJIMBO_DEBUG_MEMORY_LEAKS ? "Define YOJIMBO_RELEASE" : "Define YOJIMBO_DEBUG"));
}

#else

using strata_test::kMiB;

class Yojimbo : public testing::Test {
 protected:
  void TearDown() override { EXPECT_EQ(heap_.GetStats().blocks, 0U); }

  strata::Heap heap_{{.name = "network", .budget = 4 * kMiB}};
  strata::YojimboAllocator parent_{heap_};
  strata::YojimboAdapter adapter_;
};

TEST_F(Yojimbo, AParentThatRunsOutReportsOrSetsTheErrorLevel) {
  const auto error = ErrorOf([this] { return YOJIMBO_ALLOCATE(parent_, 10 * kMiB); });
  ASSERT_TRUE(error.has_value());
  EXPECT_TRUE(error->Says("Raise the budget \"network\""));

  strata::YojimboAllocator lenient(heap_, strata::OnFailure::kReturnNull);
  void* memory = YOJIMBO_ALLOCATE(lenient, 10 * kMiB);
  EXPECT_EQ(memory, nullptr);
  EXPECT_EQ(lenient.GetErrorLevel(), yojimbo::ALLOCATOR_ERROR_OUT_OF_MEMORY);
  EXPECT_EQ(strata_test::KindOf([&] { return adapter_.CreateAllocator(lenient, memory, 10 * kMiB); }),
            strata::ErrorKind::kOutOfMemory);
}

TEST_F(Yojimbo, AChildStaysInItsBlockAndReportsYojimbosLines) {
  auto* memory = static_cast<char*>(YOJIMBO_ALLOCATE(parent_, kMiB));
  yojimbo::Allocator* child = adapter_.CreateAllocator(parent_, memory + 1, kMiB - 1);
  const strata::Checkpoint checkpoint = strata::TakeCheckpoint();
  {
    const yojimbo::BitArray bits(*child, 8000);
    const strata::LeakReport report = strata::LeaksSince(checkpoint);
    EXPECT_EQ(report.bytes, strata::kDebug ? 1000U : 0U);
    for (const strata::LeakSite& site : report.sites) {
      EXPECT_TRUE(site.file.ends_with("yojimbo_bit_array.h") && site.line > 0) << site.file;
      EXPECT_TRUE(site.allocator.starts_with("yojimbo_child_")) << site.allocator;
    }
  }
  auto* p = static_cast<char*>(YOJIMBO_ALLOCATE(*child, kMiB / 2));
  EXPECT_TRUE(p > memory && p + kMiB / 2 <= memory + kMiB && strata::detail::Address(p) % 16 == 0);
  EXPECT_EQ(child->GetErrorLevel(), yojimbo::ALLOCATOR_ERROR_NONE);
  EXPECT_EQ(YOJIMBO_ALLOCATE(*child, kMiB / 2), nullptr);
  EXPECT_EQ(child->GetErrorLevel(), yojimbo::ALLOCATOR_ERROR_OUT_OF_MEMORY);
  EXPECT_EQ(parent_.GetErrorLevel(), yojimbo::ALLOCATOR_ERROR_NONE);
  YOJIMBO_FREE(*child, p);
  YOJIMBO_DELETE(parent_, Allocator, child);
  YOJIMBO_FREE(parent_, memory);
}

TEST_F(Yojimbo, ChildrenHaveNamesOfTheirOwnAndFitTheManualsBudget) {
  constexpr std::size_t kChildren = 65;  // A full server.
  strata::Heap heap({.budget = kChildren * (kMiB + 32 * strata_test::kKiB) + kMiB});
  strata::YojimboAllocator parent(heap);
  void* blocks[kChildren];
  yojimbo::Allocator* children[kChildren];
  for (std::size_t i = 0; i != kChildren; ++i)
    children[i] = adapter_.CreateAllocator(parent, blocks[i] = YOJIMBO_ALLOCATE(parent, kMiB), kMiB);
  std::set<std::string> names;
  strata::ForEachAllocator([&names](strata::AllocatorRef each) {
    if (each.Name().starts_with("yojimbo_child_")) names.emplace(each.Name());
  });
  EXPECT_EQ(names.size(), kChildren);
  for (std::size_t i = 0; i != kChildren; ++i) {
    YOJIMBO_DELETE(parent, Allocator, children[i]);
    YOJIMBO_FREE(parent, blocks[i]);
  }
}

#endif

}  // namespace
