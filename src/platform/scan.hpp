// Looking through the process's memory for pointers.
#pragma once

#include <atomic>
#include <span>

#include "strata/base/function_ref.hpp"
#include "strata/base/sizes.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail::os {

/// No OS protects memory in smaller pieces.
inline constexpr std::size_t kLeastPage = 4 * kKiB;

/// Gets some words, and the address that they were copied from.
using WordsVisitor = FunctionRef<void(std::uintptr_t, std::span<const std::uintptr_t>)>;

/// Visits the aligned words from `begin` up to `end`. It never faults: it leaves out pages that cannot be
/// read, and may leave out those that were never written. It takes no lock and no memory.
void ReadWords(std::uintptr_t begin, std::uintptr_t end, WordsVisitor visit) noexcept;
[[nodiscard]] bool CanRead(std::uintptr_t address) noexcept;

struct Mapping {
  std::uintptr_t begin = 0;
  std::uintptr_t end = 0;
  bool is_first_stack = false;  ///< The stack of the first thread.
  bool is_guarded = false;      ///< It lies just above a guard page, as another thread's stack does.
};

#if defined(__linux__) && !defined(STRATA_CUSTOM_PLATFORM)
inline constexpr bool kListsMappings = true;
#else
inline constexpr bool kListsMappings = false;
#endif

/// Visits the private, writable memory of the process, lowest first. False where the OS does not list it,
/// which is everywhere but on Linux. It takes no lock and no memory.
[[nodiscard]] bool VisitMappings(FunctionRef<void(const Mapping&)> visit) noexcept;

/// Either is 0 where it is not known.
struct ThreadPlace {
  std::uintptr_t stack_pointer = 0;
  std::uintptr_t own_data = 0;  ///< The C library keeps a thread's data at the top of its stack.
};
/// Gets a thread's place, or none for more of the same thread, and its registers.
using ThreadVisitor = FunctionRef<void(ThreadPlace, std::span<const std::uintptr_t>)>;

/// Whether every other thread has ended. False where that cannot be told.
[[nodiscard]] bool IsLastThread() noexcept;

/// Whom the program has let trace it, as far as that is known. Stopping threads restores it.
extern std::atomic<unsigned long> g_programs_tracer;

/// Stops every other thread, visits each, and runs `work` before they go on. The two must not wait for a
/// lock. False if not all could be stopped, as under a debugger: then `work` has not finished.
[[nodiscard]] bool WithOtherThreadsStopped(ThreadVisitor visit, FunctionRef<void()> work) noexcept;

}  // namespace STRATA_DETAIL_NAMESPACE::detail::os
