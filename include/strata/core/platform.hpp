// Which variant a program is built with.
#pragma once

#include "strata/base/compiler.hpp"

namespace STRATA_DETAIL_NAMESPACE {

/// True in `strata::debug`, false in `strata::strata`.
using detail::kDebug;

}  // namespace STRATA_DETAIL_NAMESPACE
