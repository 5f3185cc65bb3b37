// What `strata-bench compare` can measure, what it found, and the three ways to show it.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tool/text.hpp"

namespace strata::bench {

enum Metric : std::size_t { kTime, kFootprint, kTail, kThreads, kInstructions, kSlowPaths, kMetricCount };

inline constexpr std::array kAllMetrics{kTime, kFootprint, kTail, kThreads, kInstructions, kSlowPaths};

struct MetricInfo {
  std::string_view name;
  std::string_view title;
  int decimals;
};

inline constexpr std::array<MetricInfo, kMetricCount> kMetrics{{
    {"time", "Time, ns per event", 2},
    {"footprint", "Footprint, peak growth of resident memory over peak live bytes", 3},
    {"tail", "Tail, ns for the 99.99th percentile of one call", 0},
    {"threads", "Time on real threads, ns per event", 2},
    {"instructions", "Instructions per event", 2},
    {"slow-paths", "Slow paths, calls that leave the inline path in 1,000 events", 2},
}};

struct TraceSummary {
  std::string name;
  std::string path;
  std::uint64_t events;
  std::uint32_t threads;
  std::uint64_t peak_live_bytes;
  std::uint64_t cut_line;
};

/// The end of the name of a row from the other build.
inline constexpr std::string_view kOtherSuffix = "@other";

struct Row {
  std::string allocator;
  std::string proof;
  std::string error;  ///< If set, the row has no values.
  /// By metric, then by trace. Empty where the metric does not apply.
  std::array<std::vector<std::optional<double>>, kMetricCount> values;
  /// Rows of one group take turns together, and their ratios are to the first of them. All rows form one
  /// group, except that with `--against` each allocator's two builds form their own.
  std::size_t group = 0;

  /// The geometric mean over the traces that have a value.
  [[nodiscard]] std::optional<double> Mean(Metric metric) const;
};

struct MissingAllocator {
  std::string allocator;
  std::string remedy;
};

struct Results {
  int rounds = 0;
  int passes = 0;
  bool footprint_is_exact = true;
  std::vector<TraceSummary> traces;
  std::vector<Row> rows;
  std::vector<MissingAllocator> missing;
  std::string against;  ///< The other build's folder, if two builds are compared.
};

[[nodiscard]] std::string FormatTable(const Results& results);
[[nodiscard]] std::string FormatJson(const Results& results);
/// An SVG chart of the rows that have both time and footprint. Throws `std::runtime_error` if none has.
[[nodiscard]] std::string FormatChart(const Results& results);

/// A line for each, with its remedy.
[[nodiscard]] std::string FormatMissing(const std::vector<MissingAllocator>& missing);
[[nodiscard]] std::string JsonMissing(const std::vector<MissingAllocator>& missing);

}  // namespace strata::bench
