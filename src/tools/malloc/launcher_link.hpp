// A process's line to the `strata-run` that started it.
#pragma once

#include "protocol.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail::launcher {

/// False if there is no launcher, or it has ended. Once, before the program starts.
[[nodiscard]] bool Connect(char** environment, protocol::Settings& settings, std::string& suppressions);

/// Fills in who sends it, and sends as many events as `text` needs. False if there is no launcher to hear it.
/// Any thread. It takes no lock and no memory.
bool Send(protocol::Event event, std::string_view text = {}) noexcept;

/// Whether this is the process that connected, and not the child of a fork.
[[nodiscard]] bool IsOrigin() noexcept;

/// Where this process writes its capture.
[[nodiscard]] String OwnCapturePath();

}  // namespace STRATA_DETAIL_NAMESPACE::detail::launcher
