// Sequences of operations, checked against a shadow. A broken promise throws `std::logic_error`.
#pragma once

#include "model/shadow.hpp"

namespace strata_test {

enum class Backing { kPages, kBudget, kBuffer };

/// Drives one allocator until the choices run out, and calls `Validate` after each `period` operations.
void DriveAllocator(const Kind& kind, Backing backing, Choices& choices, std::size_t period);

/// The same for levels, scopes, frames and the built-in arena, through the implicit API. It leaves no level
/// open and no block live.
void DriveRuntime(Choices& choices, std::size_t period);

/// Drives a general allocator of the fast variant correctly, makes one mistake, and goes on.
void DriveMistake(Choices& choices);

/// Drives a `SnapshotHeap` through saves, restores and replays, while the rest of the process goes on.
void DriveSnapshots(Choices& choices);

}  // namespace strata_test
