// The parts of `WriteReport`. docs/reports.md describes the data.
#pragma once

#include "../profile/summary.hpp"
#include "memory_map.hpp"
#include "strata/debug/report.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

/// Writes what both variants know. `add_sites` adds the value of "sites".
FileResult WriteReportFile(std::string_view path, FunctionRef<void(AllocatorBase&, MemoryMap&)> fill_map,
                           FunctionRef<void(Json&)> add_sites);

/// Debug variant only. `caller` is the return address into the user's code; with null, what the last search
/// for lost blocks found still stands.
FileResult WriteTrackedReport(std::string_view path, std::optional<Checkpoint> leaks_since,
                              const void* caller);

/// The page is these two with the JSON between them.
void WritePageStart(FileWriter& file) noexcept;
void WritePageEnd(FileWriter& file) noexcept;
/// Part of the end.
void WriteProfileScript(FileWriter& file) noexcept;

/// The report's member "profile".
void WriteProfile(Json& json, const ProfileSummary& profile);
/// Compressed or not, by the path's ending. It fails without a profile.
FileResult WritePprof(std::string_view path, const std::optional<ProfileSummary>& profile);

}  // namespace STRATA_DETAIL_NAMESPACE::detail
