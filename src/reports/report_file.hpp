// Figures as a file, and in words.
#pragma once

#include "../files/json.hpp"
#include "comparison.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail::report {

/// A page, JSON or pprof's format, by the path's ending. `comparison` may be null.
FileResult WriteFigures(std::string_view path, const Figures& figures, const Comparison* comparison);

void WriteJson(Json& json, const Figures& figures, const Comparison* comparison);
/// Compressed or not, by the path's ending. It fails without a profile.
FileResult WritePprof(std::string_view path, const Figures& figures);
/// The page is these two with the JSON between them. `scripts/embed-page` writes them from the files in
/// `page/`.
void WritePageStart(FileWriter& file) noexcept;
void WritePageEnd(FileWriter& file) noexcept;

// Whole lines for a terminal. Names have their control characters replaced.
[[nodiscard]] String NotesInWords(const Figures& figures);
[[nodiscard]] String ProfileInWords(const Figures& figures);
[[nodiscard]] String LeaksInWords(const Figures& figures);
[[nodiscard]] String ChangeInWords(const PeakChange& change);

}  // namespace STRATA_DETAIL_NAMESPACE::detail::report
