// The program's static data, as the C++ memory model sees it. `code` is where an access comes from.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>

namespace checker {

/// Remembers the data as it is, for `ResetMemory`.
void WatchMemory();
void ResetMemory();

struct Access {
  const void* address;
  std::size_t bytes;
  const void* code;
};

/// These come before a plain access, which the program makes itself.
void Read(const Access& access);
void Write(const Access& access);

/// May give an older value than the last, where the model allows it.
[[nodiscard]] std::uint64_t Load(const Access& access, std::memory_order order);
void Store(const Access& access, std::uint64_t value, std::memory_order order);

enum class Change { kExchange, kAdd, kSubtract, kOr, kAnd };
/// These two return the value before. `weak` lets the swap fail for no reason.
std::uint64_t Modify(const Access& access, Change change, std::uint64_t operand, std::memory_order order);
std::uint64_t CompareAndSwap(const Access& access, std::uint64_t expected, std::uint64_t value,
                             std::memory_order success, std::memory_order failure, bool weak, bool& swapped);

void SignalFence();

}  // namespace checker
