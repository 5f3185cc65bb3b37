// What an allocator is built from, and what it tells of itself.
#pragma once

#include <span>
#include <string_view>

#include "strata/core/platform.hpp"

namespace STRATA_DETAIL_NAMESPACE {

struct Options {
  std::string_view name{};        ///< Copied. Reports and budgets go by it.
  std::size_t budget = 0;         ///< A cap on committed bytes, in whole pages of 16 KiB; 0 is no cap.
  std::size_t reserve = 0;        ///< Committed at once, up to the budget, and kept until destruction.
  std::span<std::byte> buffer{};  ///< If given, the only memory used; `budget` and `reserve` do not apply.
};

struct Stats {
  std::size_t budget = 0;     ///< 0 is no cap. For a buffer, its size, as are `committed` and `peak`.
  std::size_t committed = 0;  ///< Bytes of pages held.
  std::size_t peak = 0;       ///< The most that was ever committed.
  std::size_t used = 0;       ///< Bytes in live blocks: as rounded up, or in the debug variant as asked for.
  std::size_t blocks = 0;     ///< Live blocks. Stack and frame allocators count none.
  std::size_t peak_used = 0;  ///< Exact in the debug variant, and 0 in the fast one.
  std::size_t peak_blocks = 0;  ///< Exact in the debug variant, and 0 in the fast one.
};

}  // namespace STRATA_DETAIL_NAMESPACE
