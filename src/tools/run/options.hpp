// The launcher's command line.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "../malloc/protocol.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail::run {

struct RunOptions {
  /// Whether the user waits for a verdict at the end.
  [[nodiscard]] bool WantsFindings() const noexcept {
    return debug || settings.capture != protocol::Capture::kNone;
  }
  [[nodiscard]] bool Profiles() const noexcept { return settings.capture == protocol::Capture::kProfile; }

  protocol::Settings settings;
  bool debug = false;
  std::string report;
  std::string capture;
  std::optional<int> leak_status;
  std::string suppressions;
  std::span<char*> command;  ///< Followed by a null pointer.
};

/// Ends the process after `--help`, and after a fault, which it explains.
[[nodiscard]] RunOptions ReadOptions(std::span<char*> arguments);

/// Writes one line to standard error, after the launcher's name.
void Tell(const std::string& text) noexcept;
/// The status of a run that did not begin, unless a shell has another for that reason.
inline constexpr int kNotRun = 2;
inline constexpr int kCannotRun = 126;
inline constexpr int kNotFound = 127;
[[noreturn]] void Refuse(const std::string& text, int status = kNotRun) noexcept;

}  // namespace STRATA_DETAIL_NAMESPACE::detail::run
