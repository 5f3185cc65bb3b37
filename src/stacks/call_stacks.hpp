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
  const char* file;  ///< Its absolute path.
  const char* build_id;
  bool is_library;             ///< One of the system's, and not the game's own.
  std::atomic<int> held_file;  ///< -1 if there is none, or none yet.
};

struct Symbol {
  enum class Author { kUser, kLibrary, kStandardLibrary, kStrata };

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

inline constexpr std::size_t kMostFrames = 64;

/// Up to `depth` frames of this thread, from `caller` on where that is given. Depth 0 is only `caller`.
[[nodiscard]] CallStack CaptureStack(const void* caller, std::size_t depth,
                                     const CodeFrame* (&room)[kMostFrames]) noexcept;

/// Adds a line with the innermost frames as modules and offsets. For a fault handler, which must start no
/// tool.
void SayRawStack(Text& text, const char* what, CallStack stack) noexcept;

/// Null if there is no memory.
[[nodiscard]] const ModuleEntry* InternModule(os::Module module) noexcept;
void VisitModules(FunctionRef<void(const ModuleEntry&)> visit) noexcept;
/// Whether a module at this path is one of the system's. A game that the system has installed still owns the
/// libraries that bear its name.
[[nodiscard]] bool IsSystemLibrary(std::string_view file, std::string_view program) noexcept;

}  // namespace STRATA_DETAIL_NAMESPACE::detail
