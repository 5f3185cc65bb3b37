// Users' text, which may be any bytes, on its way into a file or a message.
#pragma once

#include <string>
#include <string_view>

#include "strata/base/compiler.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

/// The bytes of the first character of `text`, which is not empty; 0 if they are not valid UTF-8.
[[nodiscard]] constexpr std::size_t Utf8Length(std::string_view text) noexcept {
  const auto byte = [text](std::size_t i) -> unsigned { return static_cast<unsigned char>(text[i]); };
  if (byte(0) < 0x80) return 1;
  const std::size_t length = byte(0) >= 0xF0 ? 4 : byte(0) >= 0xE0 ? 3 : 2;
  if (byte(0) < 0xC2 || byte(0) > 0xF4 || text.size() < length) return 0;
  unsigned code = byte(0) & (0x7FU >> length);
  for (std::size_t i = 1; i != length; ++i) {
    if (byte(i) >> 6 != 2) return 0;
    code = code << 6 | (byte(i) & 0x3F);
  }
  const unsigned least = length == 2 ? 0x80 : length == 3 ? 0x800 : 0x10000;
  return code >= least && code <= 0x10FFFF && (code < 0xD800 || code > 0xDFFF) ? length : 0;
}

[[nodiscard]] constexpr bool IsControl(char c) noexcept {
  return static_cast<unsigned char>(c) < 0x20 || c == 0x7F;
}

[[nodiscard]] constexpr char Lower(char c) noexcept {
  return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
}

/// Without regard to ASCII letter case, since people type names.
[[nodiscard]] constexpr bool SameName(std::string_view a, std::string_view b) noexcept {
  std::size_t same = 0;
  while (same != a.size() && same != b.size() && Lower(a[same]) == Lower(b[same])) ++same;
  return same == a.size() && same == b.size();
}

inline constexpr std::string_view kHexDigits = "0123456789abcdef";

/// One line of valid UTF-8 in double quotes, with `\"`, `\\` and `\xNN`, as a budget file spells a name.
[[nodiscard]] inline std::string Quoted(std::string_view text) {
  std::string quoted = "\"";
  while (!text.empty()) {
    const std::size_t length = IsControl(text[0]) ? 0 : Utf8Length(text);
    if (length == 0 || text[0] == '"' || text[0] == '\\') quoted += '\\';
    if (length == 0) {
      const auto byte = static_cast<unsigned char>(text[0]);
      quoted += {'x', kHexDigits[byte >> 4U], kHexDigits[byte & 15U]};
    }
    quoted += text.substr(0, length);
    text.remove_prefix(length != 0 ? length : 1);
  }
  return quoted += '"';
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail
