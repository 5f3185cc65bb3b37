#include "suppression_file.hpp"

#include "../base/quoting.hpp"
#include "../files/file.hpp"
#include "../files/parsing.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {
namespace {

constexpr std::size_t kLargestFile = 4 * kMiB;

// Names such as "{lambda()#1}" have the sign too, but not after a space.
std::string_view WithoutComment(std::string_view line) noexcept {
  for (std::size_t at = 0; (at = line.find('#', at)) != std::string_view::npos; ++at) {
    const std::string_view before = line.substr(0, at);
    if (before.empty() || Trimmed(before).size() != at) return Trimmed(before);
  }
  return line;
}

Complaint ReadLine(std::string_view line, std::string& patterns) {
  line = WithoutComment(Trimmed(line));
  if (line.empty()) return {};
  const std::size_t colon = line.find(':');
  if (colon == std::string_view::npos || !SameName(Trimmed(line.substr(0, colon)), "leak"))
    return Excerpt(line) +
           " is no suppression. Write leak: and then part of a function, file or library name.";
  std::string_view rest = Trimmed(line.substr(colon + 1));
  std::string pattern(rest);
  if (StartsWithQuote(rest)) {
    pattern.clear();
    if (Complaint complaint = TakeQuoted(rest, pattern); !complaint.empty()) return complaint;
    if (!rest.empty()) return Excerpt(rest) + " follows the quoted name. Give each name a line of its own.";
  }
  if (pattern.empty()) return "nothing follows leak:. Add part of a function, file or library name.";
  if (pattern.find_first_of(std::string_view("\0\n", 2)) != std::string::npos)
    return "the name has a control character. Save the file as UTF-8.";
  patterns.append(pattern) += '\n';
  return {};
}

}  // namespace

FileResult ReadSuppressions(std::string_view path, std::string& patterns) {
  std::string contents;
  if (FileResult read = ReadUpTo(path, kLargestFile, contents); !read) return read;
  if (contents.size() > kLargestFile)
    return {std::string(path) + ": it is over 4 MiB. Name a file of suppressions."};
  contents = ToUtf8(contents);
  std::string_view text = contents;
  for (int number = 1; !text.empty(); ++number) {
    if (const Complaint complaint = ReadLine(TakeLine(text), patterns); !complaint.empty())
      return {std::string(path) + ":" + std::to_string(number) + ": " + complaint};
  }
  return {};
}

bool FitsPattern(std::string_view text, std::string_view pattern) noexcept {
  if (text.empty()) return false;
  bool at_start = pattern.starts_with('^');
  const bool at_end = pattern.ends_with('$');
  pattern.remove_prefix(at_start ? 1 : 0);
  pattern.remove_suffix(at_end ? 1 : 0);
  for (;; at_start = false) {
    const std::string_view part = pattern.substr(0, pattern.find('*'));
    const bool last = part.size() == pattern.size();
    if (last && at_end) return at_start ? text == part : text.ends_with(part);
    const std::size_t at = text.find(part);
    if (at == std::string_view::npos || (at_start && at != 0)) return false;
    if (last) return true;
    text.remove_prefix(at + part.size());
    pattern.remove_prefix(part.size() + 1);
  }
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail
