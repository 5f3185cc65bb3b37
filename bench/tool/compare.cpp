// `strata-bench compare` and `check`: runs the workers in turns, and gathers their figures.
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <map>

#include "replay/proc.hpp"
#include "tool/callgrind.hpp"
#include "tool/commands.hpp"
#include "tool/plan.hpp"
#include "tool/results.hpp"
#include "tool/turns.hpp"
#include "tool/worker.hpp"

namespace strata::bench {
namespace {

constexpr std::uint32_t kMostThreads = 64;
constexpr double kMebibyte = 1 << 20;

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
    results_.against = plan_.against;
    std::size_t group = 0;
    for (const AllocatorInfo* allocator : plan_.allocators) {
      if (!plan_.against.empty())
        Enter(*allocator, kOtherSuffix, plan_.against / allocator->Program(), ++group);
      Enter(*allocator, "", BesideProgram(allocator->Program()), group);
    }
    for (const std::string& path : plan_.traces) Load(path);
  }

  [[nodiscard]] int Run() {
    std::mt19937 random(std::random_device{}());
    std::vector<WorkerRun> runs = ShuffledTurns(results_, random);
    std::erase_if(runs, [&](const WorkerRun& run) { return !IsWanted(run); });
    if (runs.empty() && !contestants_.empty()) {
      throw UsageError(
          "nothing to measure: 'threads' needs a trace with several threads and a thread-safe "
          "allocator, and 'loop' has no footprint");
    }
    for (std::size_t i = 0; i < runs.size(); ++i) {
      ShowProgress(runs[i], i, runs.size());
      Take(runs[i]);
    }
    for (const Metric metric : kAllMetrics) {
      if (!plan_.metrics[metric]) continue;
      for (std::size_t trace = 0; trace < images_.size(); ++trace) Summarize(metric, trace);
    }
    if (on_terminal_) std::fputs("\r\033[K", stderr);
    std::erase_if(results_.rows, [](const Row& row) { return row.proof.empty() && row.error.empty(); });

    std::fputs(FormatTable(results_).c_str(), stdout);
    std::fflush(stdout);
    if (!plan_.json.empty()) Save(plan_.json, FormatJson(results_));
    if (!plan_.svg.empty()) Save(plan_.svg, FormatChart(results_));
    const auto failed = [](const Row& row) { return !row.error.empty(); };
    const bool lacks_named = plan_.needs_every_allocator && !results_.missing.empty();
    return lacks_named || std::any_of(results_.rows.begin(), results_.rows.end(), failed) ? 1 : 0;
  }

 private:
  struct Images {
    File serial;
    File threaded;
  };
  struct Contestant {
    const AllocatorInfo* allocator;
    std::filesystem::path worker;
    /// By metric, then by trace: the figure of each turn.
    std::array<std::vector<std::vector<double>>, kMetricCount> turns;
  };

  void Enter(const AllocatorInfo& allocator, std::string_view suffix, const std::filesystem::path& worker,
             std::size_t group) {
    const std::string name = std::string(allocator.name).append(suffix);
    if (!std::filesystem::exists(worker)) {
      results_.missing.push_back({name, std::string(allocator.remedy)});
      return;
    }
    contestants_.push_back({&allocator, worker, {}});
    contestants_.back().turns.fill(std::vector<std::vector<double>>(plan_.traces.size()));
    Row& row = results_.rows.emplace_back();
    row.allocator = name;
    row.values.fill(std::vector<std::optional<double>>(plan_.traces.size()));
    row.group = group;
  }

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

  [[nodiscard]] bool IsWanted(const WorkerRun& run) const noexcept {
    const AllocatorInfo& allocator = *contestants_[run.row].allocator;
    // The run for the instructions counts the slow paths too.
    if (run.metric == kInstructions)
      return run.round == 0 && (plan_.metrics[kInstructions] || plan_.metrics[kSlowPaths]);
    if (run.metric == kSlowPaths || !plan_.metrics[run.metric]) return false;
    if (run.metric == kFootprint) return run.round == 0 && allocator.name != "loop";
    if (run.metric == kThreads) return allocator.thread_safe && results_.traces[run.trace].threads > 1;
    return run.metric == kTime || run.round % 5 == 0;  // The tail is slow to measure, and steadier.
  }

  void ShowProgress(const WorkerRun& run, std::size_t done, std::size_t all) const {
    if (!on_terminal_ && done != 0 && done * 5 / all == (done - 1) * 5 / all) return;
    std::fprintf(stderr, "%s[%zu/%zu] round %d: %s of %s on %s%s", on_terminal_ ? "\r\033[K" : "", done + 1,
                 all, run.round + 1, std::string(kMetrics[run.metric].name).c_str(),
                 results_.rows[run.row].allocator.c_str(), results_.traces[run.trace].name.c_str(),
                 on_terminal_ ? "" : "\n");
  }

  // Runs the worker, keeps what it measured and returns its proof.
  [[nodiscard]] std::string Measure(const WorkerRun& run) {
    Contestant& contestant = contestants_[run.row];
    const auto keep = [&](Metric metric, double value) {
      contestant.turns[metric][run.trace].push_back(value);
    };
    const File& image = run.metric == kThreads ? images_[run.trace].threaded : images_[run.trace].serial;
    const std::vector<std::string> command{contestant.worker, std::string(contestant.allocator->name),
                                           std::string(kMetrics[run.metric].name),
                                           std::to_string(plan_.passes)};
    if (run.metric == kInstructions) {
      const File profile = File::InMemory();
      const WorkerResult events = RunWorkerProcess(UnderCallgrind(command, profile), image);
      const Counts counts = ParseProfile(profile.ReadAll());
      keep(kInstructions, static_cast<double>(counts.instructions) / events.value);
      keep(kSlowPaths, 1000 * static_cast<double>(counts.slow_paths) / events.value);
      return events.proof;
    }
    WorkerResult result = RunWorkerProcess(command, image);
    if (run.metric == kFootprint) {
      result.value /= static_cast<double>(results_.traces[run.trace].peak_live_bytes);
      results_.footprint_is_exact &= result.pages_counted;
    }
    keep(run.metric, result.value);
    return result.proof;
  }

  void Take(const WorkerRun& run) {
    Row& row = results_.rows[run.row];
    if (!row.error.empty()) return;
    try {
      row.proof = Measure(run);
    } catch (const std::runtime_error& error) {
      row.error = results_.traces[run.trace].name + ": " + error.what();
    }
  }

  // Gives each row its figure. A failed row gets none, since a mean over fewer traces would not compare.
  void Summarize(Metric metric, std::size_t trace) {
    std::map<std::size_t, std::span<const double>> bases;  // The turns of each group's first row.
    for (std::size_t i = 0; i < contestants_.size(); ++i) {
      Row& row = results_.rows[i];
      const std::vector<double>& turns = contestants_[i].turns[metric][trace];
      if (turns.empty() || !row.error.empty()) continue;
      row.values[metric][trace] = FigureBeside(turns, bases.try_emplace(row.group, turns).first->second);
    }
  }

  Plan plan_;
  Results results_;
  std::vector<Contestant> contestants_;  // One for each row.
  std::vector<Images> images_;           // One for each trace.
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
