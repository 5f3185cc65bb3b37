#include "tool/callgrind.hpp"

#include <sstream>
#include <stdexcept>

namespace strata::bench {
namespace {

// Whether a mangled name is of a function in `strata::bench`. A const member's name has the K.
[[nodiscard]] bool IsInBenchmark(std::string_view function) noexcept {
  return function.starts_with("_ZN6strata5bench") || function.starts_with("_ZNK6strata5bench");
}

}  // namespace

// A line `fn=NAME` starts a function's part. Each call in it is a line `cfn=NAME`, then `calls=COUNT ...`.
Counts ParseProfile(const std::string& profile) {
  Counts counts;
  bool has_loop = false;
  bool from_loop = false;
  bool to_loop = false;
  std::istringstream lines(profile);
  for (std::string line; std::getline(lines, line);) {
    const std::string value = line.substr(line.find_first_of("=:") + 1);
    if (line.starts_with("fn=")) {
      from_loop = IsInBenchmark(value);
      has_loop |= from_loop;
    } else if (line.starts_with("cfn=")) {
      to_loop = IsInBenchmark(value);
    } else if (line.starts_with("calls=") && from_loop && !to_loop) {
      counts.slow_paths += std::stoull(value);
    } else if (line.starts_with("totals:")) {
      counts.instructions = std::stoull(value);
    }
  }
  if (!has_loop || counts.instructions == 0) {
    throw std::runtime_error("callgrind did not see the replay loop. Build the worker without stripping it.");
  }
  return counts;
}

std::vector<std::string> UnderCallgrind(std::vector<std::string> command, const File& profile) {
  command.insert(command.begin(),
                 {std::string(kValgrind), "--quiet", "--vgdb=no", "--tool=callgrind", "--instr-atstart=no",
                  "--demangle=no", "--compress-strings=no", "--callgrind-out-file=" + profile.SharedPath()});
  return command;
}

}  // namespace strata::bench
