// Sets of addresses.
#pragma once

#include "../pages/growing_array.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

struct Extent {
  [[nodiscard]] bool Overlaps(Extent other) const noexcept { return other.begin < end && begin < other.end; }

  std::uintptr_t begin;
  std::uintptr_t end;
  bool records = false;  ///< An array of the debug variant's records, within one page.
};

[[nodiscard]] inline Extent ExtentOf(const void* p, std::size_t bytes) noexcept {
  return {Address(p), Address(p) + bytes};
}

class ExtentList : public GrowingArray<Extent> {
 public:
  /// Puts them in order, and joins those that touch.
  void Sort() noexcept {
    const std::span<Extent> all = Items();
    std::sort(all.begin(), all.end(), [](const Extent& a, const Extent& b) { return a.begin < b.begin; });
    std::size_t kept = 0;
    for (const Extent& each : all) {
      Extent* last = kept != 0 ? &all[kept - 1] : nullptr;
      if (last != nullptr && each.begin <= last->end && !each.records && !last->records) {
        last->end = Max(last->end, each.end);
      } else {
        all[kept++] = each;
      }
    }
    Shorten(kept);
  }

  /// After `Sort`. O(log n).
  [[nodiscard]] bool Contains(std::uintptr_t address) const noexcept {
    const std::span<Extent> all = Items();
    const auto found = std::partition_point(all.begin(), all.end(),
                                            [address](const Extent& each) { return each.end <= address; });
    return found != all.end() && found->begin <= address;
  }
};

}  // namespace STRATA_DETAIL_NAMESPACE::detail
