// The program and its DLLs.
#include <iterator>

#include "../modules.hpp"
#include "strata/base/sizes.hpp"
#include "windows.hpp"

#define STRATA_DETAIL_HAS_MODULES
#define STRATA_DETAIL_HAS_MODULE_DETAILS

namespace STRATA_DETAIL_NAMESPACE::detail::os {

void FindModule(std::uintptr_t address, FunctionRef<void(Module, std::uintptr_t)> found) noexcept {
  const KeepLastError keep;
  HMODULE module = nullptr;
  wchar_t wide[MAX_PATH + 1] = {};
  char path[3 * std::size(wide)];
  if (GetModuleHandleExW(
          GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT,
          Pointer<wchar_t>(address), &module) != 0 &&
      GetModuleFileNameW(module, wide, MAX_PATH) != 0 &&
      WideCharToMultiByte(CP_UTF8, 0, wide, -1, path, sizeof path, nullptr, nullptr) != 0) {
    found({path, {}, Address(module), Address(module), module == GetModuleHandleW(nullptr)},
          address - Address(module));
  }
}

bool IsProgramConstant(const void* p) noexcept {
  const KeepLastError keep;
  MEMORY_BASIC_INFORMATION memory;
  return VirtualQuery(p, &memory, sizeof memory) != 0 && memory.Protect == PAGE_READONLY &&
         memory.AllocationBase == GetModuleHandleW(nullptr);
}

bool IsStatic(const void* p) noexcept {
  const KeepLastError keep;
  MEMORY_BASIC_INFORMATION memory;
  return VirtualQuery(p, &memory, sizeof memory) != 0 && memory.Type == MEM_IMAGE;
}

bool StaysLoaded(std::uintptr_t address) noexcept {
  const KeepLastError keep;
  MEMORY_BASIC_INFORMATION memory;
  return VirtualQuery(Pointer(address), &memory, sizeof memory) != 0 &&
         memory.AllocationBase == GetModuleHandleW(nullptr);
}

void VisitGlobals(FunctionRef<void(Module, std::uintptr_t, std::uintptr_t)> /*visit*/) noexcept {}

}  // namespace STRATA_DETAIL_NAMESPACE::detail::os
