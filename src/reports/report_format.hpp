// The kinds of file that a report can be.
#pragma once

#include "../base/quoting.hpp"
#include "strata/base/sizes.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

enum class ReportFormat : std::uint32_t { kNone, kPage, kJson, kPprof, kZippedPprof };

[[nodiscard]] constexpr std::string_view EndingOf(ReportFormat format) noexcept {
  constexpr std::string_view kEndings[] = {"", ".html", ".json", ".pb", ".pb.gz"};
  return kEndings[static_cast<std::size_t>(format)];
}

[[nodiscard]] constexpr bool IsPprof(ReportFormat format) noexcept { return format >= ReportFormat::kPprof; }

/// By its ending, in any letter case. A path with no known ending gets the page.
[[nodiscard]] inline ReportFormat FormatOf(std::string_view path) noexcept {
  for (const ReportFormat format : {ReportFormat::kJson, ReportFormat::kPprof, ReportFormat::kZippedPprof}) {
    if (SameName(path.substr(Excess(path.size(), EndingOf(format).size())), EndingOf(format))) return format;
  }
  return ReportFormat::kPage;
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail
