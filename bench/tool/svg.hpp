// The pieces of a chart. Nothing is escaped.
#pragma once

#include <string>
#include <string_view>

#include "tool/text.hpp"

namespace strata::bench {

[[nodiscard]] inline std::string At(const char* name, double value) {
  return std::string(" ") + name + "='" + Fixed(value, 1) + "'";
}

[[nodiscard]] inline std::string Text(double x, double y, const std::string& style, const std::string& text) {
  return "<text" + At("x", x) + At("y", y) + " " + style + ">" + text + "</text>\n";
}

[[nodiscard]] inline std::string Line(double x1, double y1, double x2, double y2, const char* colour) {
  return "<line" + At("x1", x1) + At("y1", y1) + At("x2", x2) + At("y2", y2) + " stroke='" + colour + "'/>\n";
}

[[nodiscard]] inline const char* ColourOf(std::string_view allocator) noexcept {
  return allocator == "strata" ? "#c2410c" : allocator.starts_with("strata") ? "#a16207" : "#1d4f91";
}

/// A whole file, on a white ground.
[[nodiscard]] inline std::string Picture(double width, double height, const std::string& title,
                                         const std::string& body) {
  const std::string size = "width='" + Fixed(width, 0) + "' height='" + Fixed(height, 0) + "'";
  return "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 " + Fixed(width, 0) + ' ' + Fixed(height, 0) +
         "' " + size + " font-family='sans-serif' font-size='13' fill='#333'>\n<title>" + title +
         "</title>\n<rect " + size + " fill='#fff'/>\n" + body + "</svg>\n";
}

}  // namespace strata::bench
