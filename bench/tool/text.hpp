// The pieces of tables and of JSON.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace strata::bench {

using Cells = std::vector<std::string>;

[[nodiscard]] std::string Fixed(double value, int decimals);
[[nodiscard]] std::string Join(const Cells& items, std::string_view separator);
/// Lines of columns: the first flush left, the others flush right. No line has more cells than the first.
[[nodiscard]] std::string Align(const std::vector<Cells>& lines);

/// A JSON string. Bytes that are not UTF-8 become U+FFFD.
[[nodiscard]] std::string JsonText(std::string_view text);
[[nodiscard]] std::string Member(std::string_view name, const std::string& json);
[[nodiscard]] std::string Object(const Cells& members);
/// An array that is a member of a `Document`, with an item on each line.
[[nodiscard]] std::string List(const Cells& items);
[[nodiscard]] std::string Document(const Cells& members);

}  // namespace strata::bench
