// Finding the program, and seeing that a library can be preloaded into it.
#pragma once

#include <string>

#include "strata/base/compiler.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail::run {

/// The path that a shell would run for `name`. Refuses one that is missing or would go unmeasured.
[[nodiscard]] std::string FindProgram(const std::string& name);

/// The library of this name that was built or installed with this launcher. Refuses if it is missing.
[[nodiscard]] std::string FindLibrary(const char* name);

}  // namespace STRATA_DETAIL_NAMESPACE::detail::run
