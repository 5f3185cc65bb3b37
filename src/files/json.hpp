// Writing JSON that can also stand inside an HTML script element.
#pragma once

#include <charconv>

#include "../base/quoting.hpp"
#include "file.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

class Json {
 public:
  explicit Json(FileWriter& file) noexcept : file_(file) {}

  /// The next value is this member's.
  Json& Key(std::string_view name) noexcept {
    Text(name);
    file_ << ":";
    follows_value_ = false;
    return *this;
  }

  /// Each byte that is not UTF-8 becomes U+FFFD.
  Json& Text(std::string_view text) noexcept {
    Literal("\"");
    for (std::size_t length = 0; !text.empty(); text.remove_prefix(length != 0 ? length : 1)) {
      length = Utf8Length(text);
      if (length == 0) {
        file_ << "\\ufffd";
      } else if (IsControl(text[0]) || std::string_view("\"\\<>&").find(text[0]) != std::string_view::npos) {
        const auto byte = static_cast<unsigned char>(text[0]);
        file_ << "\\u00" << kHexDigits.substr(byte >> 4U, 1) << kHexDigits.substr(byte & 15U, 1);
      } else {
        file_ << text.substr(0, length);
      }
    }
    file_ << "\"";
    return *this;
  }

  Json& Number(std::uint64_t number) noexcept {
    char digits[20];
    return Literal({digits, std::to_chars(digits, digits + sizeof digits, number).ptr});
  }
  Json& Flag(bool flag) noexcept { return Literal(flag ? "true" : "false"); }
  Json& Null() noexcept { return Literal("null"); }

  template <std::invocable F>
  Json& Object(F members) {
    return Nest("\n{", members, "}");
  }
  template <std::invocable F>
  Json& Array(F elements) {
    return Nest("[", elements, "]");
  }

 private:
  Json& Literal(std::string_view text) noexcept {
    file_ << (std::exchange(follows_value_, true) ? "," : "") << text;
    return *this;
  }

  template <std::invocable F>
  Json& Nest(std::string_view open, F& inside, std::string_view close) {
    Literal(file_.Size() == 0 ? open.substr(open.size() - 1) : open);
    follows_value_ = false;
    inside();
    file_ << close;
    follows_value_ = true;
    return *this;
  }

  FileWriter& file_;
  bool follows_value_ = false;
};

}  // namespace STRATA_DETAIL_NAMESPACE::detail
