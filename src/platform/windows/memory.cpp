// Virtual memory and the clock on Windows.
#include "../os.hpp"
#include "windows.hpp"

namespace strata::platform {

// Pages have 4 KiB on every processor that Windows runs on. It limits what is committed, not what is
// reserved.
Machine Describe() noexcept {
  const auto protect = [](void* memory, std::size_t bytes, bool accessible) noexcept {
    const detail::os::KeepLastError keep;
    DWORD before = 0;
    return VirtualProtect(memory, bytes, accessible ? PAGE_READWRITE : PAGE_NOACCESS, &before) != 0;
  };
  return {.discard_decommits = true, .fence_all_threads = detail::os::FenceAllThreads, .protect = protect};
}

void* Reserve(std::size_t bytes) noexcept {
  const detail::os::KeepLastError keep;
  return VirtualAlloc(nullptr, bytes, MEM_RESERVE, PAGE_NOACCESS);
}

void Release(void* memory, std::size_t /*bytes*/) noexcept {
  const detail::os::KeepLastError keep;
  VirtualFree(memory, 0, MEM_RELEASE);
}

// To both calls, a size of 0 does not mean "nothing".
bool Commit(void* memory, std::size_t bytes) noexcept {
  const detail::os::KeepLastError keep;
  return bytes == 0 || VirtualAlloc(memory, bytes, MEM_COMMIT, PAGE_READWRITE) != nullptr;
}

bool Discard(void* memory, std::size_t bytes) noexcept {
  const detail::os::KeepLastError keep;
  return bytes == 0 || VirtualFree(memory, bytes, MEM_DECOMMIT) != 0;
}

std::uint64_t Milliseconds() noexcept { return GetTickCount64(); }

}  // namespace strata::platform
