// What the command line of `strata-bench compare` asks for.
#pragma once

#include <array>
#include <filesystem>
#include <string>
#include <vector>

#include "tool/options.hpp"
#include "tool/results.hpp"

namespace strata::bench {

struct Plan {
  std::vector<std::string> traces;
  std::vector<const AllocatorInfo*> allocators;
  bool needs_every_allocator = false;  ///< A missing allocator makes the command fail.
  std::array<bool, kMetricCount> metrics{};
  int rounds = 0;
  int passes = 0;
  std::filesystem::path against;  ///< The folder of another build's workers, or empty.
  std::string json;
  std::string svg;
};

/// Reads the options and fills in the defaults. Throws `UsageError` for a mistake, and `std::runtime_error`
/// for what this machine cannot do.
[[nodiscard]] Plan MakePlan(Arguments arguments);

}  // namespace strata::bench
