#include "parsing.hpp"

#include <optional>
#include <utility>

#include <bit>
#include <locale>
#include "../base/quoting.hpp"
#include "strata/base/sizes.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {
namespace {

// After the ASCII ones: no-break, thin, zero-width, narrow no-break and ideographic spaces, and the mark.
constexpr std::string_view kSpaces[] = {
    " ",           "\t", "\f", "\xC2\xA0", "\xE2\x80\x89", "\xE2\x80\x8B", "\xE2\x80\xAF", "\xE3\x80\x80",
    "\xEF\xBB\xBF"};

struct QuotePair {
  std::string_view open;
  std::string_view close;
};
// The last two are the curly ones that word processors and chat programs put in.
constexpr QuotePair kQuotes[] = {
    {"\"", "\""}, {"'", "'"}, {"\xE2\x80\x9C", "\xE2\x80\x9D"}, {"\xE2\x80\x98", "\xE2\x80\x99"}};

const QuotePair* QuoteAt(std::string_view text) noexcept {
  for (const QuotePair& pair : kQuotes) {
    if (text.starts_with(pair.open)) return &pair;
  }
  return nullptr;
}

// Removes what follows a backslash.
std::optional<char> TakeEscape(std::string_view& text) noexcept {
  if (text.starts_with('"') || text.starts_with('\\')) return std::exchange(text, text.substr(1))[0];
  if (text.size() < 3 || Lower(text[0]) != 'x') return std::nullopt;
  const std::size_t high = kHexDigits.find(Lower(text[1]));
  const std::size_t low = kHexDigits.find(Lower(text[2]));
  if (high == kNowhere || low == kNowhere || high + low == 0) return std::nullopt;
  text.remove_prefix(3);
  return static_cast<char>(high * 16 + low);
}

std::string_view TakeAny(std::string_view& text, std::string_view characters) noexcept {
  const std::string_view taken = text.substr(0, text.find_first_not_of(characters));
  text.remove_prefix(taken.size());
  return taken;
}

// 0 if it is no unit.
std::uint64_t BytesIn(std::string_view unit) noexcept {
  if (unit.empty() || SameName(unit, "b") || SameName(unit, "byte") || SameName(unit, "bytes")) return 1;
  const std::size_t power = std::string_view("kmgt").find(Lower(unit[0]));
  unit.remove_prefix(1);
  const bool known = unit.empty() || SameName(unit, "b") || SameName(unit, "i") || SameName(unit, "ib");
  return power != kNowhere && known ? std::uint64_t{1024} << 10 * power : 0;
}

}  // namespace

// The standard has deprecated this facet, and has nothing in its place.
#if defined(__GNUC__) || defined(__clang__)
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
#else
#pragma warning(push)
#pragma warning(disable : 4996)
#endif
// A lone surrogate becomes invalid UTF-8, which the caller refuses where it matters.
std::string ToUtf8(std::string_view contents) {
  const bool big_endian = contents.starts_with("\xFE\xFF");
  if (!big_endian && !contents.starts_with("\xFF\xFE")) return std::string(contents);
  std::u16string units((contents.size() - 1) / 2, u'\0');
  contents.copy(reinterpret_cast<char*>(units.data()), contents.size() / 2 * 2 - 2, 2);
  if (big_endian != (std::endian::native == std::endian::big)) {
    for (char16_t& unit : units) unit = static_cast<char16_t>(unit << 8 | unit >> 8);
  }
  using Byte = decltype(u8' ');
  const auto& facet = std::use_facet<std::codecvt<char16_t, Byte, std::mbstate_t>>(std::locale::classic());
  std::basic_string<Byte> text(3 * units.size(), u8' ');
  Byte* to = text.data();
  for (const char16_t *from = units.data(), *end = from + units.size(); from != end;) {
    std::mbstate_t state{};
    facet.out(state, from, end, from, to, text.data() + text.size(), to);
    if (from != end) ++from, *to++ = static_cast<Byte>(0xFF);
  }
  return {text.data(), to};
}
#if defined(__GNUC__) || defined(__clang__)
#pragma GCC diagnostic pop
#else
#pragma warning(pop)
#endif

std::string_view TakeLine(std::string_view& text) noexcept {
  const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
  text.remove_prefix(line.size());
  text.remove_prefix(text.starts_with("\r\n") ? 2 : Min(text.size(), 1));
  return line;
}

std::string_view Trimmed(std::string_view text) noexcept {
  for (std::size_t before = kNowhere; before != text.size();) {
    before = text.size();
    for (const std::string_view space : kSpaces) {
      if (text.starts_with(space)) text.remove_prefix(space.size());
      if (text.ends_with(space)) text.remove_suffix(space.size());
    }
  }
  return text;
}

bool StartsWithQuote(std::string_view text) noexcept { return QuoteAt(text) != nullptr; }

Complaint TakeQuoted(std::string_view& text, std::string& unquoted) {
  const QuotePair& quote = *QuoteAt(text);
  for (text.remove_prefix(quote.open.size()); !text.starts_with(quote.close);) {
    if (text.empty())
      return "a quote is not closed. Add " + std::string(quote.close) + " where the text ends.";
    std::optional<char> next = std::exchange(text, text.substr(1))[0];
    if (next == '\\' && quote.open == "\"") next = TakeEscape(text);
    if (!next.has_value()) return R"(in double quotes, a backslash must begin \\, \" or \x01 to \xff.)";
    unquoted += *next;
  }
  text.remove_prefix(quote.close.size());
  return {};
}

std::string Excerpt(std::string_view text) {
  constexpr std::size_t kLongest = 60;
  return Quoted(text.substr(0, kLongest)) + (text.size() > kLongest ? "..." : "");
}

Complaint ParseSize(std::string_view text, std::size_t& bytes) {
  constexpr std::string_view kDigits = "0123456789";
  const auto complain = [text](std::string_view what) { return Excerpt(text).append(what); };
  std::string_view rest = text.substr(text.starts_with('+') ? 1 : 0);
  std::string_view number = TakeAny(rest, "0123456789.,");
  const std::string_view whole = TakeAny(number, kDigits);
  const std::string_view point = TakeAny(number, ".,");
  const std::string_view fraction = TakeAny(number, kDigits);
  if (whole.empty() && fraction.empty()) return complain(" is not a size. Write one such as 64 MiB.");
  const bool like_thousands = fraction.size() == 3 && !whole.empty() && whole.size() <= 3 && whole[0] != '0';
  if (!number.empty() || (!point.empty() && point != ".") || like_thousands) {
    return complain(" is ambiguous: a comma or a point may group thousands or begin a fraction. ") +
           "Write 1500 or 1.5, without groups; write three decimals as four, 1.1250.";
  }
  rest = Trimmed(rest);
  const std::string_view group = rest.substr(rest.starts_with('_') || rest.starts_with('\'') ? 1 : 0);
  if (group.find_first_of(kDigits) == 0)
    return complain(" has its digits in groups. Write them together, as in 1024.");
  const std::string_view word = rest.substr(0, rest.find_first_of(" \t,/()"));
  const std::uint64_t unit = BytesIn(Trimmed(word));
  if (unit != 0 && word != rest)
    return complain(" has " + Excerpt(Trimmed(rest.substr(word.size()))) +
                    " after the size. Remove that, or put # before it.");
  if (unit == 0) return complain(" has no known unit. Write one number, then B, KiB, MiB, GiB or TiB.");
  if (unit == 1 && fraction.find_first_not_of('0') != kNowhere)
    return complain(" is a fraction of a byte. Add a unit, such as GiB.");

  std::uint64_t part = 0;
  for (std::size_t i = fraction.size(); i-- != 0;) part = (part + kDigits.find(fraction[i]) * unit) / 10;
  // Both saturate at SIZE_MAX.
  const auto narrow = [](std::uint64_t n) { return n < SIZE_MAX ? static_cast<std::size_t>(n) : SIZE_MAX; };
  std::size_t count = 0;
  for (const char digit : whole) count = Sum(Product(count, 10), kDigits.find(digit));
  const std::size_t sum = Sum(Product(count, narrow(unit)), narrow(part));
  if (sum == SIZE_MAX) return complain(" overflows: it is more than this program can address. Lower it.");
  // What is not zero must not round to it.
  bytes = Max(sum, fraction.find_first_not_of('0') != kNowhere ? 1 : 0);
  return {};
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail
