// Turning call stacks into words. No lock may be held for any of these.
#pragma once

#include "debug_files.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

/// What a module's frames got, and if no lines, why.
enum class Naming { kLines, kNoDebugData, kNoTool, kToolStalled, kOtherBuild, kNoFile };

/// Gives each of one module's frames its `symbol`. They are distinct, and ascend. `keep` makes a lasting copy
/// of a symbol and its texts, or gives null. `patience` is as for `Symbolize`.
Naming NameFrames(CallStack frames, MoreFiles more, int patience,
                  FunctionRef<Symbol*(const Symbol&)> keep) noexcept;

/// As the patience: no file is opened, and every frame stays an offset.
inline constexpr int kNoNames = 0;
/// In a game, a tool that is silent for longer has stalled.
inline constexpr int kPatienceInGame = 15;
/// Offers the files that this process holds open.
void OfferHeldFiles(const ModuleEntry& module, PathVisitor offer) noexcept;
/// Names this process's frames that have no symbol yet, running the symboliser once a module.
void LookUp(CallStack frames) noexcept;
/// Gives the name of the variable at `offset` in a loaded module, if its symbol table has one.
void NameVariable(os::Module module, std::uintptr_t offset, FunctionRef<void(const char*)> found) noexcept;

// The rest is for frames that have been named.

/// A frame as reports show it.
struct ShownFrame {
  /// "file:line: function", or "module+0x1f: function".
  const char* Spell(std::span<char> room) const noexcept;

  const CodeFrame* frame = nullptr;
  const Symbol* symbol = nullptr;
};

/// Visits the frames that are worth reading, innermost first: none of Strata's at the top, of the standard
/// library's there only the one that the user called, and nothing beyond `main`.
void ShowStack(CallStack stack, FunctionRef<void(const ShownFrame&)> visit);

/// For the stack of a call inside a wrapper, the frame that called the wrapper, if any.
[[nodiscard]] ShownFrame CallerOfWrapper(CallStack stack);

/// Whose doing a stack's allocation is.
struct Blame {
  /// The innermost frame of the game's own code, with a line if any has one. Null if there is none.
  ShownFrame own;
  /// The function of a library that the game called, if that allocated; or without `own`, the innermost.
  ShownFrame library;
};
[[nodiscard]] Blame BlameFor(CallStack stack) noexcept;

}  // namespace STRATA_DETAIL_NAMESPACE::detail
