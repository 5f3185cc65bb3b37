// What `strata-bench game` found, and the three ways to show it.
#pragma once

#include <string>
#include <vector>

#include "game/record.hpp"
#include "tool/results.hpp"

namespace strata::bench::game {

struct Entry {
  std::string allocator;
  std::string proof;
  std::string error;  ///< If set, the entry has no figures.
  Figures figures;
};

/// All allocators at one size.
struct Size {
  Script script;
  std::vector<Entry> entries;
};

struct Report {
  int runs = 0;
  std::vector<Size> sizes;
  std::vector<MissingAllocator> missing;
};

[[nodiscard]] std::string FormatTable(const Report& report);
[[nodiscard]] std::string FormatJson(const Report& report);
/// An SVG chart of frame time over frames. Throws `std::runtime_error` if no entry has frames.
[[nodiscard]] std::string FormatChart(const Report& report);

}  // namespace strata::bench::game
