// What `strata-run` and the processes under it tell each other, through files in a temporary folder.
// A folder needs no open descriptor, so it survives a program that closes them all.
#pragma once

#include <climits>

#include "../../base/wording.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail::protocol {

/// The environment variable that names the folder.
inline constexpr std::string_view kVariable = "STRATA_RUN";
/// `Settings`, followed by the patterns of the suppressions.
inline constexpr const char* kSettingsFile = "settings";
/// A named pipe of `Event`s.
inline constexpr const char* kEventsFile = "events";

/// A folder with each process's capture, and with copies of modules that were replaced while they were
/// loaded.
inline constexpr const char* kCapturesFolder = "captures";

[[nodiscard]] inline String CapturePath(std::string_view folder, int process) {
  return String(folder) + "/" + kCapturesFolder + "/" + Decimal(static_cast<unsigned>(process));
}

enum class Capture : std::uint32_t {
  kNone,
  kForReport,  ///< Its samples count only if the program dies.
  kProfile,
};

/// Both are laid out alike in 32-bit and 64-bit programs.
struct Settings {
  std::uint64_t budget = 0;
  std::uint64_t sample_bytes = 0;  ///< 0 for every block.
  Capture capture = Capture::kNone;
  std::int32_t report_signal = 0;
  std::uint64_t guard_one_in = 0;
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
    kInterrupted,  ///< A signal's handler has called `exit` inside malloc, so no end follows.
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
