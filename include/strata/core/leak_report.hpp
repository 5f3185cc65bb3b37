// The result of a search for leaks.
#pragma once

#include <string>
#include <vector>

#include "strata/base/compiler.hpp"

namespace STRATA_DETAIL_NAMESPACE {

/// The leaked blocks of one site, type and allocator name.
struct LeakSite {
  std::string file;  ///< Empty when the call had no site.
  int line = 0;
  std::string type;  ///< Empty for raw memory.
  std::string allocator;
  std::size_t blocks = 0;
  std::size_t bytes = 0;
  std::vector<std::string> stack;      ///< "file:line: function", innermost first, when one was recorded.
  std::size_t lost_blocks = 0;         ///< Those that nothing points to any more. Known only on Linux.
  std::vector<std::string> callers{};  ///< Where the site is a wrapper, some of the lines that called it.
  std::string held_by{};               ///< "file:line" of lost blocks that alone lead to these, or empty.
};

struct LeakReport {
  bool tracked = false;  ///< False in the fast variant, which cannot tell whether anything leaked.
  std::size_t blocks = 0;
  std::size_t bytes = 0;
  std::vector<LeakSite> sites;  ///< Largest first. `Shutdown` puts those with lost blocks before the others.
  bool differences = false;  ///< From `Compare`: the blocks differ between two snapshots, and are no leaks.

  /// A summary, then a `file:line: ...` line for each line of source, with its largest stack.
  [[nodiscard]] std::string ToString() const;
};

}  // namespace STRATA_DETAIL_NAMESPACE
