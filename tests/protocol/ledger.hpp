// The blocks that the program holds. It is not instrumented, so it orders nothing among the threads.
#pragma once

#include <cstddef>

namespace protocol::ledger {

struct Total {
  std::size_t bytes = 0;
  std::size_t blocks = 0;
};

/// Fails if it overlaps another.
void Add(const void* block, std::size_t bytes);
void Remove(const void* block);
void Clear();
[[nodiscard]] bool HasBlockIn(const void* begin, std::size_t bytes);
[[nodiscard]] Total Sum();

}  // namespace protocol::ledger
