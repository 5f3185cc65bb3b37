// Counts a replay's instructions and calls with callgrind. Unlike times, counts do not drift.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "tool/file.hpp"

namespace strata::bench {

/// The path of Valgrind, or nothing if the build did not find it.
#ifdef STRATA_BENCH_VALGRIND
inline constexpr std::string_view kValgrind = STRATA_BENCH_VALGRIND;
#else
inline constexpr std::string_view kValgrind;
#endif

struct Counts {
  std::uint64_t instructions = 0;
  /// Calls from the benchmark's own functions to any other. An allocator's inline path is compiled into
  /// the replay loop, so these are the calls that leave that path.
  std::uint64_t slow_paths = 0;
};

/// Reads a profile whose names are mangled and not compressed. Throws `std::runtime_error` if it has
/// none of the benchmark's functions.
[[nodiscard]] Counts ParseProfile(const std::string& profile);

/// Puts callgrind before a worker's `command`. It writes what `ParseProfile` reads into `profile`.
[[nodiscard]] std::vector<std::string> UnderCallgrind(std::vector<std::string> command, const File& profile);

}  // namespace strata::bench
