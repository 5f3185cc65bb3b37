// Huge pages, and moving pages without a copy.
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>

#include "../os.hpp"
#include "../posix/keep_errno.hpp"
#include "strata/base/atomics.hpp"
#include "strata/base/sizes.hpp"

#define STRATA_DETAIL_HAS_PAGE_TRICKS

namespace STRATA_DETAIL_NAMESPACE::detail::os {
namespace {

// Older C libraries lack the names.
constexpr int kRemapDontUnmap = 4;
constexpr int kMapFixedNoReplace = 0x100000;

constinit Relaxed<bool> g_cannot_move;

}  // namespace

// A huge page is what one page of the page table maps.
bool HasHugePages(std::size_t bytes) noexcept {
  const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  return page / 8 * page == bytes;
}

bool AdviseHugePages(std::uintptr_t address, std::size_t bytes, bool huge) noexcept {
  const KeepErrno keep;
  return madvise(Pointer(address), bytes, huge ? MADV_HUGEPAGE : MADV_NOHUGEPAGE) == 0;
}

bool CanMove() noexcept { return !g_cannot_move.Get(); }

// The source stays mapped, or another thread's mmap could land in the region. That needs Linux 5.7. The pages
// go by way of a place that the kernel chooses, since it unmaps a fixed target before it looks at the source,
// and may then refuse one that spans two mappings.
bool Move(std::uintptr_t from, std::uintptr_t to, std::size_t bytes) noexcept {
  const KeepErrno keep;
  // A move would unlock the whole mapping of a program that has locked its memory. This call fails on such a
  // one. The C library's `msync` is a cancellation point, so it is a raw system call.
  if (syscall(SYS_msync, from, bytes, MS_ASYNC | MS_INVALIDATE) != 0) return false;
  void* between = mremap(Pointer(from), bytes, bytes, MREMAP_MAYMOVE | kRemapDontUnmap, nullptr);
  if (between == MAP_FAILED) {
    if (errno != EFAULT && errno != ENOMEM && errno != EAGAIN) g_cannot_move.Set(true);
    return false;
  }
  if (mremap(between, bytes, bytes, MREMAP_MAYMOVE | MREMAP_FIXED, Pointer(to)) != MAP_FAILED) return true;

  // The kernel had no memory for page tables, and may have unmapped the target by then.
  std::memcpy(Pointer(from), between, bytes);
  munmap(between, bytes);
  if (syscall(SYS_msync, to, bytes, MS_ASYNC) != 0 &&
      mmap(Pointer(to), bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | kMapFixedNoReplace, -1,
           0) != Pointer(to)) {
    std::abort();  // A hole in the region would become somebody's block.
  }
  return false;
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail::os
