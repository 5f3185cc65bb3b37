#include "budget_reader.hpp"

#include <map>
#include <optional>

#include "../base/quoting.hpp"
#include "../base/wording.hpp"
#include "../files/file.hpp"
#include "../files/parsing.hpp"
#include "../runtime/unclaimed_budgets.hpp"
#include "strata/pages/page.hpp"

namespace STRATA_DETAIL_NAMESPACE {
namespace detail {
namespace {

bool IsEmptyOrComment(std::string_view text) noexcept {
  return text.empty() || text[0] == '#' || text[0] == ';' || text.starts_with("//");
}

// In a name, a comment's mark counts only after a space, so that "pool#2" needs no quotes.
std::string_view BeforeComment(std::string_view text, bool only_after_space) noexcept {
  std::size_t end = 0;
  while (end != text.size() &&
         !(IsEmptyOrComment(text.substr(end)) &&
           (!only_after_space || end == 0 || text[end - 1] == ' ' || text[end - 1] == '\t'))) {
    ++end;
  }
  return text.substr(0, end);
}

bool IsText(std::string_view text) noexcept {
  for (std::size_t length = 0; !text.empty(); text.remove_prefix(length)) {
    length = IsControl(text[0]) && text[0] != '\t' ? 0 : Utf8Length(text);
    if (length == 0) return false;
  }
  return true;
}

std::string Lowered(std::string text) {
  for (char& c : text) c = Lower(c);
  return text;
}

struct Entry {
  std::string name;
  bool quoted = false;
  std::string value;
};

Complaint ParseBudget(std::string_view text, std::size_t& bytes) {
  bytes = 0;
  if (SameName(text, "unlimited")) return {};
  if (Complaint complaint = ParseSize(text, bytes); !complaint.empty()) return complaint;
  if (bytes == 0 || bytes >= kPageSize) return {};
  return Excerpt(text) + " is less than one page of " + BytesText(kPageSize).Get() +
         ", so nothing would fit. Add a unit, such as MiB, or raise it.";
}

// Whether `text` begins with a budget, and goes on with a remark or a second setting.
bool StartsWithBudget(std::string_view text) {
  const bool spaced = text.starts_with(' ') || text.starts_with('\t');
  const std::size_t end =
      Min(text.find_first_of(spaced ? "#;,(" : "#;,"), Min(text.find("//"), text.find("/*")));
  std::string_view value = Trimmed(text.substr(0, end));
  std::string unquoted(value);
  if (StartsWithQuote(value) && !TakeQuoted(value, unquoted = "").empty()) return false;
  std::size_t bytes = 0;
  return end != kNowhere && ParseBudget(Trimmed(unquoted), bytes).empty() && (spaced || unquoted != "0");
}

// A name may have colons, and a remark after the value may have either sign.
std::size_t EndOfBareName(std::string_view line) {
  const std::string_view code = BeforeComment(line, true);
  const std::size_t end = Min(code.find('=') != kNowhere ? code.find('=') : code.rfind(':'), code.size());
  for (std::size_t colon = code.find(':'); colon < end;) {
    const std::size_t next = Min(code.find(':', colon + 1), end);
    if (StartsWithBudget(code.substr(colon + 1, next - colon - 1))) return colon;
    colon = next;
  }
  return end;
}

// Leaves `line` at the value.
Complaint TakeName(std::string_view& line, Entry& entry) {
  const std::string_view whole = line;
  entry.quoted = StartsWithQuote(line);
  if (entry.quoted) {
    if (Complaint complaint = TakeQuoted(line, entry.name); !complaint.empty()) return complaint;
  } else {
    const std::size_t end = EndOfBareName(line);
    entry.name = Trimmed(line.substr(0, end));
    line.remove_prefix(end);
  }
  if (!IsText(whole.substr(0, whole.size() - line.size())))
    return Excerpt(entry.name) + " is not UTF-8 text. Save the file as UTF-8.";
  line = Trimmed(line);
  if (!(line.starts_with('=') || line.starts_with(':')) || (entry.name.empty() && !entry.quoted))
    return Excerpt(whole) + " is not a setting. Write name = size, or begin a comment with #.";
  line = Trimmed(line.substr(1));
  return {};
}

// What JSON and C leave after a value: a comma, or a comment that ends with the line.
std::string_view WithoutTrailer(std::string_view text) noexcept {
  text = Trimmed(text);
  if (const std::size_t open = text.find("/*");
      open != kNowhere && text.ends_with("*/") && text.find("*/", open + 2) == text.size() - 2)
    text = Trimmed(text.substr(0, open));
  return text.substr(0, text.size() - (text.ends_with(',') ? 1 : 0));
}

Complaint TakeValue(std::string_view line, Entry& entry) {
  if (StartsWithQuote(line)) {
    if (Complaint complaint = TakeQuoted(line, entry.value); !complaint.empty()) return complaint;
    if (!WithoutTrailer(BeforeComment(line, false)).empty())
      return Excerpt(Trimmed(line)) + " follows the closing quote. Move it inside, or remove it.";
  } else {
    entry.value = BeforeComment(line, false);
    // Taken as a comment, a second setting on the line would be lost without a word.
    const std::string_view comment = line.substr(entry.value.size());
    if (comment.starts_with(';') && Trimmed(entry.value) == entry.value && comment.find('=') != kNowhere)
      return "this looks like two settings. Give each a line, or put a space before the comment.";
    entry.value = std::string(WithoutTrailer(entry.value));
  }
  entry.value = std::string(Trimmed(entry.value));
  return entry.value.empty() ? Excerpt(entry.name) + " has no value. Add one, or remove the line." : "";
}

// What a file says, kept apart until all of it has been read.
class Reader {
 public:
  [[nodiscard]] Complaint Read(std::string_view line, std::size_t number) {
    if (line.find('\0') != kNowhere) return "the file is not text. Save it as UTF-8.";
    line = Trimmed(line);
    if (IsEmptyOrComment(line)) return {};
    empty_ = false;
    if (line[0] == '[') return ReadSection(line);
    Entry entry;
    if (Complaint complaint = TakeName(line, entry); !complaint.empty()) return complaint;
    if (Complaint complaint = TakeValue(line, entry); !complaint.empty()) return complaint;
    const auto [first, fresh] =
        (in_budgets_ ? budget_lines_ : setting_lines_).emplace(Lowered(entry.name), number);
    if (!fresh)
      return Excerpt(entry.name) + " is already set on line " + std::to_string(first->second) +
             ". Remove one.";
    return in_budgets_ ? ReadBudget(entry) : ReadSetting(entry);
  }

  [[nodiscard]] bool IsEmpty() const noexcept { return empty_; }

  void MoveInto(Config& config, std::string_view file) {
    std::vector<BudgetLine> lines;
    lines.reserve(budgets_.size());
    for (const NamedSize& budget : budgets_)
      lines.push_back({budget.name, budget.bytes, budget_lines_[Lowered(budget.name)]});
    RememberBudgetFile(file, lines);
    std::vector<NamedSize> budgets;
    for (const NamedSize& old : config.budgets) {
      if (!budget_lines_.contains(Lowered(old.name))) budgets.push_back(old);
    }
    for (NamedSize& budget : budgets_) budgets.push_back(std::move(budget));
    config.budgets = std::move(budgets);
    config.total_budget = total_.value_or(config.total_budget);
  }

 private:
  [[nodiscard]] Complaint ReadSection(std::string_view line) {
    const std::string_view header = Trimmed(BeforeComment(line, false));
    const std::string_view name = header.ends_with(']') ? Trimmed(header.substr(1, header.size() - 2)) : "";
    in_budgets_ = SameName(name, "budgets");
    if (in_budgets_ || SameName(name, "strata")) return {};
    return Excerpt(header) + " is not a section. Write [strata] or [budgets] on a line of its own.";
  }

  [[nodiscard]] Complaint ReadSetting(const Entry& entry) {
    if (SameName(entry.name, "total")) return ParseBudget(entry.value, total_.emplace());
    if (!SameName(entry.name, "version")) {
      return Excerpt(entry.name) +
             " is neither version nor total. An allocator's budget goes under [budgets].";
    }
    if (entry.value == "1" || entry.value == "1.0") return {};
    return "this Strata reads version 1, not " + Excerpt(entry.value) +
           ". Update Strata, or write the file again.";
  }

  [[nodiscard]] Complaint ReadBudget(Entry& entry) {
    if (!entry.quoted && (SameName(entry.name, "total") || SameName(entry.name, "version"))) {
      return entry.name + " belongs under [strata]. If an allocator has this name, put it in quotes.";
    }
    budgets_.push_back({std::move(entry.name)});
    return ParseBudget(entry.value, budgets_.back().bytes);
  }

  bool empty_ = true;
  bool in_budgets_ = false;
  std::map<std::string, std::size_t> setting_lines_;  // By name in lower case.
  std::map<std::string, std::size_t> budget_lines_;
  std::optional<std::size_t> total_;
  std::vector<NamedSize> budgets_;
};

}  // namespace

FileResult ParseBudgets(std::string_view contents, std::string_view file, Config& config) {
  if (contents.size() > kMaxBudgetFile)
    return {std::string(file) + ": a budget file has at most 1 MiB, and this one is larger. Check the path."};
  const std::string text = ToUtf8(contents);
  std::string_view rest = text;
  if (rest.ends_with('\x1A')) rest.remove_suffix(1);  // As the Windows command "copy" appends.
  Reader reader;
  for (std::size_t number = 1; !rest.empty(); ++number) {
    if (const Complaint complaint = reader.Read(TakeLine(rest), number); !complaint.empty())
      return {std::string(file) + ":" + std::to_string(number) + ": " + complaint};
  }
  // As a failed copy leaves it. Taking it would lift every cap without a word.
  if (reader.IsEmpty())
    return {std::string(file) + ":1: the file is empty. Restore it, or write [budgets] in it to set none."};
  reader.MoveInto(config, file);
  return {};
}

}  // namespace detail

FileResult Config::LoadBudgets(std::string_view path) {
  std::string contents;
  if (FileResult read = detail::ReadUpTo(path, detail::kMaxBudgetFile, contents); !read) return read;
  return detail::ParseBudgets(contents, path, *this);
}

}  // namespace STRATA_DETAIL_NAMESPACE
