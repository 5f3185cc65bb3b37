// Text as people type and save it: its encoding, spaces, quotes and sizes.
#pragma once

#include <string>
#include <string_view>

#include "strata/base/compiler.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

/// What is wrong and what to do about it, or empty.
using Complaint = std::string;

inline constexpr std::size_t kNowhere = std::string_view::npos;

/// Converts UTF-16 that has a byte-order mark, and leaves anything else as it is.
[[nodiscard]] std::string ToUtf8(std::string_view contents);

/// Removes a line and its LF, CRLF or CR from the front of `text`.
[[nodiscard]] std::string_view TakeLine(std::string_view& text) noexcept;

/// Without spaces at either end. No-break spaces and byte-order marks count as spaces.
[[nodiscard]] std::string_view Trimmed(std::string_view text) noexcept;

[[nodiscard]] bool StartsWithQuote(std::string_view text) noexcept;
/// Removes a quoted string from the front of `text`. Only straight double quotes have escapes.
[[nodiscard]] Complaint TakeQuoted(std::string_view& text, std::string& unquoted);

/// The start of `text`, quoted for a message.
[[nodiscard]] std::string Excerpt(std::string_view text);

/// Reads "64MB", "1.5 GiB" or "65536". It does not depend on the locale.
[[nodiscard]] Complaint ParseSize(std::string_view text, std::size_t& bytes);

}  // namespace STRATA_DETAIL_NAMESPACE::detail
