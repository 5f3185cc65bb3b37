#include "wording.hpp"

#include <algorithm>
#include <charconv>
#include <cstdarg>
#include <cstdio>

#include <iterator>
#include "strata/base/sizes.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

// Integer arithmetic, since "%f" follows the locale.
Text::Text(std::span<char> buffer) noexcept : buffer_(buffer) {
  if (!buffer.empty()) buffer[0] = '\0';
}

Text& Text::Say(const char* format, ...) noexcept {
  if (buffer_.empty()) return *this;
  std::va_list arguments;
  va_start(arguments, format);
  const int wanted = std::vsnprintf(&buffer_[length_], buffer_.size() - length_, format, arguments);
  va_end(arguments);
  if (wanted > 0) length_ = Min(length_ + static_cast<std::size_t>(wanted), buffer_.size() - 1);
  return *this;
}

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

String Decimal(std::uint64_t number) {
  char digits[20];
  return {digits, std::to_chars(digits, digits + sizeof digits, number).ptr};
}

String InBytes(double bytes) {
  return BytesText(static_cast<std::size_t>(std::clamp(bytes, 0.0, static_cast<double>(kMaxSize)))).Get();
}

String Counted(std::uint64_t count, const char* noun) {
  String text = Decimal(count);
  for (std::size_t at = text.size(); at > 3;) text.insert(at -= 3, 1, ',');
  return noun != nullptr ? text + " " + noun + (count == 1 ? "" : "s") : text;
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail
