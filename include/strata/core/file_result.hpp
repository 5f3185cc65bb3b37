// How reading or writing a file went.
#pragma once

#include <string>

#include "strata/base/compiler.hpp"

STRATA_DETAIL_BEGIN

/// True on success. A file's failure never goes to the error handler, so it neither aborts nor throws.
struct [[nodiscard]] FileResult {
  std::string error;  ///< Empty on success; else one line that names the file and says what to do.

  [[nodiscard]] explicit operator bool() const noexcept { return error.empty(); }
};

STRATA_DETAIL_END
