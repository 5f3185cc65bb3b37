// Names for the addresses in a module's file. Only Linux has any.
#pragma once

#include <span>

#include "modules.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail::os {

struct SourceLine {
  std::size_t index;    ///< Of the address that was asked for.
  const char* mangled;  ///< These three are "" where they are not known.
  const char* name;     ///< Demangled.
  const char* file;
  int line;
};

/// Looks ascending addresses of code up in the debug information, by way of a child process. An address in
/// inlined code gives several lines, innermost first. Gives nothing without a symboliser, or if the file is
/// no longer that build's.
void Symbolize(Module module, int held_file, std::span<const std::uintptr_t> addresses,
               FunctionRef<void(const SourceLine&)> found) noexcept;

/// Looks ascending addresses of code or data up in the symbol table, which has no files or lines.
void NameSymbols(Module module, int held_file, std::span<const std::uintptr_t> addresses,
                 FunctionRef<void(const SourceLine&)> found) noexcept;

}  // namespace STRATA_DETAIL_NAMESPACE::detail::os
