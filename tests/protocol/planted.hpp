// The switch in the copy of the library that `plant.py` makes.
#pragma once

namespace protocol {

/// Whether the environment's `FAULT` is this number.
[[nodiscard]] bool IsPlanted(long number);

}  // namespace protocol
