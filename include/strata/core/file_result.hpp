// How reading or writing a file went.
#pragma once

#include <string>

#include "strata/base/compiler.hpp"

namespace STRATA_DETAIL_NAMESPACE {

/// True on success. A file's failure never goes to the error handler, so it neither aborts nor throws.
struct [[nodiscard]] FileResult {
  std::string error;  ///< Empty on success; else one line that names the file and says what to do.

  [[nodiscard]] explicit operator bool() const noexcept { return error.empty(); }
};

}  // namespace STRATA_DETAIL_NAMESPACE
