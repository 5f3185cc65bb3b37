// Settings of the misuse checks. In the fast variant these calls do nothing.
#pragma once

#include <string_view>

#include "strata/base/compiler.hpp"

namespace STRATA_DETAIL_NAMESPACE {

/// How many bytes of freed blocks are held back from reuse, and as many again of ended levels and frames.
/// The default is 16 MiB. Any thread.
void SetQuarantineSize(std::size_t bytes) noexcept;

/// Stops the warnings about pointers that outlive their level, where the block at either end was allocated
/// at this site. `file` is the end of the path, such as "renderer.cpp"; line 0 is any line. Any thread.
void SilencePointerWarnings(std::string_view file, int line = 0) noexcept;

}  // namespace STRATA_DETAIL_NAMESPACE
