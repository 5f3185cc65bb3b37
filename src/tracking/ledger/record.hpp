// What is known of a block.
#pragma once

#include "sites.hpp"
#include "strata/core/red_zones.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

struct Record {
  [[nodiscard]] std::size_t Align() const noexcept { return std::size_t{1} << align_shift; }
  [[nodiscard]] std::uintptr_t GrossAddress() const noexcept { return address - FrontZone(Align()); }
  [[nodiscard]] std::size_t GrossBytes() const noexcept { return GrossSize(size, Align()); }
  /// A block of size 0 contains its own address.
  [[nodiscard]] bool Contains(std::uintptr_t p) const noexcept { return p - address < Max(size, 1); }

  std::uintptr_t address;  ///< As the user knows it; 0 in an empty place.
  std::size_t size;
  const SiteEntry* site;
  std::uint32_t epoch;  ///< Of its birth; see `Checkpoint`.
  std::uint8_t align_shift;
  bool freed : 1 = false;      ///< In quarantine, and so not in a `RecordList`.
  bool permanent : 1 = false;  ///< Never a leak.
  bool printed : 1 = false;    ///< Already printed as a leak.
  bool underrun : 1 = false;   ///< Its zones were found damaged as compaction moved it.
  bool overrun : 1 = false;
  bool busy : 1 = false;  ///< Being moved or resized: other threads must not read the block.
  bool lost : 1 = false;  ///< The last search found no pointer to it.
  bool held : 1 = false;  ///< It is lost, and another lost block points to it.
};

}  // namespace STRATA_DETAIL_NAMESPACE::detail
