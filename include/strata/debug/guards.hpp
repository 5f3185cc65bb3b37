// Guards stop an overrun or a use after free at the very access, in either variant.
#pragma once

#include <span>

#include "strata/base/compiler.hpp"

namespace STRATA_DETAIL_NAMESPACE {

struct GuardOptions {
  std::size_t one_in = 1000;       ///< With 1, every block has a guard.
  std::size_t most_blocks = 4096;  ///< Live and ended together. The oldest ended one makes way for a new one.
};

/// Has one block in `one_in` end against an inaccessible page, and become inaccessible when it is freed or
/// its frame or level ends. False, and nothing changes, for a 0 or where pages cannot be protected. Any
/// thread, and again to change the options.
bool StartGuards(GuardOptions options = {});
/// Blocks that have guards keep them. Any thread.
void StopGuards();

/// For a crash handler: writes what Strata knows of `address`, with a null character, and returns its length,
/// or 0 if it knows nothing. It waits for no lock and allocates nothing.
std::size_t Describe(const void* address, std::span<char> text) noexcept;

}  // namespace STRATA_DETAIL_NAMESPACE
