// The forms in which a profile is written.
#pragma once

#include <optional>
#include <string>

#include "../files/json.hpp"
#include "../profile/summary.hpp"

STRATA_DETAIL_BEGIN
namespace detail {

/// The report's member "profile".
void WriteProfile(Json& json, const ProfileSummary& profile);
/// Compressed or not, by the path's ending. It fails without a profile.
FileResult WritePprof(std::string_view path, const std::optional<ProfileSummary>& profile);

}  // namespace detail
STRATA_DETAIL_END
