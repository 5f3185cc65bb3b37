// Linked beside a game's objects, it confines Strata to an array, and fails the game if Strata has more.
#include <cstdlib>

#include "strata/strata.hpp"

STRATA_STATIC_MEMORY(32 << 20);

namespace {

struct CheckConfined {
  CheckConfined() {
    if (strata::TryAlloc(64 << 20) != nullptr) std::abort();
  }
} g_check;

}  // namespace
