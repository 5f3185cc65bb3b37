// Telling ASan and Valgrind which bytes the user may touch.
// The library reaches closed memory only through `Overlay` and `STRATA_DETAIL_UNCHECKED` functions, and gives
// memset and memcpy only open memory.
#pragma once

#include "strata/base/atomics.hpp"
#include "strata/base/scope_guard.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

/// LeakSanitizer does not look for pointers in mapped memory unless it is shown. It would call a malloc block
/// leaked whose only pointer is in Strata's.
void ShowToLeakSanitizer(bool shown, const void* p, std::size_t bytes) noexcept;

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

/// Above zero under ASan or Valgrind, zero without them, and negative until the first call has found out.
extern Relaxed<int> g_checker;
void TellCheckers(bool open, std::uintptr_t address, std::size_t bytes) noexcept;
void TellValgrind(ValgrindRequest request, std::uintptr_t address, std::size_t bytes,
                  std::size_t old_bytes = 0) noexcept;

STRATA_DETAIL_INLINE void MaybeTellValgrind(ValgrindRequest request, std::uintptr_t address = 0,
                                            std::size_t bytes = 0) noexcept {
  if constexpr (kDebug) {
    if (g_checker.Get() != 0) TellValgrind(request, address, bytes);
  }
}

// Valgrind describes a fault by the block that it is in or near, and by the stacks that made and freed that.
inline void AnnounceBlock(std::uintptr_t address, std::size_t bytes, bool initialised) noexcept {
  MaybeTellValgrind(initialised ? ValgrindRequest::kMovedBlock : ValgrindRequest::kNewBlock, address, bytes);
}
inline void AnnounceResize(std::uintptr_t address, std::size_t old_bytes, std::size_t bytes) noexcept {
  if (g_checker.Get() != 0) TellValgrind(ValgrindRequest::kResize, address, bytes, old_bytes);
}
inline void AnnounceEnd(std::uintptr_t address) noexcept {
  MaybeTellValgrind(ValgrindRequest::kEndBlock, address);
}

/// Whether Valgrind or a sanitizer is watching, which cannot follow threads that are stopped from outside.
[[nodiscard]] bool IsUnderChecker() noexcept;

[[nodiscard]] bool IsUnderAsan() noexcept;

/// Has ASan's reports of closed memory end by calling `explain`. Only the first call does anything.
void ExplainSanitizerReports(void (*explain)(const void* address)) noexcept;

// These do nothing in the fast variant. To Valgrind, opened bytes are initialised.
STRATA_DETAIL_INLINE void CloseMemory(std::uintptr_t address, std::size_t bytes) noexcept {
  if constexpr (kDebug) {
    if (g_checker.Get() != 0) TellCheckers(false, address, bytes);
  }
}
STRATA_DETAIL_INLINE void OpenMemory(std::uintptr_t address, std::size_t bytes) noexcept {
  if constexpr (kDebug) {
    if (g_checker.Get() != 0) TellCheckers(true, address, bytes);
  }
}

/// Brackets an engine's work in closed memory, so that Valgrind lets it pass.
struct [[nodiscard]] EngineWork : Immovable {
  EngineWork() noexcept { MaybeTellValgrind(ValgrindRequest::kMute); }
  ~EngineWork() { MaybeTellValgrind(ValgrindRequest::kUnmute); }
};

}  // namespace STRATA_DETAIL_NAMESPACE::detail
