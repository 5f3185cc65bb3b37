// The running program on Windows.
#include <cstdio>
#include <ctime>

#include "../program.hpp"
#include "windows.hpp"

#include <psapi.h>  // After windows.h.

#define STRATA_DETAIL_HAS_PROGRAM

namespace STRATA_DETAIL_NAMESPACE::detail::os {

std::uint64_t DescribeProgram(std::span<char> path, std::span<char> command) noexcept {
  const KeepLastError keep;
  FindModule(Address(GetModuleHandleW(nullptr)),
             [path](Module module, std::uintptr_t) { FindModuleFile(module, path); });
  WideCharToMultiByte(CP_UTF8, 0, GetCommandLineW(), -1, command.data(), static_cast<int>(command.size()),
                      nullptr, nullptr);
  command.back() = '\0';
  return static_cast<std::uint64_t>(std::time(nullptr));
}

ResidentMemory MeasureResident() noexcept {
  const KeepLastError keep;
  PROCESS_MEMORY_COUNTERS counters{};
  K32GetProcessMemoryInfo(GetCurrentProcess(), &counters, sizeof counters);
  return {counters.WorkingSetSize, counters.PeakWorkingSetSize};
}

void FindModuleFile(Module module, std::span<char> path) noexcept {
  std::snprintf(path.data(), path.size(), "%s", module.path.data());
}

// A loaded module's file cannot be replaced here.
int HoldFile(Module /*module*/, const char* /*path*/) noexcept { return -1; }
void PathOfHeldFile(int /*file*/, std::span<char> /*path*/) noexcept {}

}  // namespace STRATA_DETAIL_NAMESPACE::detail::os
