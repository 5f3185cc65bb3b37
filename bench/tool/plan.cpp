#include "tool/plan.hpp"

#include <algorithm>

#include "tool/callgrind.hpp"
#include "tool/file.hpp"

namespace strata::bench {
namespace {

[[nodiscard]] std::vector<std::string> BundledTraces() {
  std::vector<std::string> paths;
  for (const auto& entry : std::filesystem::directory_iterator(STRATA_BENCH_TRACES)) {
    if (entry.path().extension() == ".zst") paths.push_back(entry.path());
  }
  if (paths.empty()) throw UsageError("no trace is named, and " STRATA_BENCH_TRACES " holds none");
  std::sort(paths.begin(), paths.end());
  return paths;
}

// The folder of a build's workers, given that folder or the top of the build.
[[nodiscard]] std::filesystem::path WorkerFolder(const std::filesystem::path& build) {
  for (const std::filesystem::path& folder : {build / "bench", build}) {
    const auto is_built = [&](const AllocatorInfo& allocator) {
      std::error_code absent;
      return std::filesystem::exists(folder / allocator.Program(), absent);
    };
    if (std::any_of(kAllocators.begin(), kAllocators.end(), is_built))
      return std::filesystem::absolute(folder);
  }
  throw UsageError("--against finds no workers in " + build.string() +
                   ". Name a build folder, and build the target strata-bench there");
}

struct Defaults {
  std::string allocators;
  std::string metrics;
  int rounds;
  int passes;
};

[[nodiscard]] Defaults DefaultsFor(bool quick, bool against) {
  Defaults defaults{AllocatorNames(), "time,footprint,tail,threads", 9, 12};
  if (against) {
    defaults.metrics = kValgrind.empty() ? "time,footprint" : "time,footprint,instructions,slow-paths";
    defaults.rounds = 21;  // With fewer, a run of unlucky turns moves a trace's median too often.
  }
  if (quick) defaults = {std::string(kStrataAndPeers), "time,footprint", 3, 3};
  if (against) defaults.allocators = "strata";
  return defaults;
}

}  // namespace

Plan MakePlan(Arguments arguments) {
  Plan plan;
  std::string allocators, metrics, rounds, passes, against;
  bool quick = false;
  while (!arguments.Empty()) {
    if (arguments.Flag("--quick")) {
      quick = true;
    } else if (arguments.Flag("--")) {
      for (std::string& path : arguments.Rest()) plan.traces.push_back(std::move(path));
    } else if (!(arguments.Option("--allocators", allocators) || arguments.Option("-a", allocators) ||
                 arguments.Option("--metrics", metrics) || arguments.Option("-m", metrics) ||
                 arguments.Option("--rounds", rounds) || arguments.Option("--passes", passes) ||
                 arguments.Option("--against", against) || arguments.Option("--json", plan.json) ||
                 arguments.Option("--svg", plan.svg))) {
      plan.traces.push_back(arguments.Operand());
    }
  }
  if (!against.empty()) plan.against = WorkerFolder(against);
  const Defaults defaults = DefaultsFor(quick, !against.empty());
  plan.needs_every_allocator = !allocators.empty() || !against.empty();
  if (allocators.empty()) allocators = defaults.allocators;
  if (metrics.empty()) metrics = defaults.metrics;
  for (const std::size_t index : Choose(allocators, kAllocators))
    plan.allocators.push_back(&kAllocators[index]);
  for (const std::size_t index : Choose(metrics, kMetrics)) plan.metrics[index] = true;
  plan.rounds = Count(rounds, "--rounds", defaults.rounds);
  plan.passes = Count(passes, "--passes", defaults.passes);
  if (plan.traces.empty()) plan.traces = BundledTraces();

  if (kValgrind.empty() && (plan.metrics[kInstructions] || plan.metrics[kSlowPaths])) {
    throw std::runtime_error(
        "instructions and slow-paths need callgrind. Install valgrind and run CMake again.");
  }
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

}  // namespace strata::bench
