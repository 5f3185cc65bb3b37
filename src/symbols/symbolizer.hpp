// Names for the addresses in one file.
#pragma once

#include "../platform/tool.hpp"
#include "debug_files.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

struct SourceLine {
  std::size_t index;    ///< Of the frame that was asked for.
  const char* mangled;  ///< These three are "" where they are not known.
  const char* name;     ///< Demangled.
  const char* file;
  int line;
};
using SourceVisitor = FunctionRef<void(const SourceLine&)>;

/// Looks frames up in the debug data, by `llvm-symbolizer` or `addr2line`. A frame in inlined code gives
/// several lines, innermost first. A tool that has been silent for `patience` seconds is not run again.
os::ToolResult Symbolize(const DebugFile& file, CallStack frames, int patience, SourceVisitor found) noexcept;

/// Looks ascending frames up in an ELF symbol table, which has no lines. It may give several names for one.
void NameFromSymbolTable(const DebugFile& file, CallStack frames, SourceVisitor found) noexcept;

}  // namespace STRATA_DETAIL_NAMESPACE::detail
