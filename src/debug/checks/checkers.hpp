// Telling ASan and Valgrind which bytes the user may touch.
// The library is never instrumented by ASan, so engines work freely in closed memory. But ASan checks every
// call of memset and memcpy, so the library makes those only on open memory.
#pragma once

#include <cstddef>
#include <cstdint>

#include "strata/core/sizes.hpp"
#include "strata/core/sync.hpp"

#if defined(__ELF__)
// Present when the program, and not necessarily this library, is built with ASan.
// NOLINTBEGIN(bugprone-reserved-identifier)
extern "C" __attribute__((weak)) void __asan_poison_memory_region(void const volatile* p, std::size_t size);
extern "C" __attribute__((weak)) void __asan_unpoison_memory_region(void const volatile* p, std::size_t size);
// NOLINTEND(bugprone-reserved-identifier)
#endif

STRATA_DETAIL_BEGIN
namespace detail {

enum class ValgrindRequest {
  kClose,
  kOpen,
  kUndefined,
  kMute,
  kUnmute,
  kNewBlock,
  kMovedBlock,
  kResize,
  kEndBlock
};

/// Above zero under Valgrind, zero without it, and negative until `TellValgrind` has found out.
extern Relaxed<int> g_valgrind;
void TellValgrind(ValgrindRequest request, std::uintptr_t address, std::size_t bytes,
                  std::size_t old_bytes = 0) noexcept;

inline void MaybeTellValgrind(ValgrindRequest request, std::uintptr_t address = 0,
                              std::size_t bytes = 0) noexcept {
  if (g_valgrind.Get() != 0) TellValgrind(request, address, bytes);
}

// Valgrind describes a fault by the block that it is in or near, and by the stacks that made and freed that.
inline void AnnounceBlock(std::uintptr_t address, std::size_t bytes, bool initialised) noexcept {
  MaybeTellValgrind(initialised ? ValgrindRequest::kMovedBlock : ValgrindRequest::kNewBlock, address, bytes);
}
inline void AnnounceResize(std::uintptr_t address, std::size_t old_bytes, std::size_t bytes) noexcept {
  if (g_valgrind.Get() != 0) TellValgrind(ValgrindRequest::kResize, address, bytes, old_bytes);
}
inline void AnnounceEnd(std::uintptr_t address) noexcept {
  MaybeTellValgrind(ValgrindRequest::kEndBlock, address);
}

/// Whether Valgrind or a sanitizer is watching, which cannot follow threads that are stopped from outside.
[[nodiscard]] bool IsUnderChecker() noexcept;

/// Has ASan's reports end with what Strata knows of the address. Only the first call does anything.
void ExplainSanitizerReports() noexcept;

inline void CloseMemory(std::uintptr_t address, std::size_t bytes) noexcept {
#if defined(__ELF__)
  if (__asan_poison_memory_region != nullptr) __asan_poison_memory_region(Pointer(address), bytes);
#endif
  MaybeTellValgrind(ValgrindRequest::kClose, address, bytes);
}

/// To Valgrind, the bytes are then initialised.
inline void OpenMemory(std::uintptr_t address, std::size_t bytes) noexcept {
#if defined(__ELF__)
  if (__asan_unpoison_memory_region != nullptr) __asan_unpoison_memory_region(Pointer(address), bytes);
#endif
  MaybeTellValgrind(ValgrindRequest::kOpen, address, bytes);
}

}  // namespace detail
STRATA_DETAIL_END
