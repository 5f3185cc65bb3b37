#include "tool/turns.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>

namespace strata::bench {

std::vector<WorkerRun> ShuffledTurns(const Results& results, std::mt19937& random) {
  std::map<std::size_t, std::vector<std::size_t>> groups;
  for (std::size_t row = 0; row < results.rows.size(); ++row) groups[results.rows[row].group].push_back(row);
  std::vector<WorkerRun> runs;
  for (int round = 0; round < results.rounds; ++round) {
    for (const Metric metric : kAllMetrics) {
      for (std::size_t trace = 0; trace < results.traces.size(); ++trace) {
        for (auto& [group, rows] : groups) {
          std::shuffle(rows.begin(), rows.end(), random);
          for (const std::size_t row : rows) runs.push_back({round, metric, trace, row});
        }
      }
    }
  }
  return runs;
}

double FigureBeside(std::span<const double> own, std::span<const double> base) {
  const double least = *std::min_element(base.begin(), base.end());
  if (least <= 0) return *std::min_element(own.begin(), own.end());  // Nothing has a ratio to zero.
  std::vector<double> ratios(own.size());
  std::transform(own.begin(), own.end(), base.begin(), ratios.begin(), std::divides());
  std::sort(ratios.begin(), ratios.end());
  // Of two middle ratios the geometric mean counts, so that swapping the rows inverts the result.
  return least * std::sqrt(ratios[(ratios.size() - 1) / 2] * ratios[ratios.size() / 2]);
}

}  // namespace strata::bench
