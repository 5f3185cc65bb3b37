// Which variant a program is built with.
#pragma once

#include "strata/base/compiler.hpp"

STRATA_DETAIL_BEGIN

/// True in `strata::debug`, false in `strata::strata`.
using detail::kDebug;

STRATA_DETAIL_END
