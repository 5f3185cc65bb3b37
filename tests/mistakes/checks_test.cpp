// The checks that the fast variant always makes.
#include <sys/mman.h>
#include <unistd.h>

#include <csignal>

#include "mistakes/deaths.hpp"
#include "model/drive.hpp"

namespace strata_test {
namespace {

using strata::ErrorKind;

[[nodiscard]] std::string AddressText(const void* p) {
  char text[32];
  std::snprintf(text, sizeof text, "%p", p);
  return text;
}

TEST_IN_CHILD(Checks, RandomMistakesAreStoppedAndNoCorrectCallIs) {
  for (std::uint32_t seed = 1; seed <= (kSanitized || IsUnderQemu() ? 200 : 1500); ++seed) {
    const std::vector<std::uint8_t> noise = Noise(seed, 4000);
    Choices choices(noise);
    ASSERT_NO_THROW(DriveMistake(choices)) << "seed " << seed;
  }
}

TEST_IN_CHILD(Checks, ASecondFreeIsNamedAtAnySizeAndFromAnyThread) {
  for (const std::size_t size : {std::size_t{1}, std::size_t{48}, 2 * kKiB, 5 * kKiB, 100 * kKiB}) {
    for (int threads = 0; threads != 4; ++threads) {
      strata::Heap heap({.name = "audio"});
      const auto free = [&](void* p, bool elsewhere) {
        std::optional<Caught> error;
        const auto call = [&] { error = ErrorOf([&] { strata::Free(p); }); };
        elsewhere ? std::thread(call).join() : call();
        return error;
      };
      void* blocks[] = {heap.Alloc(size), heap.Alloc(size), heap.Alloc(size)};
      ASSERT_FALSE(free(blocks[1], threads % 2 != 0).has_value());
      const std::optional<Caught> error = free(blocks[1], threads / 2 != 0);
      ASSERT_TRUE(error.has_value()) << size;
      EXPECT_EQ(error->kind, ErrorKind::kDoubleFree) << error->message;
      EXPECT_TRUE(Says(error->message, {"checks_test.cpp:", AddressText(blocks[1])}));
      EXPECT_TRUE(size > 64 * kKiB || error->allocator == "audio");
      heap.Reset();
    }
  }
  void* huge = strata::Alloc(kMiB);
  strata::Free(huge);
  EXPECT_EQ(KindOf([&] { strata::Free(huge); }), ErrorKind::kDoubleFree);
}

// A fault on the sender's write to its next block holds it up just after it has taken the older batch out.
TEST_IN_CHILD_IF(!kSanitized && getpagesize() == 4096, "it handles a fault on a small page", Checks,
                 ABlockOfABatchThatIsBeingDisplacedCountsAsFreed) {
  using strata::detail::FindPage;
  constexpr std::size_t kOsPage = 4 * kKiB;

  strata::Heap heap;
  std::vector<void*> blocks(256 * 40 + 100);
  for (void*& block : blocks) block = heap.Alloc(64);
  void* const batched = blocks.back();
  const auto rival = std::find_if(blocks.begin(), blocks.end(), [&](void* block) {
    return (FindPage(batched) - FindPage(block)) % std::ptrdiff_t{strata::detail::tune::kBatchPlaces} == 0;
  });
  ASSERT_NE(FindPage(*rival), FindPage(batched));
  static void* const closed =
      strata::detail::Pointer(strata::detail::AlignDown(strata::detail::Address(rival[100]), kOsPage));
  static std::atomic<bool> held_up{false};
  std::signal(SIGSEGV, [](int /*signal*/) {
    held_up = true;
    usleep(50'000);
    mprotect(closed, kOsPage, PROT_READ | PROT_WRITE);
  });
  std::thread sender([&] {
    heap.Free(heap.Alloc(16));
    heap.Free(*rival);
    heap.Free(batched);
    mprotect(closed, kOsPage, PROT_READ);
    heap.Free(rival[100]);
  });
  while (!held_up) std::this_thread::yield();
  EXPECT_EQ(KindOf([&] { heap.Free(batched); }), ErrorKind::kDoubleFree);
  sender.join();
  EXPECT_TRUE(heap.Validate());
  heap.Reset();
}

TEST_IN_CHILD(Checks, ABlockThatWaitsInABatchCountsAsFreed) {
  strata::Heap heap;
  std::vector<void*> blocks(100);
  for (void*& block : blocks) block = heap.Alloc(48);
  std::thread([&] {
    heap.Free(heap.Alloc(16));
    for (std::size_t i = 0; i != 10; ++i) heap.Free(blocks[i]);
    for (std::size_t i = 0; i != 10; ++i)
      EXPECT_TRUE(Reports([&] { heap.Free(blocks[i]); }, strata::ErrorKind::kDoubleFree, {}));
    std::memset(blocks[9], 7, 8);
    EXPECT_FALSE(heap.Validate());
    EXPECT_TRUE(Reports(
        [&] {
          heap.Trim();
          heap.Free(blocks[10]);
        },
        strata::ErrorKind::kWriteAfterFree, {}));
  }).join();
  heap.Reset();
}

TEST_IN_CHILD(Checks, ABlockThatWasNeverHandedOutCannotBeFreed) {
  strata::Heap heap;
  auto* first = static_cast<char*>(heap.Alloc(48));
  static_cast<void>(heap.Alloc(48));
  for (std::size_t block = 2; block != 340; ++block)
    ASSERT_TRUE(KindOf([&] { heap.Free(first + 48 * block); }).has_value());
  heap.Reset();
}

TEST_IN_CHILD(Checks, ABlockOfAnEndedLevelIsNoneOfTheNextOnes) {
  strata::Level level({.name = "level"});
  static_cast<void>(level.Alloc(5000));
  void* stale = level.Alloc(5000);
  level.Reset();
  ASSERT_LT(level.Alloc(3000), stale);
  EXPECT_EQ(KindOf([&] { strata::Free(stale); }), ErrorKind::kInvalidPointer);
}

TEST_IN_CHILD(Checks, AWriteAfterFreeNamesTheHeapAndTheBlock) {
  strata::Heap heap({.name = "audio"});
  strata::VariableHeap variable({.name = "audio"});
  strata::FreeListAllocator list({.name = "audio"});
  for (strata::AllocatorRef allocator : std::initializer_list<strata::AllocatorRef>{heap, variable, list}) {
    for (const std::size_t size : {48U, 5000U}) {
      void* blocks[] = {allocator.Alloc(size), allocator.Alloc(size), allocator.Alloc(size)};
      allocator.Free(blocks[1]);
      std::memset(blocks[1], 0, 8);
      EXPECT_TRUE(Says(PrintedBy([&] { EXPECT_FALSE(allocator.Validate()); }),
                       {"\"audio\" is damaged", AddressText(blocks[1])}));
      EXPECT_TRUE(Reports([&] { static_cast<void>(allocator.Alloc(size)); }, ErrorKind::kWriteAfterFree,
                          {AddressText(blocks[1]), "of \"audio\""}));
      EXPECT_NE(allocator.Alloc(size), blocks[1]);
      allocator.Reset();
    }
  }
}

TEST_IN_CHILD(Checks, APoolStopsTheSameBlockTwiceInARow) {
  strata::Pool<double> plain;
  strata::Locked<strata::Pool<double>> locked;
  for (strata::AllocatorRef pool : std::initializer_list<strata::AllocatorRef>{plain, locked}) {
    void* blocks[] = {pool.Alloc(8, alignof(double)), pool.Alloc(8, alignof(double))};
    pool.Free(blocks[0]);
    EXPECT_EQ(KindOf([&] { pool.Free(blocks[0]); }), ErrorKind::kDoubleFree);
  }
  double* object = plain.New();
  plain.Delete(object);
  EXPECT_EQ(KindOf([&] { plain.Delete(object); }), ErrorKind::kDoubleFree);
}

TEST_IN_CHILD(Checks, RunningOutOfMemoryNamesWhoHoldsIt) {
  strata::Initialize({.total_budget = 64 * kMiB});
  strata::Heap textures({.name = "textures"});
  strata::Heap audio({.name = "audio"});
  static_cast<void>(textures.Alloc(63 * kMiB));
  EXPECT_TRUE(Reports([&] { static_cast<void>(audio.Alloc(2 * kMiB)); }, ErrorKind::kOutOfMemory,
                      {"\"audio\" is out of memory", "\"textures\" holds 63 MiB"}));
}

}  // namespace
}  // namespace strata_test
