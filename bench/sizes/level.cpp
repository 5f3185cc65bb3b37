// What a small game uses of Strata: a level, Alloc, Free and EndFrame. sizes.py measures it.
#include <cstddef>

#include "strata/strata.hpp"

int main(int argc, char**) {
  strata::BeginLevel("level");
  // The compiler cannot know this size, so it keeps the paths for all sizes.
  void* const block = strata::Alloc(64 * static_cast<std::size_t>(argc));
  const bool served = block != nullptr;
  strata::Free(block);
  strata::EndFrame();
  strata::EndLevel();
  return served ? 0 : 1;
}
