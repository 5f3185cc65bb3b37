// Running another program, for its output.
#pragma once

#include <span>
#include <string_view>

#include "strata/base/function_ref.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail::os {

/// Command lines are limited, so a caller gives no more words than this, apart from a few paths.
inline constexpr std::size_t kMostWords = 1500;

enum class ToolResult { kRan, kMissing, kTimedOut };

/// Looks the first of `words` up in `PATH`, and runs it with no shell, no input and no server to ask. It is
/// killed after so many seconds without output. `words` ends in a null pointer.
[[nodiscard]] ToolResult RunTool(const char* const* words, int patience,
                                 FunctionRef<void(std::string_view)> output) noexcept;

}  // namespace STRATA_DETAIL_NAMESPACE::detail::os
