// Linux: memory that the program has not written is not resident, beyond a tenth of the rest plus 32 MiB.
#include <fcntl.h>
#include <unistd.h>

#include "pages/region.hpp"
#include "stress/crew.hpp"
#include "stress/process.hpp"

namespace strata_test {
namespace {

using strata::detail::Address;

constexpr std::size_t kOsPage = 4096;

#define STRATA_TEST_RESIDENT(name)                                                                   \
  TEST_IN_CHILD_IF(!kSanitized && !strata::kDebug && sizeof(void*) == 8 && getpagesize() == kOsPage, \
                   "needs room, small pages and untouched blocks", Resident, name)

// Writes to blocks, and remembers which OS pages that has reached.
class Writer {
 public:
  Writer() { AllowHugePages(); }

  void Write(char* from, std::size_t bytes, std::size_t stride = kOsPage) {
    for (std::size_t at = 0; at < bytes; at += stride) Note(Address(&(from[at] = 1)));
    Note(Address(&(from[bytes - 1] = 1)));
  }

  void Moved(std::uintptr_t from, std::uintptr_t to, std::size_t bytes) {
    for (std::size_t at = 0; from != to && at < bytes; at += kOsPage) {
      if (!IsWritten(from + at)) continue;
      Note(to + at);
      Note(to + std::min(at + kOsPage, bytes) - 1);
    }
  }

  // Only a page that is mapped exclusively counts, and so not the kernel's page of zeros.
  [[nodiscard]] testing::AssertionResult KeepsTheBound() const {
    const strata::detail::Region& region = *strata::detail::Regions()[0].load();
    std::vector<std::uint64_t> entries(strata::detail::PageBytes(region.usable.load()) / kOsPage);
    const int file = open("/proc/self/pagemap", O_RDONLY);
    const auto bytes = static_cast<ssize_t>(entries.size() * sizeof(std::uint64_t));
    EXPECT_EQ(pread(file, entries.data(), static_cast<std::size_t>(bytes),
                    static_cast<off_t>(region.AddressOf(0) / kOsPage * sizeof(std::uint64_t))),
              bytes);
    close(file);
    std::size_t written = 0;
    std::size_t unwritten = 0;
    for (std::size_t page = 0; page != entries.size(); ++page)
      (IsWritten(region.AddressOf(page / 4) + page % 4 * kOsPage) ? written : unwritten) +=
          static_cast<std::size_t>(entries[page] >> 56 & 1) * kOsPage;
    return (written != 0 && unwritten <= written / 10 + 32 * kMiB ? testing::AssertionSuccess()
                                                                  : testing::AssertionFailure())
           << unwritten / kMiB << " MiB are resident but unwritten, beside " << written / kMiB
           << " that are written";
  }

 private:
  [[nodiscard]] static std::size_t IndexOf(std::uintptr_t address) {
    return (address - strata::detail::Regions()[0].load()->AddressOf(0)) / kOsPage;
  }
  void Note(std::uintptr_t address) { written_.at(IndexOf(address)) = true; }
  [[nodiscard]] bool IsWritten(std::uintptr_t address) const { return written_.at(IndexOf(address)); }

  std::vector<bool> written_ = std::vector<bool>(std::size_t{2} << 20);
};

STRATA_TEST_RESIDENT(FiberStacksOfAnySizeCostWhatWasWritten) {
  AllowHugePages();
  for (const std::size_t size : {128 * kKiB, kMiB, 5 * kMiB}) {
    strata::Level level({.name = "level"});
    for (int i = 0; i != 500; ++i)
      std::memset(static_cast<char*>(level.Alloc(size)) + size - 16 * kKiB, 1, 16 * kKiB);
    EXPECT_LE(ResidentBytes(), 500 * 28 * kKiB) << size;
    level.Reset();
    strata::Trim();
  }
}

STRATA_TEST_RESIDENT(AReusedZeroedBlockCostsWhatAFreshOneDoes) {
  strata::Heap heap;
  strata::VariableHeap variable;
  strata::StackAllocator stack;
  for (strata::AllocatorRef allocator : std::initializer_list<strata::AllocatorRef>{heap, variable, stack}) {
    for (const std::size_t size : {100 * kKiB, 4 * kMiB, 1024 * kMiB}) {
      const std::size_t before = MeasureProcess().resident;
      for (int round = 0; round != 2; ++round) {
        for (std::size_t done = 0; done < 64 * kMiB; done += size) {
          auto* block = static_cast<char*>(allocator.AllocZeroed(size));
          ASSERT_EQ(std::exchange(block[size / 2], 1), 0);
        }
        EXPECT_LE(MeasureProcess().resident, before + 16 * kMiB) << allocator.Name() << ", " << size;
        allocator.Reset();
      }
      strata::Trim();
    }
  }
}

// Phases come and go, each with its own share of sparse blocks, its own sizes and its own way to be sparse.
void PlayAMix(unsigned seed) {
  Dice dice(seed);
  Writer writer;
  strata::Level level({.name = "level"});
  strata::AllocatorRef allocator = seed % 2 == 0 ? strata::AllocatorRef(level) : strata::Resident();
  std::vector<std::span<char>> blocks;
  for (int phase = 0; phase != 8; ++phase) {
    const std::size_t sparse_in_eight = phase % 3 == 0 ? 0 : 1 + dice.Below(8);
    const std::size_t largest = 256 * kKiB << dice.Below(9);
    const std::size_t sparse_stride = 8 * kKiB << dice.Below(9);
    for (std::size_t done = 0, checked = 0; done < 64 * kMiB;) {
      std::size_t size = 1 + dice.Below(largest);
      std::size_t old = 0;
      if (dice.Below(6) == 0 && !blocks.empty()) {
        std::swap(blocks[dice.Below(blocks.size())], blocks.back());
        const std::span<char> block = blocks.back();
        blocks.pop_back();
        if (dice.Below(2) == 0) {
          allocator.Free(block.data());
          continue;
        }
        old = block.size();
        blocks.emplace_back(static_cast<char*>(allocator.Realloc(block.data(), old + size)), old + size);
        writer.Moved(Address(block.data()), Address(blocks.back().data()), old);
        ASSERT_TRUE(blocks.back()[0] == 1 && blocks.back()[old - 1] == 1);
      } else {
        blocks.emplace_back(
            static_cast<char*>(dice.Below(4) == 0 ? allocator.AllocZeroed(size) : allocator.Alloc(size)),
            size);
      }
      writer.Write(blocks.back().data() + old, size,
                   dice.Below(8) < sparse_in_eight ? sparse_stride : kOsPage);
      if ((done += size) < checked + 8 * kMiB) continue;
      checked = done;
      ASSERT_TRUE(writer.KeepsTheBound()) << "seed " << seed << ", phase " << phase;
    }
    for (int frame = 0; phase % 4 == 3 && frame != kFramesToCool; ++frame) strata::EndFrame();
  }
}

STRATA_TEST_RESIDENT(RandomMixesKeepTheBound) {
  for (unsigned seed = 1; seed <= 6; ++seed) EXPECT_TRUE(PassesInChild([seed] { PlayAMix(seed); }));
}

}  // namespace
}  // namespace strata_test
