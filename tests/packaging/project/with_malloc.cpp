// A program that uses Strata and has it as its malloc too. With the shared library the two have one state;
// with the static one they keep apart, even though this program exports all its symbols.
// usage: with_malloc STATIC_LIBRARY|SHARED_LIBRARY [BUDGET]
#include <cstdlib>
#include <strata/strata.hpp>
#include <string_view>

#include "check.hpp"

namespace {
void* volatile g_kept = nullptr;
}

int main(int argc, char** argv) {
  const bool one_state = std::string_view(argv[1]) == "SHARED_LIBRARY";
  const strata::Checkpoint start = strata::TakeCheckpoint();
  strata::Level& level = strata::BeginLevel("forest");
  g_kept = std::malloc(100);
  Check(level.Owns(strata::Alloc(100)) && !level.Owns(g_kept), "malloc follows no level");
  Check(strata::Owns(g_kept) == one_state, "only the shared library has one state with malloc");
  strata::EndLevel();
  Check(strata::LeaksSince(start).blocks == 0, "a block of malloc's that can be reached is no leak");

  strata::Initialize({.budgets = {{"resident", 1 << 20}}});
  Check(strata::Shutdown().blocks == 0, "nor does Shutdown list it");
  std::size_t heaps = 0;
  strata::ForEachAllocator([&](strata::AllocatorRef allocator) {
    if (allocator.Name() != "malloc") return;
    ++heaps;
    const std::size_t budget = argc > 2 ? std::strtoul(argv[2], nullptr, 10) : 0;
    Check(allocator.Owns(g_kept) && allocator.GetStats().budget == budget, "the heap keeps its --budget");
  });
  Check(heaps == (one_state ? 1 : 0), "the heap is listed where there is one state");
}
