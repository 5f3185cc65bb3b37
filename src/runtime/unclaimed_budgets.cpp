#include "runtime/unclaimed_budgets.hpp"

#include <numeric>

#include "core/named_budgets.hpp"
#include "core/quoting.hpp"
#include "strata/core/allocator_base.hpp"
#include "strata/core/message.hpp"
#include "strata/core/registry.hpp"

STRATA_DETAIL_BEGIN
namespace detail {
namespace {

constexpr std::size_t kComparedLength = 128;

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

void PointOut(const NamedBudget& unclaimed) noexcept {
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
      "%.*s%sstrata: the budget \"%.*s\" names no allocator of this run. The nearest name in use is \"%s\". "
      "Check its spelling; an allocator with a .buffer takes no budget.",
      static_cast<int>(unclaimed.place.size()), unclaimed.place.data(), unclaimed.place.empty() ? "" : ": ",
      static_cast<int>(unclaimed.name.size()), unclaimed.name.data(), nearest);
}

}  // namespace

void PointOutUnclaimedBudgets() noexcept {
  VisitNamedBudgets([](const NamedBudget& entry) {
    if (entry.budget.has_value() && !entry.claimed) PointOut(entry);
  });
}

}  // namespace detail
STRATA_DETAIL_END
