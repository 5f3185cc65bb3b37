// `strata-bench compare` and `check`: chooses the work, and runs the workers in turns.
#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "replay/proc.hpp"
#include "tool/commands.hpp"
#include "tool/options.hpp"
#include "tool/results.hpp"
#include "tool/worker.hpp"

namespace strata::bench {
namespace {

constexpr std::uint32_t kMostThreads = 64;
constexpr double kMebibyte = 1 << 20;

struct Plan {
  std::vector<std::string> traces;
  std::vector<const AllocatorInfo*> allocators;
  bool allocators_were_named = false;
  std::array<bool, kMetricCount> metrics{};
  int rounds = 0;
  int passes = 0;
  std::string json;
  std::string svg;
};

std::vector<std::string> BundledTraces() {
  std::vector<std::string> paths;
  for (const auto& entry : std::filesystem::directory_iterator(STRATA_BENCH_TRACES)) {
    if (entry.path().extension() == ".zst") paths.push_back(entry.path());
  }
  if (paths.empty()) throw UsageError("no trace is named, and " STRATA_BENCH_TRACES " holds none");
  std::sort(paths.begin(), paths.end());
  return paths;
}

Plan MakePlan(Arguments arguments) {
  Plan plan;
  std::string allocators, metrics, rounds, passes;
  bool quick = false;
  while (!arguments.Empty()) {
    if (arguments.Flag("--quick")) {
      quick = true;
    } else if (arguments.Flag("--")) {
      for (std::string& path : arguments.Rest()) plan.traces.push_back(std::move(path));
    } else if (!(arguments.Option("--allocators", allocators) || arguments.Option("-a", allocators) ||
                 arguments.Option("--metrics", metrics) || arguments.Option("-m", metrics) ||
                 arguments.Option("--rounds", rounds) || arguments.Option("--passes", passes) ||
                 arguments.Option("--json", plan.json) || arguments.Option("--svg", plan.svg))) {
      plan.traces.push_back(arguments.Operand());
    }
  }
  plan.allocators_were_named = !allocators.empty();
  if (allocators.empty()) allocators = quick ? std::string(kStrataAndPeers) : AllocatorNames();
  if (metrics.empty()) metrics = quick ? "time,footprint" : Names(kMetrics);
  for (const std::size_t index : Choose(allocators, kAllocators))
    plan.allocators.push_back(&kAllocators[index]);
  for (const std::size_t index : Choose(metrics, kMetrics)) plan.metrics[index] = true;
  plan.rounds = Count(rounds, "--rounds", quick ? 2 : 3);
  plan.passes = Count(passes, "--passes", quick ? 3 : 5);
  if (plan.traces.empty()) plan.traces = BundledTraces();

  if (!plan.svg.empty() && !(plan.metrics[kTime] && plan.metrics[kFootprint])) {
    throw UsageError("--svg needs the metrics time and footprint");
  }
  for (const std::string& output : {plan.json, plan.svg}) {
    if (output.empty()) continue;
    CheckWritable(output);
    for (const std::string& trace : plan.traces) {
      std::error_code absent;
      if (std::filesystem::equivalent(output, trace, absent))
        throw UsageError(output + " is also a trace to read");
    }
  }
  return plan;
}

std::filesystem::path WorkerPath(const AllocatorInfo& allocator) {
  return BesideProgram("strata-replay-" + std::string(allocator.worker));
}

std::string Describe(const Trace& trace) {
  std::string text = std::to_string(trace.events.size()) + " events on " + std::to_string(trace.threads) +
                     (trace.threads == 1 ? " thread, " : " threads, ") +
                     std::to_string(trace.peak_live_bytes) + " bytes live at the peak";
  if (trace.cut_line != 0)
    text += "; cut short at line " + std::to_string(trace.cut_line) + ", read up to there";
  return text;
}

std::string ShortName(const std::string& path) {
  std::filesystem::path name = std::filesystem::path(path).filename();
  if (name.extension() == ".zst" || name.extension() == ".gz") name = name.stem();
  return name.extension() == ".trace" ? name.stem() : name;
}

class Comparison {
 public:
  explicit Comparison(Plan plan) : plan_(std::move(plan)) {
    results_.rounds = plan_.rounds;
    results_.passes = plan_.passes;
    for (const AllocatorInfo* allocator : plan_.allocators) {
      if (std::filesystem::exists(WorkerPath(*allocator))) {
        installed_.push_back(allocator);
        Row& row = results_.rows.emplace_back();
        row.allocator = allocator->name;
        row.values.fill(std::vector<std::optional<double>>(plan_.traces.size()));
      } else {
        results_.missing.push_back({std::string(allocator->name), std::string(allocator->remedy)});
      }
    }
    for (const std::string& path : plan_.traces) Load(path);
  }

  [[nodiscard]] int Run() {
    const std::vector<Turn> turns = Turns();
    if (turns.empty() && !installed_.empty()) {
      throw UsageError(
          "nothing to measure: 'threads' needs a trace with several threads and a thread-safe "
          "allocator, and 'loop' has no footprint");
    }
    for (std::size_t i = 0; i < turns.size(); ++i) {
      ShowProgress(turns[i], i, turns.size());
      Take(turns[i]);
    }
    if (on_terminal_) std::fputs("\r\033[K", stderr);
    std::erase_if(results_.rows, [](const Row& row) { return row.proof.empty() && row.error.empty(); });

    std::fputs(FormatTable(results_).c_str(), stdout);
    std::fflush(stdout);
    if (!plan_.json.empty()) Save(plan_.json, FormatJson(results_));
    if (!plan_.svg.empty()) Save(plan_.svg, FormatChart(results_));
    const auto failed = [](const Row& row) { return !row.error.empty(); };
    const bool lacks_named = plan_.allocators_were_named && !results_.missing.empty();
    return lacks_named || std::any_of(results_.rows.begin(), results_.rows.end(), failed) ? 1 : 0;
  }

 private:
  struct Images {
    File serial;
    File threaded;
  };
  struct Turn {
    int round;
    Metric metric;
    std::size_t trace;
    std::size_t row;
  };

  void Load(const std::string& path) {
    const Trace trace = ReadTrace(path);
    std::fprintf(stderr, "%s: %s\n", ShortName(path).c_str(), Describe(trace).c_str());
    const auto peak = static_cast<double>(trace.peak_live_bytes);
    if (plan_.metrics[kFootprint] && peak > ProcBytes("/proc/meminfo", "MemAvailable:")) {
      throw std::runtime_error(path + ": its footprint needs " + Fixed(peak / kMebibyte, 0) +
                               " MiB, more than is free. Leave it out with --metrics time,tail.");
    }
    results_.traces.push_back(
        {ShortName(path), path, trace.events.size(), trace.threads, trace.peak_live_bytes, trace.cut_line});
    const bool threaded = plan_.metrics[kThreads] && trace.threads > 1;
    images_.push_back({MakeImage(trace, 1), threaded ? MakeImage(trace, kMostThreads) : File()});
  }

  [[nodiscard]] bool IsWanted(const Turn& turn) const {
    const AllocatorInfo& allocator = *installed_[turn.row];
    if (!plan_.metrics[turn.metric]) return false;
    if (turn.metric == kFootprint) return turn.round == 0 && allocator.name != "loop";
    if (turn.metric == kThreads) return allocator.thread_safe && results_.traces[turn.trace].threads > 1;
    return turn.metric == kTime || turn.round % 5 == 0;  // The tail is slow to measure, and steadier.
  }

  [[nodiscard]] std::vector<Turn> Turns() const {
    std::vector<Turn> turns;
    for (int round = 0; round < plan_.rounds; ++round) {
      for (const Metric metric : {kTime, kFootprint, kTail, kThreads}) {
        for (std::size_t trace = 0; trace < images_.size(); ++trace) {
          for (std::size_t i = 0; i < installed_.size(); ++i) {
            const Turn turn{round, metric, trace, (i + static_cast<std::size_t>(round)) % installed_.size()};
            if (IsWanted(turn)) turns.push_back(turn);
          }
        }
      }
    }
    return turns;
  }

  void ShowProgress(const Turn& turn, std::size_t done, std::size_t all) const {
    if (!on_terminal_ && done != 0 && done * 5 / all == (done - 1) * 5 / all) return;
    std::fprintf(stderr, "%s[%zu/%zu] round %d: %s of %s on %s%s", on_terminal_ ? "\r\033[K" : "", done + 1,
                 all, turn.round + 1, std::string(kMetrics[turn.metric].name).c_str(),
                 results_.rows[turn.row].allocator.c_str(), results_.traces[turn.trace].name.c_str(),
                 on_terminal_ ? "" : "\n");
  }

  void Take(const Turn& turn) {
    Row& row = results_.rows[turn.row];
    if (!row.error.empty()) return;
    const TraceSummary& trace = results_.traces[turn.trace];
    const Images& images = images_[turn.trace];
    try {
      WorkerResult result =
          RunWorkerProcess({WorkerPath(*installed_[turn.row]), row.allocator,
                            std::string(kMetrics[turn.metric].name), std::to_string(plan_.passes)},
                           turn.metric == kThreads ? images.threaded : images.serial);
      if (turn.metric == kFootprint) {
        result.value /= static_cast<double>(trace.peak_live_bytes);
        results_.footprint_is_exact &= result.pages_counted;
      }
      std::optional<double>& best = row.values[turn.metric][turn.trace];
      best = std::min(best.value_or(result.value), result.value);
      row.proof = result.proof;
    } catch (const std::runtime_error& error) {
      row.error = trace.name + ": " + error.what();
      row.values = {};  // A mean over fewer traces would not compare with the others.
    }
  }

  Plan plan_;
  Results results_;
  std::vector<const AllocatorInfo*> installed_;  // One for each row.
  std::vector<Images> images_;                   // One for each trace.
  bool on_terminal_ = isatty(STDERR_FILENO) != 0;
};

}  // namespace

std::string AllocatorNames() { return Names(kAllocators); }

int Compare(Arguments arguments) { return Comparison(MakePlan(arguments)).Run(); }

int Check(Arguments arguments) {
  if (arguments.Empty()) throw UsageError("check needs a trace");
  while (!arguments.Empty()) std::puts(Describe(ReadTrace(arguments.Operand())).c_str());
  return 0;
}

}  // namespace strata::bench
