// Stands in for the page source: a few pages, in runs of one, under the real page lock.
#pragma once

#include <cstddef>

namespace protocol {

inline constexpr std::size_t kPages = 10;

/// The first step of a run.
void MapPages();
/// Lets only so many more be out than are now.
void LimitPages(std::size_t more);
[[nodiscard]] std::size_t PagesOut();

}  // namespace protocol
