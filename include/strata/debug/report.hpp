// A picture of the program's memory, for people and for tools.
#pragma once

#include <optional>

#include "strata/core/file_result.hpp"
#include "strata/debug/leaks.hpp"

namespace STRATA_DETAIL_NAMESPACE {

/// Writes one self-contained HTML page or, if the UTF-8 `path` ends in ".json", the same data as JSON. What
/// `LeaksSince(*leaks_since)` finds is marked as leaked. The fast variant has sites and frames to show only
/// once a profile has been started. A path that ends in ".pb.gz" or ".pb" gets that profile in pprof's
/// format. A failure leaves an older file whole. O(pages + live blocks). Any thread, while others allocate.
FileResult WriteReport(std::string_view path, std::optional<Checkpoint> leaks_since = std::nullopt);

}  // namespace STRATA_DETAIL_NAMESPACE
