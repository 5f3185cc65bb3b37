#include "unclaimed_budgets.hpp"

#include <numeric>

#include <cstdio>
#include <memory>
#include <vector>
#include "../base/quoting.hpp"
#include "../core/events.hpp"
#include "../core/named_budgets.hpp"
#include "../core/registry.hpp"
#include "../core/unreported.hpp"
#include "../tracking/tracking.hpp"
#include "strata/core/message.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {
namespace {

constexpr std::size_t kComparedLength = 128;
// Each takes a search of all the names, so the rest are only counted.
constexpr std::size_t kMostNamed = 100;

struct BudgetFile {
  std::string path;
  std::vector<BudgetLine> lines;
  BudgetFile* older = nullptr;
};

constinit BudgetFile* g_budget_files = nullptr;  // Under `g_built_in_lock`.
constinit Listener g_unclaimed{.unloading = PointOutUnclaimedBudgets};

// Writes "file:line: " if one of `files` set this very budget.
void FindPlace(const BudgetFile* files, const NamedBudget& budget, std::span<char> place) noexcept {
  for (const BudgetFile* file = files; file != nullptr; file = file->older) {
    for (const BudgetLine& each : file->lines) {
      if (each.bytes != budget.budget || !SameName(each.name, budget.name)) continue;
      std::snprintf(place.data(), place.size(), "%s:%zu: ", file->path.c_str(), each.line);
      return;
    }
  }
}

// Levenshtein's, without regard to letter case.
std::size_t EditDistance(std::string_view a, std::string_view b) noexcept {
  b = b.substr(0, kComparedLength);
  std::size_t row[kComparedLength + 1];
  std::iota(row, row + b.size() + 1, std::size_t{0});
  for (const char c : a.substr(0, kComparedLength)) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 0; i != b.size(); ++i) {
      const std::size_t replaced = diagonal + (Lower(c) != Lower(b[i]) ? 1 : 0);
      diagonal = std::exchange(row[i + 1], Min(Min(row[i], row[i + 1]) + 1, replaced));
    }
  }
  return row[b.size()];
}

void PointOut(const NamedBudget& unclaimed, const BudgetFile* files) noexcept {
  char place[1024] = "";
  FindPlace(files, unclaimed, place);
  char nearest[kComparedLength + 1] = "";
  std::size_t least = SIZE_MAX;
  const auto consider = [&](std::string_view name) {
    const std::size_t distance = EditDistance(unclaimed.name, name);
    if (distance >= least) return;
    least = distance;
    nearest[name.copy(nearest, kComparedLength)] = '\0';
  };
  VisitAllocators([&](const AllocatorBase& allocator) {
    if (!allocator.HasBuffer()) consider(allocator.name);
  });
  VisitNamedBudgets([&](const NamedBudget& entry) {
    if (entry.peak.has_value()) consider(entry.name);
  });
  PrintLine(
      "%sstrata: the budget \"%.*s\" names no allocator of this run. The nearest name in use is \"%s\". "
      "Check its spelling; an allocator with a .buffer takes no budget.",
      place, static_cast<int>(unclaimed.name.size()), unclaimed.name.data(), nearest);
}

}  // namespace

void RememberBudgetFile(std::string_view path, std::span<const BudgetLine> lines) {
  const Unreported unreported;
  auto* file = new BudgetFile{std::string(path), {lines.begin(), lines.end()}};
  PointOutUnclaimedBudgetsAtExit();
  std::unique_ptr<BudgetFile> earlier;
  const Hold hold(g_built_in_lock);
  BudgetFile** link = &g_budget_files;
  while (*link != nullptr && (*link)->path != path) link = &(*link)->older;
  if (*link != nullptr) earlier.reset(std::exchange(*link, (*link)->older));
  file->older = std::exchange(g_budget_files, file);
}

void PointOutUnclaimedBudgets() noexcept {
  g_built_in_lock.Lock();
  BudgetFile* files = std::exchange(g_budget_files, nullptr);
  g_built_in_lock.Unlock();
  std::size_t count = 0;
  VisitNamedBudgets([files, &count](const NamedBudget& entry) {
    if (entry.budget.has_value() && !entry.claimed && ++count <= kMostNamed) PointOut(entry, files);
  });
  if (count > kMostNamed)
    PrintLine("strata: %zu more budgets name no allocator of this run.", count - kMostNamed);
  while (files != nullptr) delete std::exchange(files, files->older);
}

void PointOutUnclaimedBudgetsAtExit() noexcept {
  if constexpr (kDebug) StartTracking();  // So that the leak report, which may end the process, runs later.
  Attach(g_unclaimed);
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail
