// All that a report says, as `Analyse` works it out from a capture. docs/reports.md describes the same as
// JSON.
#pragma once

#include <optional>

#include "evidence.hpp"
#include "reader.hpp"
#include "tally.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail::report {

/// Where blocks came from, in words.
struct Place {
  const char* name = "";  ///< "file:line"; without a line, a frame or a library; or empty.
  const char* file = "";
  int line = 0;
  const char* function = "";
  const char* library = "";  ///< The library's function that allocated, if the game's own code did not.
  bool is_own = false;       ///< It is in the game's own code.
};

struct Advice {
  const char* kind = nullptr;  ///< Null for none.
  String text{};
  double gain = 0;  ///< The bytes that would no longer be allocated, copied or kept.
};

struct SiteFigures {
  Place place;
  Vector<std::uint32_t> stack;  ///< Indexes of `Figures::frames`, innermost first.
  const char* tag = "";
  const char* allocator = "";
  Tally tally;
  Share at_level_peak;              ///< If its allocator is a level.
  Peak own_peak;                    ///< The most that it held itself.
  std::uint64_t earlier_freed = 0;  ///< Of blocks from before the first moment.
  std::size_t line_index = 0;       ///< In `ProfileFigures::lines`.
  Evidence evidence;
  Advice advice;
};

/// All the sites of one place.
struct LineFigures {
  std::uint64_t live = 0;
  Peak peak;
};

/// All of one tag, or of the allocators of one name.
struct GroupFigures {
  const char* name = "";
  Tally tally;
  bool is_level = false;
  Peak own_peak;
  std::uint64_t all_live = 0;  ///< With the blocks from before the first moment.
};

struct MomentFigures {
  String name;
  std::uint64_t frame;
  std::uint64_t milliseconds;
};

struct ProfileFigures {
  std::uint64_t sample_bytes = 0;
  std::uint64_t frames = 0;
  std::uint64_t milliseconds = 0;
  std::uint64_t dropped = 0;
  bool is_whole = true;  ///< No sample is missing.
  /// A point stands for 2 to this power frames or, in a run without frames, milliseconds.
  unsigned shift = 0;
  Tally whole;
  Series resident;
  std::uint64_t resident_peak = 0;
  Vector<MomentFigures> moments;
  Vector<LineFigures> lines;
  // These three are sorted by what they held at the peak, and then by all that they allocated.
  Vector<SiteFigures> sites;
  Vector<GroupFigures> tags;
  Vector<GroupFigures> allocators;
};

struct Amounts {
  std::uint64_t budget = 0, committed = 0, peak = 0, used = 0, blocks = 0;
};

struct AllocatorFigures {
  const char* name = "";
  const char* kind = "";
  std::uint64_t flags = 0;
  Amounts amounts;
  std::uint64_t earlier_bytes = 0;
  std::uint64_t cell_bytes = 0;  ///< 0 without a map.
  std::string_view cells;
};

struct EndedFigures {
  std::uint64_t count = 0, budget = 0, peak = 0;
};

struct TimelineFigures {
  struct Level {
    const char* name;
    std::uint64_t begin;
    std::optional<std::uint64_t> end;
  };

  std::uint64_t frames = 0;
  unsigned shift = 0;  ///< As the profile's, for a sample.
  Vector<std::uint64_t> committed;
  Vector<std::uint64_t> used;
  Vector<Level> levels;
  std::uint64_t levels_dropped = 0;
};

/// The debug variant's blocks of one site.
struct BlockFigures {
  capture::BlockState state;
  Place place;
  const char* type;
  const char* allocator;
  const char* held_by;
  Vector<std::uint32_t> stack;
  Vector<std::uint32_t> callers;
  std::uint64_t blocks, bytes, lost_blocks;
};

struct SpelledFrame {
  const char* text;
  ShownFrame shown;
};

/// Its texts lie in the capture's bytes, which must outlive it.
struct Figures : Immovable {
  const char* program = "";
  const char* command = "";
  std::uint64_t date = 0;
  bool tracked = false;
  bool complete = false;  ///< The program ended the capture, and did not die first.
  bool is_part = false;   ///< It is of the time between two moments.
  Vector<String> notes;   ///< What is missing, and what to do about it.
  Amounts total;
  Map<std::uint64_t, AllocatorFigures> allocators;  ///< By id, so oldest first.
  Vector<std::pair<const char*, EndedFigures>> ended;
  std::optional<TimelineFigures> timeline;
  Vector<BlockFigures> blocks;
  std::optional<ProfileFigures> profile;

  Code code;
  Vector<SpelledFrame> frames;
  Map<String, std::uint32_t> texts;  ///< For a frame's text, its index plus 1.
};

struct Analysis {
  /// Each is a bookmark's name, a level's, a frame's number, or seconds as in "12.5s". Empty for no bound.
  std::string_view from{};
  std::string_view to{};
  MoreFiles more_files;
  int patience;                               ///< As for `Symbolize`.
  FunctionRef<void(const String&)> progress;  ///< Hears of each step.
};

/// Empty on success; else what is wrong, and what to do. O(bytes).
[[nodiscard]] String Analyse(std::string_view bytes, const Analysis& how, Figures& figures);

/// Sets the advice of each site that should have any.
void Advise(ProfileFigures& profile);

}  // namespace STRATA_DETAIL_NAMESPACE::detail::report
