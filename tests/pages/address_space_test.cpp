// Linux: address space grows with the program, is not stranded under a limit, and goes back on `Trim`.
#include <sys/mman.h>
#include <sys/resource.h>

#include "pages/region.hpp"
#include "stress/crew.hpp"
#include "stress/os_requests.hpp"
#include "stress/process.hpp"

namespace strata_test {
namespace {

// The debug variant writes to its blocks, and 32 bits leave no open space to grow in.
constexpr bool kMapsInPlace = !kSanitized && !strata::kDebug && sizeof(void*) == 8;
#define STRATA_TEST_IN_PLACE(name) \
  TEST_IN_CHILD_IF(kMapsInPlace, "needs 64 bits, and untouched blocks", AddressSpace, name)

STRATA_TEST_IN_PLACE(ASmallProgramMapsLittle) {
  const std::size_t before = MeasureProcess().mapped;
  void* block = strata::Alloc(100);
  EXPECT_LE(MeasureProcess().mapped, before + kMiB);
  LimitAddressSpace(before + 256 * kMiB);
  std::thread([block] { strata::Free(block); }).join();
  EXPECT_NE(strata::TryAlloc(100 * kMiB), nullptr);
}

STRATA_TEST_IN_PLACE(BlocksOfAnySizeFillALimit) {
  LimitAddressSpace(MeasureProcess().mapped + 2048 * kMiB);
  for (const std::size_t size : {65 * kMiB, 3 * kMiB, 1000 * kMiB, 129 * kMiB}) {
    strata::Heap heap;
    std::size_t blocks = 0;
    while (heap.TryAlloc(size) != nullptr) ++blocks;
    EXPECT_GE(blocks, 2030 * kMiB / size) << size;
    heap.Reset();
  }
}

STRATA_TEST_IN_PLACE(ARefusedBlockStrandsNothing) {
  strata::Free(strata::Alloc(1));
  const std::size_t before = MeasureProcess().mapped;
  LimitAddressSpace(before + 1026 * kMiB);
  EXPECT_EQ(strata::TryAlloc(1024 * kMiB), nullptr);  // Its descriptors do not fit too.
  EXPECT_LE(MeasureProcess().mapped, before + kMiB);
}

STRATA_TEST_IN_PLACE(HolesMakeWayForALargerBlock) {
  LimitAddressSpace(MeasureProcess().mapped + 1024 * kMiB);
  Dice dice(1);
  std::vector<Stamped> pins;
  for (std::size_t size = 600 * kMiB; size <= 900 * kMiB; size += 100 * kMiB) {
    void* block = strata::TryAlloc(size);
    ASSERT_NE(block, nullptr) << size;
    pins.emplace_back(strata::Realloc(block, 300 * kKiB), 300 * kKiB, dice);
    block = strata::Alloc(size - 10 * kMiB);
    pins.emplace_back(strata::Alloc(20 * kMiB), 300 * kKiB, dice);
    strata::Free(block);
  }
  ReleaseAll(pins);
}

STRATA_TEST_IN_PLACE(TrimUnmapsAndTheSameAddressesServeAgain) {
  const std::size_t before = MeasureProcess().mapped;
  for (int round = 0; round != 50; ++round) {
    auto* block = static_cast<char*>(strata::AllocZeroed(500 * kMiB));
    EXPECT_EQ(std::exchange(block[300 * kMiB], 1), 0);
    void* pin = strata::Alloc(3 * kMiB);
    strata::Free(block);
    strata::Trim();
    ASSERT_LE(MeasureProcess().mapped, before + 12 * kMiB);
    strata::Free(pin);
  }
  EXPECT_LE(strata::detail::Regions()[0].load()->usable.load(), strata::detail::PagesFor(520 * kMiB));
}

STRATA_TEST_IN_PLACE(ABlockGrowsInPlaceIntoWhatTrimUnmapped) {
  strata::Free(strata::Alloc(64 * kMiB));
  strata::Trim();
  void* block = strata::Alloc(kMiB);
  for (std::size_t size = 2 * kMiB; size != 80 * kMiB; size += kMiB) {
    ASSERT_EQ(strata::Realloc(block, size), block) << size;
    static_cast<char*>(block)[size - 1] = 1;
  }
}

STRATA_TEST_IN_PLACE(AnotherMappingInTheWayIsLeftAlone) {
  auto* first = static_cast<char*>(strata::Alloc(16 * kMiB));
  Dice dice(1);
  std::vector<Stamped> blocks{{strata::Alloc(3 * kMiB), 3 * kMiB, dice}};
  strata::Free(first);
  strata::Trim();
  std::vector<char*> strangers;
  for (char* place : {first + 8 * kMiB, first + 40 * kMiB}) {
    ASSERT_EQ(mmap(place, kMiB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), place);
    strangers.push_back(static_cast<char*>(std::memset(place, 7, kMiB)));
  }
  for (int i = 0; i != 80; ++i) blocks.emplace_back(strata::Alloc(kMiB), kMiB, dice);
  ReleaseAll(blocks);
  strata::Trim();
  for (char* stranger : strangers) {
    EXPECT_EQ(std::count(stranger, stranger + kMiB, 7), kMiB);
    EXPECT_FALSE(strata::Owns(stranger));
  }
}

TEST_IN_CHILD_IF(!kSanitized && !strata::kDebug, "needs a limit, and untouched blocks", AddressSpace,
                 ReservedRegionsThatComeAndGoUseUpNone) {
  UseSmallRegions();
  LimitAddressSpace(1024 * kMiB);
  strata::Free(strata::Alloc(1));
  for (int round = 0; round != 400; ++round) {
    void* p = strata::TryAlloc(500 * kMiB);
    ASSERT_NE(p, nullptr) << "in round " << round;
    strata::Free(p);
    ASSERT_EQ(strata::TryAlloc(1020 * kMiB), nullptr);
  }
}

}  // namespace
}  // namespace strata_test
