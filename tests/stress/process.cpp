#include "stress/process.hpp"

#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <vector>

#include "pages/region.hpp"

namespace strata_test {
namespace {

// Where transparent huge pages are always on, one touch would make 2 MiB resident.
[[maybe_unused]] const int g_small_pages = prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);

[[nodiscard]] int Failures() {
  return testing::UnitTest::GetInstance()->current_test_info()->result()->total_part_count();
}

}  // namespace

bool PassesInChild(const std::function<void()>& body) {
  std::fflush(stdout);
  const pid_t child = fork();
  if (child == 0) {
    alarm(120);
    const int before = Failures();
    [&]() noexcept { body(); }();
    std::fflush(stdout);
    _exit(Failures() == before ? 0 : 1);
  }
  int status = -1;
  if (child < 0 || waitpid(child, &status, 0) != child) return false;
  if (WIFSIGNALED(status)) std::printf("the child died of signal %d\n", WTERMSIG(status));
  return status == 0;
}

bool IsUnderQemu() { return std::getenv("QEMU_LD_PREFIX") != nullptr; }

std::size_t ResidentBytes() {
  // Under QEMU, `mincore` counts in the pages of the real machine, which are the smallest that there are. It
  // also refuses a range with a protected page in it.
  constexpr std::size_t kSmallestPage = 4096;
  const auto page_size = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  const std::size_t os_page = IsUnderQemu() ? kSmallestPage : page_size;
  const std::size_t step = IsUnderQemu() ? strata::detail::PagesFor(page_size) : strata::detail::kGroupPages;
  std::size_t bytes = 0;
  for (const auto& entry : strata::detail::Regions()) {
    const strata::detail::Region* region = entry.load();
    if (region == nullptr) continue;
    const std::size_t usable = region->usable.load();
    for (std::size_t page = 0; page < usable; page += step) {
      const std::size_t length = strata::detail::PageBytes(std::min(usable - page, step));
      std::vector<unsigned char> flags(length / os_page);
      // The range may be unmapped.
      if (mincore(strata::detail::Pointer(region->AddressOf(page)), length, flags.data()) != 0) continue;
      for (const unsigned char flag : flags) bytes += (flag & 1U) * os_page;
    }
  }
  return bytes;
}

ProcessMemory MeasureProcess() {
  ProcessMemory pages;
  std::ifstream("/proc/self/statm") >> pages.mapped >> pages.resident;
  const auto os_page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  return {pages.mapped * os_page, pages.resident * os_page};
}

void AllowHugePages() { prctl(PR_SET_THP_DISABLE, 0, 0, 0, 0); }

std::size_t PageFaults() {
  rusage usage{};
  EXPECT_EQ(getrusage(RUSAGE_THREAD, &usage), 0);
  return static_cast<std::size_t>(usage.ru_minflt + usage.ru_majflt);
}

bool CanLimitAddressSpace() {
  return PassesInChild([] {
    rlimit limit{std::size_t{1} << 30, std::size_t{1} << 30};
    setrlimit(RLIMIT_AS, &limit);
    _exit(getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY ? 0 : 1);
  });
}

void LimitAddressSpace(std::size_t bytes) {
  const rlimit limit{bytes, bytes};
  ASSERT_EQ(setrlimit(RLIMIT_AS, &limit), 0);
}

}  // namespace strata_test
