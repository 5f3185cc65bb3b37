#include "wording.hpp"

#include <cstdio>
#include <iterator>

namespace STRATA_DETAIL_NAMESPACE::detail {

// Integer arithmetic, since "%f" follows the locale.
BytesText::BytesText(std::size_t bytes) noexcept {
  if (bytes < 1024) {
    std::snprintf(text_, sizeof text_, "%zu byte%s", bytes, Plural(bytes));
    return;
  }
  static constexpr const char* kUnits[] = {"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  std::uint64_t scaled = bytes;
  std::size_t unit = 0;
  for (; scaled >= 1024 * 1024 && unit + 1 < std::size(kUnits); ++unit) scaled /= 1024;
  const auto tenths = static_cast<unsigned>((scaled * 10 + 512) / 1024);
  if (tenths % 10 == 0) {
    std::snprintf(text_, sizeof text_, "%u %s", tenths / 10, kUnits[unit]);
  } else {
    std::snprintf(text_, sizeof text_, "%u.%u %s", tenths / 10, tenths % 10, kUnits[unit]);
  }
}

std::string Counted(std::uint64_t count, const char* noun) {
  std::string text = std::to_string(count);
  for (std::size_t at = text.size(); at > 3;) text.insert(at -= 3, 1, ',');
  return noun != nullptr ? text + " " + noun + (count == 1 ? "" : "s") : text;
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail
