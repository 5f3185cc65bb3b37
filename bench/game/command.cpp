// `strata-bench game`: chooses the work, and runs the workers.
#include <cstdio>

#include "game/contestant.hpp"
#include "game/report.hpp"
#include "replay/proc.hpp"
#include "tool/commands.hpp"
#include "tool/options.hpp"

namespace strata::bench {
namespace game {
namespace {

constexpr int kLeastMebibytes = 8;

struct PassInfo {
  std::string_view name;
  Pass pass;
};

constexpr std::array<PassInfo, 4> kPasses{{{"frames", Pass::kFrames},
                                           {"calls", Pass::kCalls},
                                           {"system-calls", Pass::kSystemCalls},
                                           {"loads", Pass::kLoads}}};

struct Schedule {
  std::vector<AllocatorInfo> allocators;
  bool allocators_were_named = false;
  std::vector<Script> scripts;
  std::vector<Pass> passes;  // One for each process of an allocator at a size.
  int runs = 0;
  std::string json;
  std::string svg;
};

std::vector<AllocatorInfo> Players() {
  std::vector<AllocatorInfo> players;
  for (const std::size_t index : Choose(kStrataAndPeers, kAllocators)) players.push_back(kAllocators[index]);
  for (const char* name : {"strata-profile", "strata-capture", "strata-guards"})
    players.push_back({name, "strata", true});
  return players;
}

Script MakeScript(std::string_view size, bool quick) {
  const int mebibytes = Count(std::string(size), "--sizes", 0);
  if (mebibytes < kLeastMebibytes) {
    throw UsageError("--sizes takes MiB from " + std::to_string(kLeastMebibytes) + " up, not '" +
                     std::string(size) + "'");
  }
  Script script{.level_bytes = static_cast<std::uint64_t>(mebibytes) * kMebibyte};
  if (quick) script.steady = script.stream = script.after = 2 * kLeastSpikeGap;
  constexpr double kRoomInLevels = 2.6;  // Two levels, an allocator's overhead and the tables.
  const double needed = kRoomInLevels * static_cast<double>(script.level_bytes);
  if (needed > ProcBytes("/proc/meminfo", "MemAvailable:")) {
    throw std::runtime_error("levels of " + std::string(size) + " MiB need " + Fixed(needed / kMebibyte, 0) +
                             " MiB, more than is free. Name a smaller size with --sizes.");
  }
  return script;
}

// The count comes first, so that even the first timed load follows another.
std::vector<Pass> OrderPasses(std::string_view metrics, int runs) {
  std::vector<Pass> passes;
  for (int run = 0; run < runs; ++run) {
    for (const std::size_t index : Choose(metrics, kPasses)) {
      const Pass pass = kPasses[index].pass;
      if (pass != Pass::kSystemCalls) {
        passes.push_back(pass);
      } else if (run == 0) {
        passes.insert(passes.begin(), pass);
      }
    }
  }
  return passes;
}

Schedule MakeSchedule(Arguments arguments) {
  Schedule schedule;
  std::string allocators, metrics, sizes, runs;
  bool quick = false;
  while (!arguments.Empty()) {
    if (arguments.Flag("--quick")) {
      quick = true;
    } else if (!(arguments.Option("--allocators", allocators) || arguments.Option("-a", allocators) ||
                 arguments.Option("--metrics", metrics) || arguments.Option("-m", metrics) ||
                 arguments.Option("--sizes", sizes) || arguments.Option("--runs", runs) ||
                 arguments.Option("--json", schedule.json) || arguments.Option("--svg", schedule.svg))) {
      throw UsageError("game takes only options, not '" + arguments.Operand() + "'");
    }
  }
  schedule.allocators_were_named = !allocators.empty();
  const std::vector<AllocatorInfo> players = Players();
  for (const std::size_t index : Choose(allocators.empty() ? kStrataAndPeers : allocators, players)) {
    schedule.allocators.push_back(players[index]);
  }
  schedule.runs = Count(runs, "--runs", 2);
  if (metrics.empty()) metrics = quick ? "frames,system-calls" : Names(kPasses);
  schedule.passes = OrderPasses(metrics, schedule.runs);
  if (sizes.empty()) sizes = quick ? "64" : "256,2560";
  for (const std::string_view size : Split(sizes)) schedule.scripts.push_back(MakeScript(size, quick));

  if (!schedule.svg.empty() &&
      std::count(schedule.passes.begin(), schedule.passes.end(), Pass::kFrames) == 0) {
    throw UsageError("--svg needs the metric frames");
  }
  for (const std::string& output : {schedule.json, schedule.svg}) {
    if (!output.empty()) CheckWritable(output);
  }
  return schedule;
}

std::filesystem::path GameWorkerPath(const AllocatorInfo& allocator) {
  return BesideProgram("strata-play-" + std::string(allocator.worker));
}

// `checksum` is that of the first run at this size, or 0. Every other run has to read the same.
Entry Enter(const AllocatorInfo& allocator, const Script& script, std::span<const Pass> passes,
            std::uint64_t& checksum) {
  Entry entry;
  entry.allocator = allocator.name;
  try {
    Contestant contestant(GameWorkerPath(allocator), entry.allocator, script);
    for (const Pass pass : passes) {
      entry.proof = contestant.Run(pass);
      if (checksum == 0) checksum = contestant.SoFar().checksum;
      if (contestant.SoFar().checksum != checksum && contestant.SoFar().checksum != 0) {
        throw std::runtime_error("its objects did not hold what they held in the first run");
      }
    }
    entry.figures = contestant.SoFar();
  } catch (const std::runtime_error& error) {
    entry.error = error.what();
  }
  return entry;
}

}  // namespace
}  // namespace game

int PlayGame(Arguments arguments) {
  game::Schedule schedule = game::MakeSchedule(arguments);
  game::Report report;
  report.runs = schedule.runs;
  std::erase_if(schedule.allocators, [&](const AllocatorInfo& allocator) {
    if (std::filesystem::exists(game::GameWorkerPath(allocator))) return false;
    report.missing.push_back({std::string(allocator.name), std::string(allocator.remedy)});
    return true;
  });

  bool failed = schedule.allocators_were_named && !report.missing.empty();
  std::size_t started = 0;
  for (const game::Script& script : schedule.scripts) {
    game::Size& size = report.sizes.emplace_back(game::Size{script, {}});
    std::uint64_t checksum = 0;
    for (const AllocatorInfo& allocator : schedule.allocators) {
      std::fprintf(stderr, "[%zu/%zu] %s at %zu MiB\n", ++started,
                   schedule.scripts.size() * schedule.allocators.size(), std::string(allocator.name).c_str(),
                   std::size_t{script.level_bytes / game::kMebibyte});
      failed |=
          !size.entries.emplace_back(game::Enter(allocator, script, schedule.passes, checksum)).error.empty();
    }
  }
  std::fputs(FormatTable(report).c_str(), stdout);
  std::fflush(stdout);
  if (!schedule.json.empty()) Save(schedule.json, FormatJson(report));
  if (!schedule.svg.empty()) Save(schedule.svg, FormatChart(report));
  return failed ? 1 : 0;
}

}  // namespace strata::bench
