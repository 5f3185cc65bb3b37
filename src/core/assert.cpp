// What each thread holds and has done, for assertions.
#include <cstdio>
#include <cstdlib>

#include "strata/core/sync.hpp"

STRATA_DETAIL_BEGIN
namespace detail {
namespace {

constexpr auto kRanks = static_cast<std::size_t>(LockRank::kPages) + 1;

struct Tracked {
  unsigned held[kRanks];
  std::size_t steps;
};

#if defined(STRATA_DETAIL_ASSERTIONS)
constinit thread_local Tracked g_tracked STRATA_DETAIL_TLS_MODEL = {};
#else
constinit Tracked g_tracked = {};  // Never written.
#endif

unsigned& Held(LockRank rank) noexcept { return g_tracked.held[static_cast<std::size_t>(rank)]; }

}  // namespace

void FailAssertion(const char* condition, const char* file, int line) noexcept {
  std::fprintf(stderr, "strata: %s:%d: assertion failed: %s\n", file, line, condition);
  std::abort();
}

std::size_t Steps() noexcept { return g_tracked.steps; }

void AddStep() noexcept { ++g_tracked.steps; }

bool HoldsLock(LockRank rank) noexcept { return Held(rank) != 0; }

// Only a fork or a search takes the list of allocators under the built-in lock and then goes on. A fork takes
// one engine's locks after another's, and nobody else holds those of two.
bool MayWaitFor(LockRank rank) noexcept {
  if (HoldsLock(LockRank::kBuiltIn) && HoldsLock(LockRank::kAllocators)) return rank > LockRank::kAllocators;
  const bool nests = rank == LockRank::kCache || rank == LockRank::kDebugTable;
  for (std::size_t later = static_cast<std::size_t>(rank) + (nests ? 1 : 0); later != kRanks; ++later) {
    if (g_tracked.held[later] != 0) return false;
  }
  return true;
}

void NoteLocked(LockRank rank) noexcept {
  ++Held(rank);
  AddStep();
}

void NoteUnlocked(LockRank rank) noexcept {
  STRATA_DETAIL_ASSERT(HoldsLock(rank));
  --Held(rank);
}

}  // namespace detail
STRATA_DETAIL_END
