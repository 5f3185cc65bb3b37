// The calls that g++ makes under `-fsanitize=thread`. One that is not modelled fails to link.
#include <cstdint>

#include "memory.hpp"

#define CHECKER_ACCESS(bytes) \
  checker::Access { address, bytes, static_cast<const char*>(__builtin_return_address(0)) - 1 }

#define CHECKER_PLAIN(bytes)                                                       \
  void __tsan_read##bytes(void* address) { checker::Read(CHECKER_ACCESS(bytes)); } \
  void __tsan_write##bytes(void* address) { checker::Write(CHECKER_ACCESS(bytes)); }

#define CHECKER_MODIFY(bits, name, change)                                                           \
  std::uint##bits##_t __tsan_atomic##bits##_##name(void* address, std::uint##bits##_t operand,       \
                                                   std::memory_order order) {                        \
    return checker::Modify(CHECKER_ACCESS(sizeof operand), checker::Change::change, operand, order); \
  }

#define CHECKER_SWAP(bits, name, weak)                                                                       \
  bool __tsan_atomic##bits##_##name(void* address, std::uint##bits##_t* expected, std::uint##bits##_t value, \
                                    std::memory_order success, std::memory_order failure) {                  \
    bool swapped = false;                                                                                    \
    const std::uint64_t old = checker::CompareAndSwap(CHECKER_ACCESS(sizeof value), *expected, value,        \
                                                      success, failure, weak, swapped);                      \
    if (swapped) return true;                                                                                \
    checker::Write({expected, sizeof value, __builtin_return_address(0)});                                   \
    *expected = old;                                                                                         \
    return false;                                                                                            \
  }

#define CHECKER_ATOMIC(bits)                                                                            \
  std::uint##bits##_t __tsan_atomic##bits##_load(void* address, std::memory_order order) {              \
    return checker::Load(CHECKER_ACCESS((bits) / 8), order);                                            \
  }                                                                                                     \
  void __tsan_atomic##bits##_store(void* address, std::uint##bits##_t value, std::memory_order order) { \
    checker::Store(CHECKER_ACCESS(sizeof value), value, order);                                         \
  }                                                                                                     \
  CHECKER_MODIFY(bits, exchange, kExchange)                                                             \
  CHECKER_MODIFY(bits, fetch_add, kAdd)                                                                 \
  CHECKER_MODIFY(bits, fetch_sub, kSubtract)                                                            \
  CHECKER_MODIFY(bits, fetch_or, kOr)                                                                   \
  CHECKER_MODIFY(bits, fetch_and, kAnd)                                                                 \
  CHECKER_SWAP(bits, compare_exchange_weak, true)                                                       \
  CHECKER_SWAP(bits, compare_exchange_strong, false)

#pragma GCC visibility push(default)
// NOLINTBEGIN(bugprone-reserved-identifier)
extern "C" {

CHECKER_PLAIN(1)
CHECKER_PLAIN(2)
CHECKER_PLAIN(4)
CHECKER_PLAIN(8)
CHECKER_PLAIN(16)
CHECKER_ATOMIC(8)
CHECKER_ATOMIC(16)
CHECKER_ATOMIC(32)
CHECKER_ATOMIC(64)

void __tsan_init() {}
void __tsan_read_range(void* address, std::size_t bytes) { checker::Read(CHECKER_ACCESS(bytes)); }
void __tsan_write_range(void* address, std::size_t bytes) { checker::Write(CHECKER_ACCESS(bytes)); }
void __tsan_vptr_update(void* address, void* /*table*/) { checker::Write(CHECKER_ACCESS(sizeof address)); }
void __tsan_atomic_signal_fence(std::memory_order /*order*/) { checker::SignalFence(); }
}
// NOLINTEND(bugprone-reserved-identifier)
#pragma GCC visibility pop
