#include "strata/core/leak_report.hpp"

#include <utility>

#include "../base/wording.hpp"

namespace STRATA_DETAIL_NAMESPACE {
namespace {

std::string Amount(std::size_t bytes, std::size_t blocks) {
  return std::string(detail::BytesText(bytes).Get()) + " in " + std::to_string(blocks) + " block" +
         detail::Plural(blocks);
}

}  // namespace

std::string LeakReport::ToString() const {
  const bool leaks = !differences;
  const std::string noun = leaks ? "leaks" : "differences";
  const std::string verb = leaks ? ": leaked " : ": changed ";
  if (!tracked) return "strata: " + noun + " are not tracked. Link strata::debug to find them.\n";
  if (blocks == 0) return "strata: no " + noun + ".\n";
  std::string text = "strata" + verb + Amount(bytes, blocks) + ":\n";
  const auto list = [&](const LeakSite& site) {
    text += site.file.empty() ? detail::kNoSite : site.file + ":" + std::to_string(site.line);
    text += verb + Amount(site.bytes, site.blocks);
    if (!site.type.empty()) text += " of " + site.type;
    text += " from \"" + site.allocator + "\"\n";
    for (const std::string& frame : site.stack) text += "    " + frame + "\n";
    for (const std::string& caller : site.callers) text += "    called from " + caller + "\n";
  };
  const std::size_t heading = text.size();
  for (const LeakSite& site : sites) {
    if (site.lost_blocks != 0) list(site);
  }
  bool after_lost = text.size() != heading;
  for (const LeakSite& site : sites) {
    if (site.lost_blocks != 0) continue;
    if (std::exchange(after_lost, false))
      text +=
          "strata: the rest can still be reached. MarkPermanent takes a block or an allocator that is to "
          "stay.\n";
    list(site);
  }
  return text;
}

}  // namespace STRATA_DETAIL_NAMESPACE
