// Huge pages, mapping in place, and moving pages without a copy.
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "../../base/hash.hpp"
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

// Huge pages are used only where OS pages have this size.
constexpr std::size_t kSampledPage = 4 * kKiB;
// A sample's buffer lies on the stack of whoever allocates, which may be a fiber's.
using SampleBuffer = char[kKiB];

// The kernel does the reading, so a guard page is no fault and a write meanwhile is no race.
std::size_t ReadOwnMemory(SampleBuffer& into, std::span<const iovec> from) noexcept {
  const iovec buffer{into, sizeof into};
  const long bytes = syscall(SYS_process_vm_readv, long{getpid()}, &buffer, 1L, from.data(), from.size(), 0L);
  return bytes > 0 ? static_cast<std::size_t>(bytes) : 0;
}

bool HasData(const char* bytes, std::size_t count) noexcept {
  return std::any_of(bytes, bytes + count, [](char byte) { return byte != 0; });
}

bool PageHasData(std::uintptr_t page) noexcept {
  SampleBuffer buffer;
  for (std::size_t at = 0; at != kSampledPage; at += sizeof buffer) {
    const iovec piece{Pointer(page + at), sizeof buffer};
    if (HasData(buffer, ReadOwnMemory(buffer, {&piece, 1}))) return true;
  }
  return false;
}

// Where the kernel puts a mapping of one page, given this hint. 0 if nowhere.
std::uintptr_t PlaceOfMapping(std::uintptr_t hint) noexcept {
  void* memory = mmap(Pointer(hint), 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return memory != MAP_FAILED && munmap(memory, 1) == 0 ? Address(memory) : 0;
}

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

// One call reads the start of every sampled page, which nearly always settles it.
PageSample SamplePages(std::uintptr_t address, std::size_t bytes) noexcept {
  const KeepErrno keep;
  unsigned char is_resident[kSampledPage / 8];
  if (bytes != sizeof is_resident * kSampledPage || mincore(Pointer(address), bytes, is_resident) != 0)
    return {};
  constexpr std::size_t kStride = sizeof is_resident / PageSample::kPages;
  constexpr std::size_t kStart = sizeof(SampleBuffer) / PageSample::kPages;
  PageSample sample;
  iovec starts[PageSample::kPages];
  for (std::size_t i = 0; i != PageSample::kPages; ++i) {
    const std::size_t page = i * kStride + static_cast<std::size_t>(Mix(Mix(i, address), i) % kStride);
    if ((is_resident[page] & 1) != 0)
      starts[sample.resident++] = {Pointer(address + page * kSampledPage), kStart};
  }
  SampleBuffer buffer;
  const std::size_t read =
      sample.resident != 0 ? ReadOwnMemory(buffer, {starts, sample.resident}) / kStart : 0;
  for (std::size_t i = 0; i != sample.resident; ++i) {
    if ((i < read && HasData(buffer + i * kStart, kStart)) || PageHasData(Address(starts[i].iov_base)))
      ++sample.written;
  }
  return sample;
}

// The kernel places mappings downwards from one base, so some tens of GiB further down there are none. That
// space is cut into slots, and a slot is free if its first page is. All copies of Strata in a process shift
// the slots by the same random amount, so that addresses are no easier to guess than those of any mapping.
std::uintptr_t FindOpenSpace(std::size_t bytes, std::size_t align) noexcept {
  constexpr std::uint64_t kSlot = std::uint64_t{16} << 30;
  constexpr std::uint64_t kNearest = 4;
  constexpr std::uint64_t kFarthest = 20;
  if (sizeof(void*) < 8 || bytes > kSlot) return 0;
  const KeepErrno keep;
  const std::uint64_t base_slot = PlaceOfMapping(0) / kSlot;
  const std::uint64_t shift = getauxval(AT_RANDOM) % kSlot / align * align;
  for (std::uint64_t distance = kNearest; distance != kFarthest && base_slot > kFarthest; ++distance) {
    const auto address = static_cast<std::uintptr_t>((base_slot - distance) * kSlot + shift);
    if (PlaceOfMapping(address) == address) return address;
  }
  return 0;
}

// A kernel before 4.17 takes the address as a hint.
MapResult MapAt(std::uintptr_t address, std::size_t bytes) noexcept {
  const KeepErrno keep;
  void* memory = mmap(Pointer(address), bytes, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | kMapFixedNoReplace, -1, 0);
  if (memory == MAP_FAILED) return errno == EEXIST ? MapResult::kTaken : MapResult::kNoMemory;
  if (memory != Pointer(address)) {
    munmap(memory, bytes);
    return MapResult::kTaken;
  }
  AdviseHugePages(address, bytes, false);
  return MapResult::kDone;
}

bool Unmap(std::uintptr_t address, std::size_t bytes) noexcept {
  const KeepErrno keep;
  return munmap(Pointer(address), bytes) == 0;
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
  if (syscall(SYS_msync, to, bytes, MS_ASYNC) != 0 && MapAt(to, bytes) != MapResult::kDone) {
    std::abort();  // A hole in the region would become somebody's block.
  }
  return false;
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail::os
