// The least that a program can use of Strata: one StackAllocator on a buffer. sizes.py measures it.
#include <array>
#include <cstddef>

#include "strata/strata.hpp"

int main(int argc, char**) {
  std::array<std::byte, 4096> buffer;  // A local, so that the program's BSS is the library's alone.
  strata::StackAllocator stack({.buffer = buffer});
  const strata::StackAllocator::Marker start = stack.Mark();
  // The compiler cannot know this size, so it keeps the paths for all sizes.
  const bool served = stack.Alloc(64 * static_cast<std::size_t>(argc)) != nullptr;
  stack.Rewind(start);
  return served ? 0 : 1;
}
