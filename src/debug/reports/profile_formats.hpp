// The forms in which a profile is written.
#pragma once

#include <optional>
#include <string>

#include "debug/profile/summary.hpp"
#include "debug/reports/json.hpp"

STRATA_DETAIL_BEGIN
namespace detail {

/// The report's member "profile".
void WriteProfile(Json& json, const ProfileSummary& profile);
/// Compressed or not, by the path's ending. It fails without a profile.
FileResult WritePprof(std::string_view path, const std::optional<ProfileSummary>& profile);

}  // namespace detail
STRATA_DETAIL_END
