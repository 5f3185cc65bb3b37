// What is known of the physical memory behind 2 MiB of pages, which is also the size of a huge page.
#pragma once

#include <bit>

#include "strata/pages/page.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

inline constexpr std::size_t kGroupPages = 128;
inline constexpr std::size_t kGroupBytes = kGroupPages * kPageSize;

/// A set of the pages of one group.
struct PageSet {
  [[nodiscard]] static constexpr PageSet Range(std::size_t from, std::size_t to) noexcept {
    return Below(to) - Below(from);
  }

  [[nodiscard]] friend constexpr PageSet operator|(PageSet a, PageSet b) noexcept {
    return {a.low | b.low, a.high | b.high};
  }
  [[nodiscard]] friend constexpr PageSet operator&(PageSet a, PageSet b) noexcept {
    return {a.low & b.low, a.high & b.high};
  }
  [[nodiscard]] friend constexpr PageSet operator-(PageSet a, PageSet b) noexcept {
    return {a.low & ~b.low, a.high & ~b.high};
  }
  [[nodiscard]] constexpr bool Empty() const noexcept { return (low | high) == 0; }
  [[nodiscard]] constexpr std::size_t Count() const noexcept {
    return Empty() ? 0 : static_cast<std::size_t>(std::popcount(low) + std::popcount(high));
  }
  /// The first page from `from` on that is in the set, or `kGroupPages`.
  [[nodiscard]] constexpr std::size_t NextIn(std::size_t from) const noexcept {
    const PageSet rest = *this - Below(from);
    return static_cast<std::size_t>(rest.low != 0 ? std::countr_zero(rest.low)
                                                  : 64 + std::countr_zero(rest.high));
  }
  /// The first page from `from` on that is not in the set, or `kGroupPages`.
  [[nodiscard]] constexpr std::size_t NextOut(std::size_t from) const noexcept {
    return PageSet{~low, ~high}.NextIn(from);
  }

  std::uint64_t low = 0;
  std::uint64_t high = 0;

 private:
  [[nodiscard]] static constexpr PageSet Below(std::size_t end) noexcept {
    const std::uint64_t partial = (std::uint64_t{1} << (end % 64)) - 1;
    return end < 64 ? PageSet{partial, 0} : PageSet{UINT64_MAX, end < 128 ? partial : UINT64_MAX};
  }
};

/// All zero is a group that has never been used. Under the page lock. The caller's block has none.
struct Group {
  /// The size of its OS pages.
  enum class Size : std::uint8_t {
    kSmall,  ///< Huge pages are forbidden, as in every group that is unbacked.
    kAsked,  ///< The next write to it may fault a huge page in.
    kHuge,   ///< That fault has been taken.
  };

  [[nodiscard]] bool IsUnbacked() const noexcept { return taken == 0 && idle.Empty(); }

  // `backing.cpp` keeps these.
  PageSet idle;        ///< Free, but backed by physical memory.
  PageSet aged;        ///< Of those, the ones that have been idle since about `since`.
  PageSet refused;     ///< Of those, the ones that the OS would not take back.
  PageSet dirty;       ///< May hold old bytes. For a taken page, as of the moment when it was taken.
  Links<Group> links;  ///< In the queue of groups with idle pages.
  std::uint32_t since;
  std::uint32_t shed_at;
  std::uint8_t shed;    ///< Pages that went back as surplus at about `shed_at`.
  std::uint8_t waits;   ///< Since the last refusal.
  std::uint8_t region;  ///< Its number, from the group's first use on.
  std::uint8_t taken;   ///< Pages that are out of the store.
  bool queued;

  // `huge_groups.cpp` keeps these.
  Size size;
  std::uint8_t written;    ///< Pages of a huge page that the program is known to have written.
  std::uint8_t unwritten;  ///< The others, as far as they are or may become resident.
  bool in_doubt;           ///< It waits to be examined.
  Links<Group> doubt_links;
};

}  // namespace STRATA_DETAIL_NAMESPACE::detail
