// Counting a game's frames at the calls that show them.
#pragma once

#include "strata/base/compiler.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

/// One such call. SDL's lead to those of GLX, EGL or Vulkan, and are one frame together.
[[nodiscard]] std::uintptr_t Present(std::uintptr_t real, std::uintptr_t first, std::uintptr_t second,
                                     std::uintptr_t third);

}  // namespace STRATA_DETAIL_NAMESPACE::detail
