// Finding the program, and seeing that a library can be preloaded into it.
#pragma once

#include <string>

#include "strata/base/compiler.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail::run {

/// The path that a shell would run for `name`. Refuses one that is missing or would go unmeasured, but for
/// one of another word size, which may be a store's wrapper.
[[nodiscard]] std::string FindProgram(const std::string& name);

/// For a program that cannot load the library, the end of a sentence: why, and what to do. Otherwise empty.
[[nodiscard]] std::string WhyUnmeasured(const std::string& path);

/// The library of this name that was built or installed with this launcher. Refuses if it is missing.
[[nodiscard]] std::string FindLibrary(const char* name);

}  // namespace STRATA_DETAIL_NAMESPACE::detail::run
