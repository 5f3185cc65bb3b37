// The calls that a thread makes on the heap, as the public classes make them.
#pragma once

#include <cstddef>

#include "strata/heap/heap_engine.hpp"

namespace protocol {

/// Eight fill a bucket. It is tight with seven live, and roomy with six.
inline constexpr std::size_t kSmall = strata::detail::kLargestBucket;
/// Three fill a chunk.
inline constexpr std::size_t kVariable = 5000;

void OpenHeap();
[[nodiscard]] strata::detail::HeapEngine& TheHeap();
[[nodiscard]] const strata::detail::Account& TheAccount();

/// Null if there is no page. These two write to the block, which shows if anyone else has it.
[[nodiscard]] void* Allocate(std::size_t size);
void Release(void* block);
/// In place if it can, so it returns `block`.
void* Resize(void* block, std::size_t size);
/// The same fiber may go on, as a new thread.
void EndThread();

/// The blocks that one thread may free.
class Hand {
 public:
  void Add(void* block);
  /// Any of them, or null.
  [[nodiscard]] void* Take();
  [[nodiscard]] std::size_t Size() const { return size_; }

 private:
  void* blocks_[64] = {};
  std::size_t size_ = 0;
};

}  // namespace protocol
