// The values that options take: allocators, lists and counts. A bad one throws `UsageError`.
#pragma once

#include <algorithm>
#include <array>
#include <charconv>
#include <concepts>
#include <string>
#include <string_view>
#include <vector>

#include "tool/commands.hpp"

namespace strata::bench {

struct AllocatorInfo {
  std::string_view name;
  std::string_view worker;
  bool thread_safe;
  std::string_view remedy = "Build the target strata-bench.";

  /// The file name of the replay worker.
  [[nodiscard]] std::string Program() const { return "strata-replay-" + std::string(worker); }
};

inline constexpr std::array<AllocatorInfo, 13> kAllocators{{
    {"strata", "strata", true},
    {"strata-shared", "strata-shared", true},
    {"strata-malloc", "strata-malloc", true},
    {"strata-variable", "strata-alone", false},
    {"strata-bucket", "strata-alone", false},
    {"strata-freelist", "strata-alone", false},
    {"strata-debug", "strata-debug", true},
    {"glibc", "glibc", true},
    {"mimalloc", "mimalloc", true, "Install libmimalloc-dev and run CMake again."},
    {"jemalloc", "jemalloc", true, "Install libjemalloc-dev and run CMake again."},
    {"tcmalloc", "tcmalloc", true, "Install libgoogle-perftools-dev and run CMake again."},
    {"mimalloc3", "mimalloc3", true, "Install mimalloc 3 and run CMake with -DMimalloc3_ROOT=PREFIX."},
    {"loop", "glibc", true},
}};

inline constexpr std::string_view kStrataAndPeers = "strata,glibc,mimalloc,jemalloc,tcmalloc,mimalloc3";

template <class Table>
concept NamedTable = requires(const Table& table) {
  { table[table.size()].name } -> std::convertible_to<std::string_view>;
};

/// What stands between the commas, empty items too.
[[nodiscard]] inline std::vector<std::string_view> Split(std::string_view list) {
  std::vector<std::string_view> items;
  for (std::size_t first = 0; first <= list.size(); first += items.back().size() + 1) {
    items.push_back(list.substr(first, list.find(',', first) - first));
  }
  return items;
}

template <NamedTable Table>
[[nodiscard]] std::string Names(const Table& table) {
  std::string names;
  for (const auto& entry : table) names.append(names.empty() ? "" : ",").append(entry.name);
  return names;
}

/// The places in `table` of the names in `list`, each once.
template <NamedTable Table>
[[nodiscard]] std::vector<std::size_t> Choose(std::string_view list, const Table& table) {
  std::vector<std::size_t> chosen;
  for (const std::string_view name : Split(list)) {
    std::size_t index = 0;
    while (index < table.size() && table[index].name != name) ++index;
    if (index == table.size()) throw UsageError("'" + std::string(name) + "' is not one of " + Names(table));
    if (std::count(chosen.begin(), chosen.end(), index) == 0) chosen.push_back(index);
  }
  return chosen;
}

/// The value of `option`, or `otherwise` if it was not given.
[[nodiscard]] inline int Count(const std::string& text, const std::string& option, int otherwise) {
  if (text.empty()) return otherwise;
  int count = 0;
  const char* const end = text.data() + text.size();
  if (std::from_chars(text.data(), end, count).ptr != end || count < 1) {
    throw UsageError(option + " takes a whole number from 1 up, not '" + text + "'");
  }
  return count;
}

}  // namespace strata::bench
