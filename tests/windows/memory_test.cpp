#include <gtest/gtest.h>
#include <windows.h>

#include <cstring>
#include <strata/strata.hpp>
#include <thread>

#include "platform/os.hpp"

namespace {

namespace os = strata::detail::os;
using strata::detail::Pointer;

constexpr std::size_t kLarge = std::size_t{32} << 20;

DWORD StateOf(const void* p) {
  MEMORY_BASIC_INFORMATION range{};
  EXPECT_EQ(VirtualQuery(p, &range, sizeof range), sizeof range);
  return range.State;
}

TEST(WindowsMemory, PagesGoThroughEachState) {
  const std::size_t page = strata::platform::Describe().page_size;
  const std::uintptr_t address = strata::detail::Address(strata::platform::Reserve(4 * page));
  ASSERT_NE(address, 0u);
  char* bytes = Pointer<char>(address);
  EXPECT_EQ(StateOf(bytes), DWORD{MEM_RESERVE});

  ASSERT_TRUE(strata::platform::Commit(strata::detail::Pointer(address), 2 * page));
  bytes[0] = bytes[page] = 7;
  ASSERT_TRUE(strata::platform::Discard(strata::detail::Pointer(address), 0));
  ASSERT_TRUE(strata::platform::Discard(strata::detail::Pointer(address + page), page));
  EXPECT_EQ(StateOf(bytes + page), DWORD{MEM_RESERVE});

  ASSERT_TRUE(strata::platform::Commit(strata::detail::Pointer(address), 4 * page));
  EXPECT_EQ(bytes[0], 7);
  EXPECT_EQ(bytes[page], 0);

  strata::platform::Release(strata::detail::Pointer(address), 4 * page);
  EXPECT_EQ(StateOf(bytes), DWORD{MEM_FREE});
}

TEST(WindowsMemory, TrimDecommitsAndReuseCommitsAgain) {
  for (int round = 0; round < 3; ++round) {
    auto* block = static_cast<char*>(strata::Alloc(kLarge));
    std::memset(block, round, kLarge);
    const char* middle = block + kLarge / 2;
    EXPECT_EQ(StateOf(middle), DWORD{MEM_COMMIT});
    strata::Free(block);
    strata::Trim();
    EXPECT_EQ(StateOf(middle), DWORD{MEM_RESERVE});
  }
}

TEST(WindowsMemory, CallsKeepTheLastError) {
  std::thread([] {
    SetLastError(ERROR_DISK_FULL);
    strata::Free(strata::Alloc(16));
    strata::Free(strata::Alloc(kLarge));
    EXPECT_EQ(strata::TryAlloc(SIZE_MAX / 2), nullptr);
    strata::Trim();
    EXPECT_EQ(GetLastError(), DWORD{ERROR_DISK_FULL});
  }).join();
}

}  // namespace
