// What `strata-run` and the processes under it tell each other, through files in a temporary folder.
// A folder needs no open descriptor, so it survives a program that closes them all.
#pragma once

#include <climits>

#include "../../reports/report_format.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail::protocol {

/// The environment variable that names the folder.
inline constexpr std::string_view kVariable = "STRATA_RUN";
/// `Settings`, followed by the patterns of the suppressions.
inline constexpr const char* kSettingsFile = "settings";
/// A named pipe of `Event`s.
inline constexpr const char* kEventsFile = "events";

/// Where a process leaves its report.
[[nodiscard]] inline std::string ReportPath(std::string folder, int process, ReportFormat format) {
  return folder.append("/").append(std::to_string(process)).append(EndingOf(format));
}

/// Both are laid out alike in 32-bit and 64-bit programs.
struct Settings {
  std::uint64_t budget = 0;
  ReportFormat report = ReportFormat::kNone;
  std::int32_t report_signal = 0;
  std::uint32_t profile = 0;
  std::uint32_t guard_one_in = 0;
};

/// A pipe keeps a write of this size in one piece.
struct Event {
  enum class Kind : std::uint32_t {
    kStart,     ///< `text` is the program's path.
    kBypassed,  ///< The same, from a program whose malloc is not this library's.
    kMessage,   ///< Text to print at once.
    kFinding,   ///< Text that the next of the following two ends.
    kReported,  ///< On the signal.
    kEnd,
  };

  Kind kind = Kind::kMessage;
  std::int32_t process = 0;
  std::int32_t origin = 0;  ///< The process that sent `kStart`, which differs in the child of a fork.
  std::int32_t parent = 0;
  std::int32_t reporter = 0;  ///< The thread that waits for the signal.
  std::uint32_t leaked = 0;
  std::uint64_t peak = 0;
  char text[PIPE_BUF - 32] = {};  ///< Ends in a null character.
};
static_assert(sizeof(Event) == PIPE_BUF);

}  // namespace STRATA_DETAIL_NAMESPACE::detail::protocol
