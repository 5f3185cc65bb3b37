// What only the debug variant needs from the OS, as `os_debug_posix.cpp` and `os_debug_windows.cpp` provide
// it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <span>
#include <string_view>

#include "strata/core/function_ref.hpp"

STRATA_DETAIL_BEGIN
namespace detail::os {

/// Fills `frames` with return addresses, innermost first, and returns how many.
[[nodiscard]] std::size_t Unwind(std::span<std::uintptr_t> frames) noexcept;

/// A program or a shared library.
struct Module {
  std::string_view path;   ///< Followed by a null character.
  std::string_view stamp;  ///< Bytes that tell two builds apart. Empty for the program itself.
};

/// Calls `found` with the module that holds the code at `address`, and the address as the module's file knows
/// it. The texts live until `found` returns. Where no module holds it, nothing is called.
void FindModule(std::uintptr_t address, FunctionRef<void(Module, std::uintptr_t)> found) noexcept;

/// Holds a module's file open until exit, so that it can be read after a rebuild has replaced it. Negative
/// if it is not held.
[[nodiscard]] int HoldModuleFile(Module module) noexcept;

/// Whether `p` is in a read-only part of the program's own file, so that what it points to never changes.
/// False where that is not known. It takes no lock.
[[nodiscard]] bool IsProgramConstant(const void* p) noexcept;

struct SourceLine {
  std::size_t index;     ///< Of the address that was asked for.
  const char* mangled;   ///< These three are "" where they are not known.
  const char* function;  ///< Demangled.
  const char* file;
  int line;
};

inline constexpr std::size_t kMostAddresses = 256;

/// Looks up to `kMostAddresses` up in a module's file. An address in inlined code gives several lines,
/// innermost first. Gives nothing without a symboliser, or if the file is no longer that build's.
void Symbolize(Module module, int held_file, std::span<const std::uintptr_t> addresses,
               FunctionRef<void(const SourceLine&)> found) noexcept;

/// An empty binary file that child programs do not inherit, or null with `errno` set. `path` is UTF-8.
[[nodiscard]] std::FILE* CreateLog(const char* path) noexcept;

}  // namespace detail::os
STRATA_DETAIL_END
