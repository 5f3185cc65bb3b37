// What a capture notes about the running program. What a platform cannot tell is empty or 0. None of these
// takes memory, changes `errno` or is a cancellation point.
#pragma once

#include <span>

#include "modules.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail::os {

/// Writes its path and its command line, each with a null character. Returns the seconds since 1970.
[[nodiscard]] std::uint64_t DescribeProgram(std::span<char> path, std::span<char> command) noexcept;

struct ResidentMemory {
  std::uint64_t now = 0;
  std::uint64_t peak = 0;
};
[[nodiscard]] ResidentMemory MeasureResident() noexcept;

/// Writes the absolute path of a loaded module's file, however it was loaded.
void FindModuleFile(Module module, std::span<char> path) noexcept;
/// Keeps that file open until exit, so that it can be read after a rebuild has replaced it. Negative if it is
/// not held.
[[nodiscard]] int HoldFile(Module module, const char* path) noexcept;
/// Writes a path by which this process and `RunTool`'s can open it.
void PathOfHeldFile(int file, std::span<char> path) noexcept;

}  // namespace STRATA_DETAIL_NAMESPACE::detail::os
