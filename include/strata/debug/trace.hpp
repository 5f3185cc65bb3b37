// Recording a run as a trace for strata-bench. In the fast variant both calls do nothing, and fail.
#pragma once

#include <string_view>

#include "strata/core/file_result.hpp"

namespace STRATA_DETAIL_NAMESPACE {

/// Records every later call on the general allocators, levels included, as text in the file at `path`
/// (UTF-8), which it replaces. Fails if that cannot be written, or if a recording is running. Any thread.
[[nodiscard]] FileResult StartTrace(std::string_view path);

/// Ends the recording, as a normal exit does. Fails if none was running, or if a write failed: the file then
/// ends early. Any thread.
[[nodiscard]] FileResult StopTrace();

}  // namespace STRATA_DETAIL_NAMESPACE
