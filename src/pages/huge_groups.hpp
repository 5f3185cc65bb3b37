// Which groups are backed by a huge page. A huge page makes loading about three times as fast, but one write
// makes all of it resident, and the writer waits while the OS clears it. So under `HugePages::kAuto`:
//
//   Only a thread that is loading gets one, and only if it has written the pages that it took last.
//   It must hold the whole group, and it takes the fault itself before other threads get a part of that.
//   A huge page counts as unwritten until a sample of it shows otherwise, and none is given while the
//   unwritten pages are at their limit. That bounds them, whatever the program does next.
//
// All under the page lock.
#pragma once

#include "region.hpp"
#include "strata/pages/huge_pages.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail::huge {

/// What pages are taken for.
enum class Use : std::uint8_t {
  kBlocks,
  kLevel,     ///< Blocks of a level, whose growth is a load sooner.
  kReserve,   ///< Any thread may be the first to write them.
  kSmall,     ///< They are about to be replaced or protected, which would split a huge page.
  kPrefault,  ///< All of them are about to be written.
};

/// Groups of one region, by their indices.
struct Groups {
  [[nodiscard]] bool Empty() const noexcept { return first == end; }
  std::size_t first = 0;
  std::size_t end = 0;
};

void SetPolicy(HugePages policy) noexcept;
/// Whether even a small program is to have huge pages.
[[nodiscard]] bool IsAlways() noexcept;

/// The groups that may become huge if this thread takes the free pages from `from` to `to`. The last may
/// reach beyond `to`, up to `limit`.
[[nodiscard]] Groups Candidates(const Region& region, std::size_t from, std::size_t to, std::size_t limit,
                                Use use) noexcept;

// These two let go of the lock for their system calls.
/// Makes as many of the candidates huge as the rules allow. The caller has withdrawn all of their pages, and
/// keeps those below `to`.
void Grant(Region& region, Groups candidates, std::size_t to, Use use) noexcept;
/// Forbids huge pages in every group that has one of these pages, which the caller has taken.
void Forbid(Region& region, std::size_t from, std::size_t to) noexcept;

/// Whether taking these pages might pass the fault of a huge page, which its first block never touched, to a
/// thread that is not loading or to whoever gets the rest of its group.
[[nodiscard]] bool WouldInheritFault(const Region& region, std::size_t from, std::size_t to,
                                     Use use) noexcept;
/// Whether any of these pages lies in a huge page that is not known to be written.
[[nodiscard]] bool HasUnwritten(const Region& region, std::size_t from, std::size_t to) noexcept;
/// For whole groups to which such pages have moved.
void Doubt(Region& region, std::size_t from, std::size_t to) noexcept;

/// This thread has taken fresh pages that end at `end`, or has released used ones.
void NoteGrowth(std::size_t pages, std::uintptr_t end) noexcept;
void NoteRelease(std::size_t pages) noexcept;
/// For a group that has become unbacked.
void Forget(Group& group) noexcept;

}  // namespace STRATA_DETAIL_NAMESPACE::detail::huge
