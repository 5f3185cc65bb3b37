// The table and the JSON.
#include "tool/results.hpp"

#include <algorithm>
#include <cmath>

namespace strata::bench {
namespace {

std::string MetricTable(const Results& results, Metric metric) {
  const auto measured = [&](const Row& row) { return row.Mean(metric).has_value(); };
  const auto first = std::find_if(results.rows.begin(), results.rows.end(), measured);
  if (first == results.rows.end()) return "";

  std::vector<Cells> lines{{""}};
  for (std::size_t trace = 0; trace < results.traces.size(); ++trace) {
    if (first->values[metric][trace]) lines[0].push_back(results.traces[trace].name);
  }
  lines[0].insert(lines[0].end(), {"geomean", "/ " + (results.against.empty() ? first->allocator : "other")});
  const Row* base = &*first;
  for (const Row& row : results.rows) {
    if (!measured(row)) continue;
    if (row.group != base->group) base = &row;
    const double base_mean = *base->Mean(metric);
    const bool has_ratio =
        base_mean > 0 && (results.against.empty() || base->allocator.ends_with(kOtherSuffix));
    Cells& cells = lines.emplace_back(Cells{row.allocator});
    for (const std::optional<double>& value : row.values[metric]) {
      if (value) cells.push_back(Fixed(*value, kMetrics[metric].decimals));
    }
    cells.push_back(Fixed(*row.Mean(metric), kMetrics[metric].decimals));
    cells.push_back(has_ratio ? Fixed(*row.Mean(metric) / base_mean, 3) : "-");
  }
  return std::string(kMetrics[metric].title) + " (lower is better)\n" + Align(lines) + "\n";
}

std::string JsonRow(const Row& row) {
  Cells members{Member("name", JsonText(row.allocator)), row.error.empty()
                                                             ? Member("answered", JsonText(row.proof))
                                                             : Member("error", JsonText(row.error))};
  for (const Metric metric : kAllMetrics) {
    const std::optional<double> mean = row.Mean(metric);
    if (!mean) continue;
    Cells values;
    for (const std::optional<double>& value : row.values[metric]) {
      values.push_back(value ? Fixed(*value, 4) : "null");
    }
    members.push_back(Member(
        kMetrics[metric].name,
        Object({Member("geomean", Fixed(*mean, 4)), Member("traces", '[' + Join(values, ", ") + ']')})));
  }
  return Object(members);
}

}  // namespace

std::optional<double> Row::Mean(Metric metric) const {
  double sum = 0;
  int count = 0;
  for (const std::optional<double>& value : values[metric]) {
    if (!value) continue;
    sum += std::log(*value);
    ++count;
  }
  return count == 0 ? std::nullopt : std::optional(std::exp(sum / count));
}

std::string FormatMissing(const std::vector<MissingAllocator>& missing) {
  std::string text;
  for (const auto& [allocator, remedy] : missing) {
    text.append(allocator).append(": missing. ").append(remedy).append("\n");
  }
  return text;
}

std::string JsonMissing(const std::vector<MissingAllocator>& missing) {
  Cells names;
  for (const MissingAllocator& peer : missing) names.push_back(JsonText(peer.allocator));
  return List(names);
}

std::string FormatTable(const Results& results) {
  std::string text;
  for (const Metric metric : kAllMetrics) text += MetricTable(results, metric);
  for (const Row& row : results.rows) {
    text += row.allocator + ": " + (row.error.empty() ? row.proof : "FAILED on " + row.error) + "\n";
  }
  text += FormatMissing(results.missing);
  if (!results.footprint_is_exact) {
    text += "Footprints are the kernel's estimate (VmHWM), since this system refuses ptrace.\n";
  }
  return text;
}

std::string FormatJson(const Results& results) {
  Cells traces;
  for (const TraceSummary& trace : results.traces) {
    traces.push_back(Object(
        {Member("name", JsonText(trace.name)), Member("path", JsonText(trace.path)),
         Member("events", std::to_string(trace.events)), Member("threads", std::to_string(trace.threads)),
         Member("peak_live_bytes", std::to_string(trace.peak_live_bytes)),
         Member("cut_line", trace.cut_line != 0 ? std::to_string(trace.cut_line) : "null")}));
  }
  Cells rows;
  for (const Row& row : results.rows) rows.push_back(JsonRow(row));
  const Cells members{Member("format", JsonText("strata-bench")),
                      Member("version", "1"),
                      Member("rounds", std::to_string(results.rounds)),
                      Member("passes", std::to_string(results.passes)),
                      Member("footprint_is_exact", results.footprint_is_exact ? "true" : "false"),
                      Member("against", results.against.empty() ? "null" : JsonText(results.against)),
                      Member("traces", List(traces)),
                      Member("allocators", List(rows)),
                      Member("missing", JsonMissing(results.missing))};
  return Document(members);
}

}  // namespace strata::bench
