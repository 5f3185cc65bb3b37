// What the memory window shows, apart from how it is drawn. One thread at a time.
#pragma once

#include <optional>
#include <span>

#include "strata/base/function_ref.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

/// Good until the next call of a function below.
struct PanelRow {
  const char* name;
  const char* kind;
  char used[32];
  char peak[32];
  char pressure[72];          ///< "3 MiB / 8 MiB": what counts against the budget, and the budget.
  std::optional<float> fill;  ///< The same as a share, where there is a budget.
  std::optional<float>
      fragmentation;  ///< The share of its pages that neither blocks nor its reserve explain.
  std::optional<std::size_t> blocks;
  std::span<const float> history;  ///< Used bytes, oldest first. Empty when too many allocators have one.
};

struct PanelSite {
  char place[200];  ///< The end of "file:line".
  char type[80];
  char allocator[48];
  char bytes[32];
  std::size_t blocks;
};

struct PanelTag {
  const char* name;
  char live[32];
  char at_peak[32];
  char total[32];
  std::size_t blocks;
};

/// Adds a point to each history for each new value of `frame`, and returns the row of the totals.
[[nodiscard]] PanelRow StartPanel(int frame) noexcept;
void VisitPanelRows(FunctionRef<void(const PanelRow&)> visit);
/// Visits the tags of the running or the last profile. False if there has been none.
bool VisitPanelTags(FunctionRef<void(const PanelTag&)> visit);
/// The sites that hold the most. The search is O(live blocks), so an answer is kept for some frames.
[[nodiscard]] std::span<const PanelSite> TopPanelSites();

}  // namespace STRATA_DETAIL_NAMESPACE::detail
