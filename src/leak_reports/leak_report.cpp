#include "strata/core/leak_report.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>
#include <utility>

#include "../base/wording.hpp"

namespace STRATA_DETAIL_NAMESPACE {
namespace {

// The sites of one line that differ only in their stacks.
struct LeakLine {
  const LeakSite* largest;
  std::size_t bytes = 0;
  std::size_t blocks = 0;
  std::vector<const LeakSite*> sites{};
  std::vector<const LeakLine*> held{};
  bool is_listed_under_holder = false;
};

std::string Amount(std::size_t bytes, std::size_t blocks) {
  return std::string(detail::BytesText(bytes).Get()) + " in " + std::to_string(blocks) + " block" +
         detail::Plural(blocks);
}

std::string PlaceOfLeak(const LeakSite& site) {
  return site.file.empty() ? detail::kNoSite : site.file + ":" + std::to_string(site.line);
}

// Lost ones first, and then the largest. Sites without a line stay apart, since only their stacks say
// anything.
std::vector<LeakLine> GroupByLine(const std::vector<LeakSite>& sites) {
  std::vector<LeakLine> lines;
  std::map<std::tuple<std::string_view, int, std::string_view, std::string_view, std::string_view, bool>,
           std::size_t>
      known;
  for (const LeakSite& site : sites) {
    const std::string_view where = site.file.empty() && !site.stack.empty() ? site.stack[0] : site.file;
    const std::size_t index =
        known
            .try_emplace({where, site.line, site.type, site.allocator, site.held_by, site.lost_blocks != 0},
                         lines.size())
            .first->second;
    if (index == lines.size()) lines.push_back({&site});
    LeakLine& line = lines[index];
    if (site.bytes > line.largest->bytes) line.largest = &site;
    line.bytes += site.bytes;
    line.blocks += site.blocks;
    line.sites.push_back(&site);
  }
  std::stable_sort(lines.begin(), lines.end(), [](const LeakLine& a, const LeakLine& b) {
    return std::pair(a.largest->lost_blocks != 0, a.bytes) > std::pair(b.largest->lost_blocks != 0, b.bytes);
  });
  std::map<std::string, LeakLine*> holders;
  for (LeakLine& line : lines) {
    if (line.largest->lost_blocks != 0 && line.largest->held_by.empty())
      holders.try_emplace(PlaceOfLeak(*line.largest), &line);
  }
  for (LeakLine& line : lines) {
    const auto holder = holders.find(line.largest->held_by);
    line.is_listed_under_holder = holder != holders.end();
    if (line.is_listed_under_holder) holder->second->held.push_back(&line);
  }
  return lines;
}

// Where a line's other stacks part from its largest. If the line is a wrapper's, these are the ones to mend.
std::string OtherCallers(const LeakLine& line) {
  constexpr std::size_t kMostCallers = 4;
  const std::vector<std::string>& shown = line.largest->stack;
  std::set<std::string_view> callers;
  std::string text;
  for (const LeakSite* site : line.sites) {
    const auto parting =
        std::mismatch(site->stack.begin(), site->stack.end(), shown.begin(), shown.end()).first;
    if (parting != site->stack.end() && callers.insert(*parting).second && callers.size() <= kMostCallers)
      text += "    also by way of " + *parting + "\n";
  }
  return callers.size() <= kMostCallers
             ? text
             : text + "    and of " + std::to_string(callers.size() - kMostCallers) + " more\n";
}

}  // namespace

std::string LeakReport::ToString() const {
  const std::string noun = differences ? "differences" : "leaks";
  const std::string verb = differences ? ": changed " : ": leaked ";
  if (!tracked) return "strata: " + noun + " are not tracked. Link strata::debug to find them.\n";
  if (blocks == 0) return "strata: no " + noun + ".\n";
  const auto finding = [&verb](const LeakLine& line) {
    const LeakSite& site = *line.largest;
    return PlaceOfLeak(site) + verb + Amount(line.bytes, line.blocks) +
           (site.type.empty() ? "" : " of " + site.type) + " from \"" + site.allocator + "\"";
  };
  std::string text = "strata" + verb + Amount(bytes, blocks) + ":\n";
  bool after_lost = false;
  const std::vector<LeakLine> lines = GroupByLine(sites);
  for (const LeakLine& line : lines) {
    if (line.is_listed_under_holder) continue;
    if (std::exchange(after_lost, line.largest->lost_blocks != 0) && !after_lost)
      text +=
          "strata: the rest can still be reached. MarkPermanent takes a block or an allocator that is to "
          "stay.\n";
    text += finding(line) + "\n";
    for (const std::string& frame : line.largest->stack) text += "    " + frame + "\n";
    for (const std::string& caller : line.largest->callers) text += "    called from " + caller + "\n";
    text += OtherCallers(line);
    for (const LeakLine* held : line.held) text += "  " + finding(*held) + ", held only by those\n";
  }
  return text;
}

}  // namespace STRATA_DETAIL_NAMESPACE
