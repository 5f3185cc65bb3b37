#pragma once

#include "strata/base/compiler.hpp"

namespace STRATA_DETAIL_NAMESPACE {

/// When to ask Linux for transparent huge pages, which make loading several times as fast. They change no
/// statistic and no refusal, and are never asked for in memory that the caller gave. Ignored elsewhere.
enum class HugePages {
  kAuto,  ///< While the program grows in bulk. Small programs stay small.
  kNever,
  kAlways,  ///< Resident memory then grows by 2 MiB at a time from the start.
};

}  // namespace STRATA_DETAIL_NAMESPACE
