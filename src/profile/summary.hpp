// A copy of the profile, in words, for a report.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "../stacks/call_stacks.hpp"
#include "evidence.hpp"
#include "figures.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

struct Advice {
  const char* kind = nullptr;  ///< Null for none.
  std::string text{};
  double gain = 0;  ///< In bytes, only to put the advice in order.
};

struct ProfileSummary {
  struct Frame {
    std::string text;
    const Symbol* symbol;
  };
  struct Site {
    std::string place;  ///< "file:line", or without debug information the user's innermost frame.
    const char* file;
    int line;
    std::vector<std::uint32_t> stack;  ///< Indexes of `frames`, innermost first.
    const char* tag;
    const char* allocator;
    SiteFigures figures;
    Evidence evidence;
    Advice advice{};
  };
  struct Group {
    const char* name;
    GroupFigures figures;
  };

  std::size_t sample_bytes = 0;
  std::uint64_t frames_ended = 0;
  std::uint64_t dropped = 0;
  bool cut_stacks = false;
  std::vector<Frame> frames;
  // These three are sorted by what they held at the peak, and then by all that they allocated.
  std::vector<Site> sites;
  std::vector<Group> tags;
  std::vector<Group> allocators;
};

/// Nothing if no profile was ever started. Other threads may allocate meanwhile. No lock may be held.
[[nodiscard]] std::optional<ProfileSummary> SummarizeProfile();
/// The same without the sites, in O(tags + allocators).
[[nodiscard]] std::optional<ProfileSummary> SummarizeGroups();

/// Sets the advice of each site that should have any.
void Advise(ProfileSummary& summary);

}  // namespace STRATA_DETAIL_NAMESPACE::detail
