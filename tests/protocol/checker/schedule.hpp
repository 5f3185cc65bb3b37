// Which thread runs next.
#pragma once

namespace checker {

/// False in `before` and `after`.
[[nodiscard]] bool ThreadsAreRunning();
/// Another thread may run here. `polled` is the address of a load, or null for any other step.
void Step(const void* polled);

}  // namespace checker
