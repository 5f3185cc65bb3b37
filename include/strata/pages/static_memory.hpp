// Giving Strata its one block of memory at link time.
#pragma once

#include <span>

#include "strata/base/compiler.hpp"

/// At global scope in one source file of the program: the whole library lives in a static array of `bytes`
/// and asks the OS for no memory. Unlike `Config::memory`, it is there before `main`.
#define STRATA_STATIC_MEMORY(bytes)                                                                \
  static std::byte strata_linked_bytes[bytes];                                                     \
  extern "C" STRATA_DETAIL_FOR_LIBRARY constinit const std::span<std::byte> strata_linked_memory { \
    strata_linked_bytes                                                                            \
  }
