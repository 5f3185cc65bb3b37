// The reader of budget files. docs/budgets.md describes the format.
#pragma once

#include "strata/runtime/config.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

inline constexpr std::size_t kMaxBudgetFile = kMiB;

/// `Config::LoadBudgets` on contents in memory, which may be any bytes. `file` is the name for messages.
FileResult ParseBudgets(std::string_view contents, std::string_view file, Config& config);

}  // namespace STRATA_DETAIL_NAMESPACE::detail
