// What the built-in platforms offer beyond `strata/platform.hpp`. `absent.cpp` stands in for what one lacks.
// None of these changes `errno`.
#pragma once

#include "strata/base/compiler.hpp"
#include "strata/platform.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail::os {

/// Whether memory is one array that grows at its end, as in WebAssembly. Nothing can be reserved or given
/// back there, so `Extend` takes the place of the calls on ranges.
#if defined(__EMSCRIPTEN__) && !defined(STRATA_CUSTOM_PLATFORM)
inline constexpr bool kLinearMemory = true;
#else
inline constexpr bool kLinearMemory = false;
#endif
/// Takes `bytes` from the end of a linear memory, after padding to `align`. Returns where they start, which
/// is aligned unless another thread's malloc came in between, or 0. It may be called under the page lock.
[[nodiscard]] std::uintptr_t Extend(std::size_t bytes, std::size_t align) noexcept;

/// The block of the program's `STRATA_STATIC_MEMORY`, if any.
[[nodiscard]] std::span<std::byte> LinkedMemory() noexcept;

/// Whether the OS may have transparent huge pages of this size. Makes no system call.
[[nodiscard]] bool HasHugePages(std::size_t bytes) noexcept;
/// Asks for huge pages in a range, or forbids them whatever the system's own setting. False if refused.
bool AdviseHugePages(std::uintptr_t address, std::size_t bytes, bool huge) noexcept;

struct PageSample {
  static constexpr std::size_t kPages = 8;  ///< OS pages in a sample.
  std::size_t resident = 0;
  std::size_t written = 0;  ///< Resident, and not all zeros.
};
/// Looks at OS pages that are spread over one huge page's length, and at the same ones each time. The range
/// may be in use, protected or unmapped. Only for where `HasHugePages`.
[[nodiscard]] PageSample SamplePages(std::uintptr_t address, std::size_t bytes) noexcept;

/// An aligned address from which `bytes` are free and likely to stay so without a reservation, or 0. Only if
/// there is one are the next two called.
[[nodiscard]] std::uintptr_t FindOpenSpace(std::size_t bytes, std::size_t align) noexcept;
enum class MapResult { kDone, kTaken, kNoMemory };
/// Maps usable small pages at exactly that address, and never over another mapping.
[[nodiscard]] MapResult MapAt(std::uintptr_t address, std::size_t bytes) noexcept;
[[nodiscard]] bool Unmap(std::uintptr_t address, std::size_t bytes) noexcept;

/// Whether `Move` may succeed. Makes no system call.
[[nodiscard]] bool CanMove() noexcept;
/// Moves the physical memory of one committed range to another, and leaves the first as if discarded. On
/// failure the first keeps its contents.
[[nodiscard]] bool Move(std::uintptr_t from, std::uintptr_t to, std::size_t bytes) noexcept;

/// Distinct among live threads, and never 0.
[[nodiscard]] std::uintptr_t ThreadId() noexcept;
void YieldThread() noexcept;
/// What this thread last gave to `WatchThreadExit`. Only a platform without `thread_local` defines it.
[[nodiscard]] platform::ThreadExit* WatchedThread() noexcept;

/// For `Machine::fence_all_threads`.
[[nodiscard]] bool FenceAllThreads() noexcept;

struct ForkHandlers {
  void (*before)() noexcept;
  void (*after)(bool in_child) noexcept;
};
/// Has the handlers, which are static, run around every `fork`. Only the first call does anything.
void WatchForks(const ForkHandlers& handlers) noexcept;

/// Whether this copy of the library stays mapped until the process ends. False in a plugin's static copy.
[[nodiscard]] bool IsLastToUnload() noexcept;
/// During exit or an unload, runs those of this module's static destructors that are still to come.
void FinishStaticDestructors() noexcept;
/// During exit, has `function` run after the destructors of every module. False where that cannot be done.
[[nodiscard]] bool RunAfterAllModules(void (*function)()) noexcept;
/// During exit, ends the process with `status`. Emscripten leaves by throwing, so no caller may be
/// `noexcept`.
[[noreturn]] void ChangeExitStatus(int status);

}  // namespace STRATA_DETAIL_NAMESPACE::detail::os
