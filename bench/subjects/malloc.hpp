#pragma once

#include <cstdlib>
#include <string>
#include <string_view>

namespace strata::bench {

/// Whichever library provides `malloc` in this process; it has to be `expected`.
struct Malloc {
  std::string_view expected;  ///< "glibc", "mimalloc", "jemalloc", "tcmalloc" or "strata-malloc".

  static void* Alloc(std::size_t size) noexcept { return std::malloc(size); }
  static void* AllocAligned(std::size_t size, std::size_t align) noexcept {
    void* block = nullptr;
    return posix_memalign(&block, align, size) == 0 ? block : nullptr;
  }
  static void* Realloc(void* block, std::size_t size) noexcept { return std::realloc(block, size); }
  static void Free(void* block) noexcept { std::free(block); }
  [[nodiscard]] std::string Prove() const;
};

}  // namespace strata::bench
