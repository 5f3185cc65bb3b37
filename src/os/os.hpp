// Virtual memory and the other OS services, as `os_pages.cpp`, `os_posix.cpp` and `os_windows.cpp` provide
// them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <span>

#include "core/system.hpp"

// Has `function` run after its module's static destructors, and after those of a higher `priority`, from 101
// to 103. It stands outside any unnamed namespace. On Windows that takes an exit handler that is registered
// first, and so runs last: MinGW runs `destructor` functions too early, and MSVC's DLL runtime never runs a
// program's terminator sections. Mach-O has no order across files: see `FinishStaticDestructors`.
#if defined(_MSC_VER)
#if defined(_M_IX86)
#define STRATA_DETAIL_KEEP "/include:_strata_at_unload_"
#else
#define STRATA_DETAIL_KEEP "/include:strata_at_unload_"
#endif
// The sections are run in the order of their names; the compiler's and the libraries' start at ".CRT$XCC".
#pragma section(".CRT$XCB101", read)
#pragma section(".CRT$XCB102", read)
#pragma section(".CRT$XCB103", read)
#define STRATA_DETAIL_SECTION_101 ".CRT$XCB101"
#define STRATA_DETAIL_SECTION_102 ".CRT$XCB102"
#define STRATA_DETAIL_SECTION_103 ".CRT$XCB103"
// clang-format off
#define STRATA_DETAIL_AT_UNLOAD(priority, function)                 \
  static void Arm##function() { std::atexit(function); }            \
  __pragma(comment(linker, STRATA_DETAIL_KEEP #priority))           \
  extern "C" __declspec(allocate(STRATA_DETAIL_SECTION_##priority)) \
  void (*const strata_at_unload_##priority)() = Arm##function;
// clang-format on
#elif defined(__MINGW32__)
#define STRATA_DETAIL_AT_UNLOAD(priority, function) \
  __attribute__((constructor(priority))) static void Arm##function() { std::atexit(function); }
#elif defined(__APPLE__)
#define STRATA_DETAIL_AT_UNLOAD(priority, function) \
  __attribute__((destructor)) static void Run##function() { function(); }
#else
#define STRATA_DETAIL_AT_UNLOAD(priority, function) \
  __attribute__((destructor(priority))) static void Run##function() { function(); }
#endif

STRATA_DETAIL_BEGIN
namespace detail::os {

/// Whether memory must be committed again after `Discard`. Where it need not, address space is committed
/// once, in large steps, and costs nothing until it is touched.
#if defined(_WIN32)
inline constexpr bool kDiscardDecommits = true;
#else
inline constexpr bool kDiscardDecommits = false;
#endif

/// Whether memory is one array that grows at its end, as in WebAssembly. Nothing can be reserved or given
/// back there, so `Extend` takes the place of the calls on ranges.
#if defined(__EMSCRIPTEN__)
inline constexpr bool kLinearMemory = true;
#else
inline constexpr bool kLinearMemory = false;
#endif
/// Takes `bytes` from the end of a linear memory, after padding to `align`. Returns where they start, which
/// is aligned unless another thread's malloc came in between, or 0. It may be called under the page lock.
[[nodiscard]] std::uintptr_t Extend(std::size_t bytes, std::size_t align) noexcept;

[[nodiscard]] std::size_t PageSize() noexcept;
/// The most address space that the process may have.
[[nodiscard]] std::uint64_t AddressSpaceLimit() noexcept;

// Ranges are whole OS pages. None of these changes `errno`.
/// Address space that cannot be touched yet, or 0.
[[nodiscard]] std::uintptr_t Reserve(std::size_t bytes) noexcept;
/// Takes the whole of what one `Reserve` gave.
void Release(std::uintptr_t address, std::size_t bytes) noexcept;
/// Makes a range usable. What was not committed before reads as zero; the rest keeps its contents.
[[nodiscard]] bool Commit(std::uintptr_t address, std::size_t bytes) noexcept;
/// Gives the physical memory back. On failure the range stays as it was.
[[nodiscard]] bool Discard(std::uintptr_t address, std::size_t bytes) noexcept;

/// Whether the OS may have transparent huge pages of this size. Makes no system call.
[[nodiscard]] bool HasHugePages(std::size_t bytes) noexcept;
/// Asks for huge pages in a range, or forbids them whatever the system's own setting. False if refused.
bool AdviseHugePages(std::uintptr_t address, std::size_t bytes, bool huge) noexcept;

/// Whether `Move` may succeed. Makes no system call.
[[nodiscard]] bool CanMove() noexcept;
/// Moves the physical memory of one committed range to another, and leaves the first as if discarded. On
/// failure the first keeps its contents.
[[nodiscard]] bool Move(std::uintptr_t from, std::uintptr_t to, std::size_t bytes) noexcept;

/// For assertions: whether this thread holds none of the locks that any request may need.
[[nodiscard]] inline bool MayBeCalled() noexcept {
  return !HoldsLock(LockRank::kPages) && !HoldsLock(LockRank::kBookkeeping) &&
         !HoldsLock(LockRank::kNamedBudgets) && !HoldsLock(LockRank::kThreads);
}

/// Acts as a full memory fence in every thread of the process. False where the OS cannot do that.
[[nodiscard]] bool FenceAllThreads() noexcept;

/// Whether this copy of the library stays mapped until the process ends. False in a plugin's static copy.
[[nodiscard]] bool IsLastToUnload() noexcept;
/// During exit or an unload, runs those of this module's static destructors that are still to come.
void FinishStaticDestructors() noexcept;
/// During exit, has `function` run after the destructors of every module. False where that cannot be done.
[[nodiscard]] bool RunAfterAllModules(void (*function)()) noexcept;
/// During exit, ends the process with `status`. glibc lets a handler call `exit`, and runs the handlers that
/// are left, such as that of a preloaded Strata. Emscripten leaves by throwing, so no caller may be
/// `noexcept`.
[[noreturn]] inline void ChangeExitStatus(int status) {
#if defined(__GLIBC__)
  std::exit(status);
#else
  std::fflush(nullptr);
  std::_Exit(status);
#endif
}

/// A cheap, coarse, monotonic clock.
[[nodiscard]] std::uint64_t Milliseconds() noexcept;

#if defined(_WIN32) && defined(STRATA_SHARED)
/// The block of `STRATA_STATIC_MEMORY` that the program exports, if any.
[[nodiscard]] std::span<std::byte> ProgramMemory() noexcept;
#endif

}  // namespace detail::os
STRATA_DETAIL_END
