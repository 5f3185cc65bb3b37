// For a platform that runs no other programs.
#include "tool.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail::os {

ToolResult RunTool(const char* const*, int, FunctionRef<void(std::string_view)>) noexcept {
  return ToolResult::kMissing;
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail::os
