// Putting a capture's sites into words, once their frames have been named.
#pragma once

#include "figures.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail::report {

/// A report stays of a size that a browser opens. The lesser sites are summed under their lines.
inline constexpr std::size_t kMostProfileStacks = 10'000;

class Wording {
 public:
  explicit Wording(Figures& figures) noexcept : figures_(figures) {}

  /// Equal texts get the same address.
  [[nodiscard]] const char* Keep(std::string_view text) { return Entry(text).first.c_str(); }
  [[nodiscard]] std::uint32_t IndexOf(const ShownFrame& shown);
  [[nodiscard]] Vector<std::uint32_t> StackOf(const RawSite& site);
  [[nodiscard]] Place PlaceOf(const RawSite& site);

 private:
  [[nodiscard]] std::pair<const String, std::uint32_t>& Entry(std::string_view text);

  Figures& figures_;
  Map<std::pair<const CodeFrame*, const Symbol*>, std::uint32_t> spelled_;
};

/// Says which modules have no names, and how to get them.
void NoteMissingNames(Figures& figures);

}  // namespace STRATA_DETAIL_NAMESPACE::detail::report
