// What the launcher makes of a process's capture.
#pragma once

#include "workspace.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail::run {

struct Activity {
  std::uint64_t peak = 0;  ///< Committed bytes.
  bool shows_frames = false;
};

/// As far as the start of its capture tells.
[[nodiscard]] Activity ActivityOf(const Workspace& workspace, int process);

/// Prints its profile, and writes its report and its capture where the user wants them. The launcher has
/// explained any capture that has no end.
void Publish(const RunOptions& options, const Workspace& workspace, int process);

}  // namespace STRATA_DETAIL_NAMESPACE::detail::run
