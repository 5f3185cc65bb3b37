#include "survey.hpp"

#include <charconv>

namespace STRATA_DETAIL_NAMESPACE::detail::report {
namespace {

// More would only be a way to overflow.
constexpr std::uint64_t kLongestPause = std::uint64_t{1} << 32;
constexpr std::size_t kMostMoments = 1000;

// What the user wrote for one end of the range. A bookmark comes before a number of the same spelling.
class Bound {
 public:
  Bound(std::string_view text, bool is_start) noexcept : text_(text), is_start_(is_start) {
    const bool seconds = text.ends_with('s');
    text.remove_suffix(seconds ? 1 : 0);
    std::uint32_t whole = 0;
    auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), whole);
    if (error != std::errc()) return;
    text.remove_prefix(static_cast<std::size_t>(end - text.data()));
    if (!seconds && text.empty()) frame_ = whole;
    if (!seconds || (!text.empty() &&
                     (text[0] != '.' || text.find_first_not_of("0123456789", 1) != std::string_view::npos)))
      return;
    time_ = whole;
    for (std::size_t digit = 1; digit <= 3; ++digit)
      *time_ = *time_ * 10 + (digit < text.size() ? static_cast<unsigned>(text[digit] - '0') : 0);
  }

  void Pass(const Position& here) noexcept {
    if (!by_number_ && (frame_ == here.frames || (time_ && here.milliseconds >= *time_))) by_number_ = here;
  }
  void Pass(const Position& here, Kind kind, std::string_view name, const String& spelled) noexcept {
    if (!by_name_ && (spelled == text_ || (name == text_ && (kind == Kind::kLevelBegin) == is_start_)))
      by_name_ = here;
  }
  [[nodiscard]] std::optional<Position> Found() const noexcept { return by_name_ ? by_name_ : by_number_; }
  [[nodiscard]] bool IsName() const noexcept { return !text_.empty() && !frame_ && !time_; }

 private:
  std::string_view text_;
  bool is_start_;
  std::optional<std::uint64_t> frame_;
  std::optional<std::uint64_t> time_;
  std::optional<Position> by_name_;
  std::optional<Position> by_number_;
};

bool IsWhole(std::string_view state) noexcept {
  Record record;
  while (TakeRecord(state, record) && record.kind != Kind::kEnd) {
  }
  return record.kind == Kind::kEnd;
}

String Missing(const char* option, std::string_view text, const Position& end,
               const Vector<MomentFigures>& moments) {
  String error = String(option) + " \"" + String(text) + "\" is no moment of it" +
                 (option[2] == 't' ? ", or comes before --from. Leave --to out to read to the end" : "") +
                 ". It has " + Counted(end.frames, "frame") + " in " + Decimal(end.milliseconds / 1000) +
                 "." + Decimal(end.milliseconds / 100 % 10) + "s, and " +
                 (moments.empty() ? "no bookmarks" : "the bookmarks");
  for (std::size_t i = 0; i != Min(moments.size(), 12); ++i)
    error += (i == 0 ? " \"" : ", \"") + moments[i].name + "\"";
  return error + ".";
}

}  // namespace

String Damaged() { return "it is damaged. Copy it again, as binary, or capture once more."; }

String TakeSurvey(std::string_view records, const Analysis& how, Survey& survey) {
  Definitions& definitions = survey.definitions;
  Bound from(how.from, true);
  Bound to(how.to, false);
  Position here{records.data()};
  survey.from = here;
  Vector<std::pair<Position, std::string_view>> states;
  Vector<const char*> moments_at;
  Map<std::uint64_t, const char*> levels;
  std::uint64_t thread = 0;
  from.Pass(here);
  to.Pass(here);
  for (Record record; TakeRecord(records, record);) {
    const Position before = std::exchange(here, {records.data(), here.frames, here.milliseconds});
    definitions.Hear(record);
    if (record.kind == Kind::kProgram) survey.program = record;
    if (record.kind == Kind::kThread) thread = record[0];
    if (record.kind == Kind::kTime) here.milliseconds += std::min(record[0], kLongestPause);
    if (record.kind == Kind::kFrame && ++here.frames != 0) survey.frame_threads[thread] = true;
    if (record.kind == Kind::kState && IsWhole(record.tail)) states.emplace_back(here, record.tail);
    survey.has_end = survey.has_end || record.kind == Kind::kEnd;
    survey.is_cut_short = survey.is_cut_short || record.kind == Kind::kCutShort;
    if (record.kind == Kind::kTime || record.kind == Kind::kFrame) {
      from.Pass(here);
      to.Pass(here);
    }
    if (record.kind != Kind::kMoment && record.kind != Kind::kLevelBegin && record.kind != Kind::kLevelEnd)
      continue;
    if (record.kind == Kind::kLevelBegin) levels[record[0]] = definitions.TextAt(record[1]);
    const char* name = record.kind == Kind::kMoment ? definitions.TextAt(record[0])
                                                    : levels.try_emplace(record[0], "").first->second;
    const bool is_kept = survey.moments.size() != kMostMoments;
    if (!is_kept && how.from.empty() && how.to.empty()) continue;
    String spelled = String(name) + (record.kind == Kind::kMoment       ? ""
                                     : record.kind == Kind::kLevelBegin ? ":begin"
                                                                        : ":end");
    if (!from.IsName() || from.Found()) to.Pass(here, record.kind, name, spelled);
    from.Pass(before, record.kind, name, spelled);
    if (!is_kept) continue;
    survey.moments.push_back({std::move(spelled), here.frames, here.milliseconds});
    moments_at.push_back(before.at);
  }
  if (!records.empty() || definitions.damaged) return Damaged();
  if (!how.from.empty() && !from.Found()) return Missing("--from", how.from, here, survey.moments);
  if (!how.from.empty()) survey.from = *from.Found();
  if (!how.to.empty() && (!to.Found() || to.Found()->at < survey.from.at))
    return Missing("--to", how.to, here, survey.moments);
  survey.to = how.to.empty() ? here : *to.Found();
  for (const auto& [where, state] : states) {
    if (where.at > survey.to.at) break;
    survey.state = state;
    survey.state_is_fresh = survey.to.milliseconds - where.milliseconds <= 1000;
  }
  Vector<MomentFigures> inside;
  for (std::size_t i = 0; i != moments_at.size(); ++i) {
    MomentFigures& moment = survey.moments[i];
    if (moments_at[i] >= survey.from.at && moments_at[i] < survey.to.at)
      inside.push_back({std::move(moment.name), moment.frame - survey.from.frames,
                        moment.milliseconds - survey.from.milliseconds});
  }
  survey.moments = std::move(inside);
  return {};
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail::report
