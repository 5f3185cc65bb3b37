// Linux: what the library asks of the OS and of malloc. Each test meets it unused, in a child.
#include "pages/everything.hpp"
#include "pages/region.hpp"
#include "stress/os_requests.hpp"
#include "stress/process.hpp"
#include "support/errors.hpp"

#if defined(__GLIBC__) && !defined(STRATA_TEST_SANITIZED) && !defined(STRATA_TEST_STATIC_LIBC)
namespace {
constinit thread_local volatile std::size_t g_mallocs = 0;

void* Counted(void* p) noexcept {
  g_mallocs = g_mallocs + 1;
  return p;
}
}  // namespace

// These take the place of glibc's, for operator new and for glibc itself too.
// NOLINTBEGIN(bugprone-reserved-identifier)
extern "C" {
void* __libc_malloc(std::size_t size);
void* __libc_calloc(std::size_t count, std::size_t size);
void* __libc_realloc(void* p, std::size_t size);
void* __libc_memalign(std::size_t align, std::size_t size);
void* malloc(std::size_t size) noexcept { return Counted(__libc_malloc(size)); }
void* calloc(std::size_t count, std::size_t size) noexcept { return Counted(__libc_calloc(count, size)); }
void* realloc(void* p, std::size_t size) noexcept { return Counted(__libc_realloc(p, size)); }
void* aligned_alloc(std::size_t align, std::size_t size) noexcept {
  return Counted(__libc_memalign(align, size));
}
}
// NOLINTEND(bugprone-reserved-identifier)

namespace strata_test {
namespace {

void ExpectNoMalloc() {
  const std::size_t before = g_mallocs;
  UseEverything([](const void* /*p*/) {});
  EXPECT_EQ(g_mallocs, before);
  void* volatile proof = ::operator new(1);
  ::operator delete(proof);
  EXPECT_EQ(g_mallocs, before + 1);
}

TEST_IN_CHILD(Os, NoAllocationPathCallsMallocOrOperatorNew) {
  ExpectNoMalloc();
  std::thread(ExpectNoMalloc).join();
}

}  // namespace
}  // namespace strata_test
#endif

namespace strata_test {
namespace {

TEST_IN_CHILD(Os, TrimAndEndFrameLowerResidentMemory) {
  strata::SetQuarantineSize(0);
  const auto touch = [] {
    strata::Free(std::memset(strata::Alloc(8 * kMiB), 1, 8 * kMiB));
    EXPECT_GE(ResidentBytes(), 8 * kMiB);
  };
  touch();
  strata::Trim();
  EXPECT_LE(ResidentBytes(), 256 * kKiB);
  touch();
  for (int frame = 0; frame != kFramesToCool; ++frame) strata::EndFrame();
  EXPECT_LE(ResidentBytes(), 256 * kKiB);
}

TEST_IN_CHILD(Os, SteadyFramesAskForNothing) {
  strata::SetQuarantineSize(0);
  const auto play = [] {
    for (int frame = 0; frame != kFramesToCool; ++frame) {
      for (int i = 0; i != 20; ++i) static_cast<void>(strata::Frame().Alloc(10 * kKiB));
      strata::EndFrame();
    }
    return MemoryRequests();
  };
  const std::size_t warm = play();
  EXPECT_GT(warm, 0U);
  EXPECT_LE(play(), warm + (strata::kDebug ? 20 : 0));  // The debug variant's history is still growing.
}

TEST_IN_CHILD(Os, LaterRegionsWorkLikeTheFirst) {
  UseSmallRegions();
  strata::Heap heap;
  Dice dice(1);
  std::vector<Stamped> blocks;
  for (int i = 0; i != 6; ++i) blocks.emplace_back(heap.Alloc(5 * kMiB), 5 * kMiB, dice);
  for (int i = 0; i != 4000; ++i) blocks.emplace_back(heap.Alloc(900), 900, dice);
  ASSERT_GE(strata::detail::Regions().size(), 4U);
  strata::detail::Page* page = nullptr;
  ASSERT_FALSE(strata::detail::FindNearPage(blocks.back().p, page));
  for (const Stamped& block : blocks) {
    ASSERT_TRUE(heap.Owns(block.p) && strata::Owns(block.p + block.size - 1));
    ASSERT_GE(strata::UsableSize(block.p), block.size);
  }
  UseEverything([](const void* p) { ASSERT_TRUE(strata::Owns(p)); });
  const void* inside = blocks[5].p + kMiB;
  std::thread([&] { ReleaseAll(blocks); }).join();
  ExpectEmpty(heap);
  EXPECT_FALSE(strata::Owns(inside));
}

// With a static musl, the requests of its own malloc would be counted too.
#if defined(__GLIBC__)
TEST_IN_CHILD(Os, InTheCallersBlockTheOsIsAskedForNothing) {
  std::vector<std::byte> dirty(24 * kMiB, std::byte{0xA5});
  const std::span<std::byte> memory = std::span(dirty).subspan(3, dirty.size() - 10);
  const std::size_t before = MemoryRequests();
  const strata::Heap made_earlier;
  strata::Initialize({.resident_needs = {{"module", kMiB}}, .memory = memory});
  UseEverythingWithin(memory);
  // It stays there after Shutdown, and only the same block can be given again.
  EXPECT_EQ(strata::Shutdown().blocks, 0U);
  UseEverythingWithin(memory);
  strata::Initialize({.memory = memory});
  EXPECT_EQ(KindOf([&] { strata::Initialize({.memory = memory.first(kMiB)}); }),
            strata::ErrorKind::kInvalidCall);
  EXPECT_EQ(MemoryRequests(), before);
  EXPECT_TRUE(dirty[2] == std::byte{0xA5} && dirty[dirty.size() - 7] == std::byte{0xA5});
}
#endif

TEST_IN_CHILD(Os, ABlockTooSmallForOnePageIsSimplyFull) {
  std::array<std::byte, 1000> memory{};
  const std::size_t before = MemoryRequests();
  strata::Initialize({.memory = memory});
  const std::optional<Caught> error = ErrorOf([] { return strata::Alloc(1); });
  ASSERT_TRUE(error.has_value());
  EXPECT_TRUE(error->Says("Give it a larger one")) << error->message;
  EXPECT_FALSE(strata::Owns(memory.data()));
  strata::Trim();
  EXPECT_EQ(MemoryRequests(), before);
}

}  // namespace
}  // namespace strata_test
