#include <share.h>
#include <windows.h>

#include <cerrno>
#include <iterator>

#include "pages/os_debug.hpp"
#include "strata/core/typed.hpp"

STRATA_DETAIL_BEGIN
namespace detail::os {

std::size_t Unwind(std::span<std::uintptr_t> frames) noexcept {
  return RtlCaptureStackBackTrace(0, static_cast<DWORD>(frames.size()),
                                  reinterpret_cast<void**>(frames.data()), nullptr);
}

void FindModule(std::uintptr_t address, FunctionRef<void(Module, std::uintptr_t)> found) noexcept {
  const Undo keep_error([saved = GetLastError()] { SetLastError(saved); });
  HMODULE module = nullptr;
  wchar_t wide[MAX_PATH + 1] = {};
  char path[3 * std::size(wide)];
  if (GetModuleHandleExW(
          GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT,
          Pointer<wchar_t>(address), &module) != 0 &&
      GetModuleFileNameW(module, wide, MAX_PATH) != 0 &&
      WideCharToMultiByte(CP_UTF8, 0, wide, -1, path, sizeof path, nullptr, nullptr) != 0) {
    found({path, {}}, address - Address(module));
  }
}

bool IsProgramConstant(const void* p) noexcept {
  const Undo keep_error([saved = GetLastError()] { SetLastError(saved); });
  MEMORY_BASIC_INFORMATION memory;
  return VirtualQuery(p, &memory, sizeof memory) != 0 && memory.Protect == PAGE_READONLY &&
         memory.AllocationBase == GetModuleHandleW(nullptr);
}

// Frames stay a module and an offset here, which a debugger can look up.
int HoldModuleFile(Module /*module*/) noexcept { return -1; }

void Symbolize(Module /*module*/, int /*held_file*/, std::span<const std::uintptr_t> /*addresses*/,
               FunctionRef<void(const SourceLine&)> /*found*/) noexcept {}

std::FILE* CreateLog(const char* path) noexcept {
  wchar_t wide[4096];
  if (MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, path, -1, wide, static_cast<int>(std::size(wide))) !=
      0)
    return _wfsopen(wide, L"wbN", _SH_DENYNO);
  errno = EINVAL;
  return nullptr;
}

}  // namespace detail::os
STRATA_DETAIL_END
