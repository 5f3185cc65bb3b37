#include "tool/text.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdio>

namespace strata::bench {
namespace {

std::size_t Width(std::string_view text) {
  return static_cast<std::size_t>(
      std::count_if(text.begin(), text.end(), [](char c) { return (c & 0xC0) != 0x80; }));
}

// The length of the well-formed UTF-8 sequence that starts `text`, or 0.
std::size_t Utf8Length(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x80) return 1;
  const std::size_t length = lead >= 0xF0 ? 4 : lead >= 0xE0 ? 3 : 2;
  if (lead < 0xC2 || lead > 0xF4 || text.size() < length) return 0;
  std::uint32_t code = lead & (0x7FU >> length);
  for (const char c : text.substr(1, length - 1)) {
    if ((c & 0xC0) != 0x80) return 0;
    code = code << 6 | (static_cast<std::uint32_t>(c) & 0x3F);
  }
  const std::uint32_t least = length == 4 ? 0x10000 : length == 3 ? 0x800 : 0x80;
  return code >= least && code <= 0x10FFFF && (code < 0xD800 || code > 0xDFFF) ? length : 0;
}

}  // namespace

std::string Fixed(double value, int decimals) {
  std::array<char, 64> text{};
  std::snprintf(text.data(), text.size(), "%.*f", decimals, value);
  return text.data();
}

std::string Align(const std::vector<Cells>& lines) {
  std::vector<std::size_t> widths(lines[0].size());
  for (const Cells& cells : lines) {
    for (std::size_t i = 0; i < cells.size(); ++i) widths[i] = std::max(widths[i], Width(cells[i]));
  }
  std::string text;
  for (const Cells& cells : lines) {
    text += cells[0] + std::string(widths[0] - Width(cells[0]), ' ');
    for (std::size_t i = 1; i < cells.size(); ++i) {
      text += std::string(widths[i] - Width(cells[i]) + 2, ' ') + cells[i];
    }
    text += '\n';
  }
  return text;
}

std::string JsonText(std::string_view text) {
  std::string json = "\"";
  while (!text.empty()) {
    const std::size_t length = Utf8Length(text);
    const auto byte = static_cast<unsigned char>(text[0]);
    if (length == 0 || byte < ' ' || byte == '"' || byte == '\\') {
      std::array<char, 8> escape{};
      std::snprintf(escape.data(), escape.size(), "\\u%04x", length == 0 ? 0xFFFDU : byte);
      json += escape.data();
    } else {
      json += text.substr(0, length);
    }
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return json + '"';
}

std::string Join(const Cells& items, std::string_view separator) {
  std::string text;
  for (const std::string& item : items) text.append(text.empty() ? "" : separator).append(item);
  return text;
}

std::string Member(std::string_view name, const std::string& json) { return JsonText(name) + ": " + json; }
std::string Object(const Cells& members) { return '{' + Join(members, ", ") + '}'; }
std::string List(const Cells& items) {
  return items.empty() ? "[]" : "[\n    " + Join(items, ",\n    ") + "\n  ]";
}

std::string Document(const Cells& members) { return "{\n  " + Join(members, ",\n  ") + "\n}\n"; }

}  // namespace strata::bench
