// Call stacks. A frame is a module and an offset, so it keeps its meaning after the module was unloaded, and
// is turned into a function, a file and a line only when a report needs them.
#pragma once

#include <atomic>
#include <span>

#include "../base/wording.hpp"
#include "../platform/modules.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

// These three are kept until exit.
struct ModuleEntry {
  const ModuleEntry* same_chain;
  os::Module module;
  std::atomic<int> held_file;  ///< -1 if there is none, or none yet.
};

struct Symbol {
  enum class Author { kUser, kStandardLibrary, kStrata };

  const char* function;  ///< "" where it is not known.
  const char* file;      ///< Likewise.
  int line;
  Author author;
  const Symbol* outer;  ///< What it was inlined into.
};

struct CodeFrame {
  const CodeFrame* same_chain;
  const ModuleEntry* module;  ///< Null for code outside any module.
  std::uintptr_t offset;
  mutable std::atomic<const Symbol*> symbol;  ///< Null until it has been looked up.
};

using CallStack = std::span<const CodeFrame* const>;

inline constexpr std::size_t kMostFrames = 32;

/// Up to `depth` frames of this thread, from `caller` on where that is given. Depth 0 is only `caller`.
[[nodiscard]] CallStack CaptureStack(const void* caller, std::size_t depth,
                                     const CodeFrame* (&room)[kMostFrames]) noexcept;

/// Adds a line with the innermost frames as modules and offsets. For a fault handler, which must start no
/// tool.
void SayRawStack(Text& text, const char* what, CallStack stack) noexcept;

/// Looks up the frames that have no symbol yet, running the symboliser once a module. No lock may be held.
void LookUp(CallStack frames) noexcept;

/// The innermost function of the user's, or null. No lock may be held.
[[nodiscard]] const Symbol* UserSymbolOf(CallStack stack) noexcept;

/// A frame as reports show it.
struct ShownFrame {
  const char* text;  ///< "file:line: function", or "module+0x1f: function"; it lives for the call.
  const Symbol& symbol;
  const CodeFrame& frame;
};

/// Visits the frames that are worth reading, innermost first: none of Strata's at the top, of the standard
/// library's there only the one that the user called, and nothing beyond `main`. No lock may be held.
void ShowStack(CallStack stack, FunctionRef<void(const ShownFrame&)> visit);

}  // namespace STRATA_DETAIL_NAMESPACE::detail
