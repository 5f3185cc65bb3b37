// The running program on Linux, as /proc tells it.
#include <sys/auxv.h>
#include <sys/resource.h>
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>

#include "../posix/descriptor.hpp"
#include "../program.hpp"
#include "strata/platform.hpp"

#define STRATA_DETAIL_HAS_PROGRAM

namespace STRATA_DETAIL_NAMESPACE::detail::os {
namespace {

constexpr int kMostHeldFiles = 64;
constinit std::atomic<int> g_held_files{0};

// Returns the length.
std::size_t ReadSmallFile(const char* path, std::span<char> into) noexcept {
  const ssize_t count = read(Descriptor::Open(path, O_RDONLY).Get(), into.data(), into.size() - 1);
  into[count > 0 ? static_cast<std::size_t>(count) : 0] = '\0';
  return count > 0 ? static_cast<std::size_t>(count) : 0;
}

// Each line is "BEGIN-END ... PATH", and only the path has a slash.
bool FindMappedFile(std::uintptr_t address, std::span<char> line) noexcept {
  const Descriptor file = Descriptor::Open("/proc/thread-self/maps", O_RDONLY);
  char piece[256];
  std::size_t length = 0;
  for (ssize_t count = 0; (count = read(file.Get(), piece, sizeof piece)) > 0;) {
    for (const char c : std::span(piece, static_cast<std::size_t>(count))) {
      line[length] = c != '\n' ? c : '\0';
      length = c != '\n' ? Min(length + 1, line.size() - 1) : 0;
      if (c != '\n' || std::strtoull(std::strchr(line.data(), '-') + 1, nullptr, 16) <= address) continue;
      std::string_view path = line.data();
      path.remove_prefix(Min(path.find('/'), path.size()));
      if (path.ends_with(" (deleted)")) path.remove_suffix(10);
      *std::copy(path.begin(), path.end(), line.begin()) = '\0';
      return !path.empty();
    }
  }
  return false;
}

}  // namespace

std::uint64_t DescribeProgram(std::span<char> path, std::span<char> command) noexcept {
  const Undisturbed undisturbed;
  FindModule(getauxval(AT_PHDR), [path](Module module, std::uintptr_t) { FindModuleFile(module, path); });
  std::replace(command.data(), command.data() + Excess(ReadSmallFile("/proc/self/cmdline", command), 1), '\0',
               ' ');
  return static_cast<std::uint64_t>(std::time(nullptr));
}

ResidentMemory MeasureResident() noexcept {
  const Undisturbed undisturbed;
  char counts[96];
  ReadSmallFile("/proc/self/statm", counts);
  const char* second = std::strchr(counts, ' ');
  const std::uint64_t now =
      second != nullptr ? std::strtoull(second, nullptr, 10) * platform::Describe().page_size : 0;
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return {now, std::max(now, static_cast<std::uint64_t>(usage.ru_maxrss) * kKiB)};
}

void FindModuleFile(Module module, std::span<char> path) noexcept {
  const Undisturbed undisturbed;
  if ((module.is_program || !module.path.starts_with('/')) && FindMappedFile(module.image, path)) return;
  std::snprintf(path.data(), path.size(), "%s", module.path.data());
}

int HoldFile(Module module, const char* path) noexcept {
  if (module.IsStrata() || module.IsRuntime() || g_held_files.load() >= kMostHeldFiles) return -1;
  ++g_held_files;
  const Undisturbed undisturbed;
  // A program that was started by naming the loader has no interpreter, and the link leads to that loader.
  return Descriptor::Open(module.is_program && getauxval(AT_BASE) != 0 ? "/proc/self/exe" : path, O_RDONLY)
      .Aside()
      .Release();
}

void PathOfHeldFile(int file, std::span<char> path) noexcept {
  std::snprintf(path.data(), path.size(), "/proc/self/fd/%d", file);
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail::os
