// The program and its shared libraries.
#pragma once

#include <string_view>

#include "strata/base/function_ref.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail::os {

/// A program or a shared library.
struct Module {
  [[nodiscard]] std::string_view FileName() const noexcept {
    return path.substr(path.find_last_of("/\\") + 1);
  }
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

  std::string_view path;     ///< Followed by a null character.
  std::string_view stamp;    ///< Bytes that tell two builds apart, where a module can be reloaded.
  std::uintptr_t image = 0;  ///< Where its headers are loaded.
  std::uintptr_t bias = 0;   ///< An address less its offset.
  bool is_program = false;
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

}  // namespace STRATA_DETAIL_NAMESPACE::detail::os
