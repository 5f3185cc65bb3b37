// The program and its shared libraries.
#pragma once

#include <string_view>

#include "strata/base/function_ref.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail::os {

/// A program or a shared library.
struct Module {
  [[nodiscard]] std::string_view FileName() const noexcept { return path.substr(path.rfind('/') + 1); }
  [[nodiscard]] bool IsLoader() const noexcept {
    return FileName().starts_with("ld-linux") || FileName().starts_with("ld64.so");
  }
  /// The loader, or the C or C++ runtime.
  [[nodiscard]] bool IsRuntime() const noexcept {
    const std::string_view name = FileName().substr(0, FileName().find(".so"));
    return IsLoader() || name == "libc" || name == "libstdc++" || name == "libc++" || name == "libc++abi" ||
           name == "libgcc_s";
  }
  /// One of Strata's own shared libraries.
  [[nodiscard]] bool IsStrata() const noexcept {
    const std::string_view name = FileName().substr(0, FileName().find(".so"));
    return name == "libstrata" || name == "libstrata-debug" || name.starts_with("libstrata-malloc");
  }

  std::string_view path;   ///< Followed by a null character.
  std::string_view stamp;  ///< Bytes that tell two builds apart. Empty for the program itself.
};

/// Calls `found` with the module that holds `address`, and the address as the module's file knows it. The
/// texts live until `found` returns. Where no module holds it, nothing is called.
void FindModule(std::uintptr_t address, FunctionRef<void(Module, std::uintptr_t)> found) noexcept;

/// Whether `p` lies in a module's static storage.
[[nodiscard]] bool IsStatic(const void* p) noexcept;
/// Whether the code at `address` cannot be unloaded before this copy of Strata is. False if not known.
[[nodiscard]] bool StaysLoaded(std::uintptr_t address) noexcept;
/// Whether `p` is in a read-only part of the program's own file, so that what it points to never changes.
/// False where that is not known. It takes no lock.
[[nodiscard]] bool IsProgramConstant(const void* p) noexcept;

/// Visits each module's writable data, from one address up to another, under the loader's lock. Linux only.
void VisitGlobals(FunctionRef<void(Module, std::uintptr_t, std::uintptr_t)> visit) noexcept;

/// Holds a module's file open until exit, so that it can be read after a rebuild has replaced it. Negative
/// if it is not held.
[[nodiscard]] int HoldModuleFile(Module module) noexcept;
/// A descriptor of that build's file, for the caller to close, or a negative number. Linux only.
[[nodiscard]] int OpenModuleFile(Module module, int held_file) noexcept;

}  // namespace STRATA_DETAIL_NAMESPACE::detail::os
