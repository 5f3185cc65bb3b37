// LeakSanitizer's format for suppressions: a line `leak:PATTERN` for each, and comments after `#`.
#pragma once

#include <string_view>

#include "strata/core/file_result.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

/// Appends each of the file's patterns and a newline to `patterns`. A fault is named as "file:line: ...".
FileResult ReadSuppressions(std::string_view path, std::string& patterns);

/// Whether some part of `text` fits. `*` is any characters, `^` the start of the text, and `$` its end.
[[nodiscard]] bool FitsPattern(std::string_view text, std::string_view pattern) noexcept;

}  // namespace STRATA_DETAIL_NAMESPACE::detail
