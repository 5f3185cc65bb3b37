// The warning about a budget whose name no allocator had.
#pragma once

#include <span>
#include <string>
#include "strata/base/compiler.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

struct BudgetLine {
  std::string name;
  std::size_t bytes = 0;
  std::size_t line = 0;
};

/// Keeps where a file set its budgets, in place of what an earlier reading of that path gave.
void RememberBudgetFile(std::string_view path, std::span<const BudgetLine> lines);
/// Prints a line for each, with its place in a budget file and the nearest name in use. It takes no memory,
/// and forgets the files.
void PointOutUnclaimedBudgets() noexcept;
/// For programs that never call `Shutdown`.
void PointOutUnclaimedBudgetsAtExit() noexcept;

}  // namespace STRATA_DETAIL_NAMESPACE::detail
