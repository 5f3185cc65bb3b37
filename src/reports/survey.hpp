// The first pass over a capture: its definitions, its extent, and where two moments lie in it.
#pragma once

#include "figures.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail::report {

/// A place between two records.
struct Position {
  const char* at = nullptr;
  std::uint64_t frames = 0;
  std::uint64_t milliseconds = 0;
};

struct Survey {
  explicit Survey(Code& code) : definitions(code) {}

  Definitions definitions;
  Record program;
  Position from;
  Position to;
  Map<std::uint64_t, bool> frame_threads;
  Vector<MomentFigures> moments;  ///< Between the two, and counted from the first.
  std::string_view state;         ///< The last whole one before `to`, if any.
  bool state_is_fresh = false;    ///< It is from the last second.
  bool has_end = false;
  bool is_cut_short = false;
};

/// `records` follow the header. The result is as for `Analyse`.
[[nodiscard]] String TakeSurvey(std::string_view records, const Analysis& how, Survey& survey);
[[nodiscard]] String Damaged();

}  // namespace STRATA_DETAIL_NAMESPACE::detail::report
