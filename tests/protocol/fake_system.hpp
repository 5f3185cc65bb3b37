// Stands in for the OS, the clock, bookkeeping memory and the layer above the engine.
#pragma once

namespace protocol {

/// From now on the OS has no `membarrier`.
void RefuseFences();

}  // namespace protocol
