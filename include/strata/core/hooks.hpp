// The points at which the debug variant steps in. `debug/` implements them. Every call stands behind
// `if constexpr (kDebug)`, so the fast variant neither calls nor defines them.
#pragma once

#include <cstddef>

#include "strata/core/function_ref.hpp"
#include "strata/core/leak_report.hpp"
#include "strata/core/site.hpp"
#include "strata/core/sizes.hpp"

STRATA_DETAIL_BEGIN
struct Stats;

namespace detail {

class AllocatorBase;

inline constexpr std::size_t kRedZone = kDebug ? 16 : 0;

/// How far a user's block starts into the engine's.
[[nodiscard]] constexpr std::size_t FrontZone(std::size_t align) noexcept {
  return kDebug ? Max(kRedZone, align) : 0;
}

/// What the engine is asked for when a user asks for `size`.
[[nodiscard]] constexpr std::size_t GrossSize(std::size_t size, std::size_t align) noexcept {
  return Max(Sum(size, FrontZone(align) + kRedZone), 1);
}

/// ASan cannot tell apart neighbours that share eight bytes.
[[nodiscard]] constexpr std::size_t GrossAlign(std::size_t align) noexcept {
  return kDebug ? Max(align, 8) : align;
}

/// Room for the debug variant's state inside each allocator.
struct HookState {
  alignas(8) std::byte bytes[kDebug ? 520 : 1];
};

/// Why all of an allocator's blocks go at once. What a `Restore` ends is no leak.
enum class Ending { kReset, kLevel, kDestroyed, kRestored };

namespace hooks {

void Open(AllocatorBase& allocator) noexcept;
void Close(AllocatorBase& allocator) noexcept;

// These replace the calls to the engine. They report misuse, so the caller holds no lock.
[[nodiscard]] void* Alloc(AllocatorBase& allocator, std::size_t size, std::size_t align,
                          const Origin& origin);
void Free(AllocatorBase& allocator, void* p, Site site);
/// The size that was asked for, or SIZE_MAX after an error.
[[nodiscard]] std::size_t SizeOf(AllocatorBase& allocator, const void* p, Site site);
[[nodiscard]] std::size_t SizeIfLive(AllocatorBase& allocator, const void* p) noexcept;
[[nodiscard]] bool Resize(AllocatorBase& allocator, void* p, std::size_t size, const Origin& origin);
[[nodiscard]] void* Relocate(AllocatorBase& allocator, void* p, std::size_t size, const Origin& origin);
/// After `Realloc` has copied a block: hands on what the user said about it.
void Inherit(AllocatorBase& allocator, const void* from, const void* to) noexcept;
/// Before a destructor runs on `p`, which may point to a base. A null allocator is "whichever owns it".
[[nodiscard]] bool MayDelete(AllocatorBase* allocator, const void* p, bool maybe_base, Site site);
/// Reports what `p` is, given that it is no live block of `allocator`, which may be null.
void ReportBadPointer(AllocatorBase* allocator, const void* p, Site site);

/// As the engine's two of these names, for the user's blocks.
void VisitBlocks(AllocatorBase& allocator, BlockVisitor visit) noexcept;
[[nodiscard]] void* BlockAround(AllocatorBase& allocator, void* p) noexcept;

/// Reports all damage to the blocks, live or in quarantine.
void ReportAnyDamage(AllocatorBase& allocator);
/// Before every block goes: checks them and reports leaks. May run the error handler.
void Inspect(AllocatorBase& allocator, Ending ending);
/// Poisons and forgets every block.
void Forget(AllocatorBase& allocator) noexcept;
/// Bump allocators: how many blocks are live; and `Inspect` and `Forget` for the blocks `from` up to `to`
/// in the order of their birth.
[[nodiscard]] std::size_t BlockCount(AllocatorBase& allocator) noexcept;
void InspectRange(AllocatorBase& allocator, std::size_t from, std::size_t to);
void ForgetRange(AllocatorBase& allocator, std::size_t from, std::size_t to) noexcept;

/// The engine's block around a live one of the user's.
[[nodiscard]] void* GrossBlock(AllocatorBase& allocator, const void* p) noexcept;
/// Around a move by compaction.
void WillMove(AllocatorBase& allocator, const void* from, void* to) noexcept;
void DidMove(AllocatorBase& allocator, const void* from, void* to) noexcept;

/// Really frees the blocks in quarantine. May run the error handler.
void Drain(AllocatorBase& allocator);
/// Frees what is kept only to explain pointers into ended lifetimes.
void DropHistory() noexcept;
void FillStats(AllocatorBase& allocator, Stats& stats) noexcept;
[[nodiscard]] bool Validate(AllocatorBase& allocator) noexcept;

/// Reports that a second thread has come into a one-thread allocator.
void ReportIntruder(AllocatorBase& allocator, Site site);
/// Around an engine's work in memory that is closed to the user, so that Valgrind lets it pass.
void EnterEngine() noexcept;
void LeaveEngine() noexcept;

/// Pages were handed to an allocator, which closes them to the user, or to anyone else, which opens them.
void PagesTaken(void* memory, std::size_t bytes, bool open) noexcept;
void FrameEnded() noexcept;
void WasReset(const AllocatorBase& allocator) noexcept;
/// `caller` is the return address into the user's code.
[[nodiscard]] LeakReport Shutdown(const void* caller);

/// Around `fork`.
void Freeze(AllocatorBase& allocator) noexcept;
void Thaw(AllocatorBase& allocator) noexcept;
void FreezeShared() noexcept;
void ThawShared() noexcept;
void BecameChild() noexcept;

}  // namespace hooks

/// Brackets an engine's work in memory that is closed to the user.
struct [[nodiscard]] EngineWork {
  EngineWork() noexcept {
    if constexpr (kDebug) hooks::EnterEngine();
  }
  EngineWork(const EngineWork&) = delete;
  EngineWork& operator=(const EngineWork&) = delete;
  ~EngineWork() {
    if constexpr (kDebug) hooks::LeaveEngine();
  }
};

}  // namespace detail
STRATA_DETAIL_END
