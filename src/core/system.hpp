// What the core needs from the system. `os/` and `pages/` implement it.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <new>
#include <utility>

#include "strata/core/thread.hpp"

STRATA_DETAIL_BEGIN
namespace detail {

/// Memory for the library's own records: aligned to 64, not zeroed, in no budget, and null on exhaustion.
/// Any thread, under any lock but the page source's.
[[nodiscard]] void* AllocBookkeeping(std::size_t bytes) noexcept;
void FreeBookkeeping(void* p, std::size_t bytes) noexcept;

template <class T, class... Args>
requires(alignof(T) <= 64) [[nodiscard]] T* NewBookkeeping(Args&&... args) noexcept {
  void* memory = AllocBookkeeping(sizeof(T));
  return memory != nullptr ? ::new (memory) T(std::forward<Args>(args)...) : nullptr;
}

template <std::destructible T>
void DeleteBookkeeping(T* object) noexcept {
  if (object == nullptr) return;
  object->~T();
  FreeBookkeeping(object, sizeof(T));
}

namespace os {

/// Makes `state` the result of `ThisThread()`, and has `ExitThread` called on it when the thread exits.
/// `&g_no_thread` undoes both. False if the OS has no room to remember it.
[[nodiscard]] bool SetThisThread(ThreadState* state) noexcept;

/// Distinct among live threads, and never 0. Needs no `ThreadState`.
[[nodiscard]] std::uintptr_t ThreadId() noexcept;

void YieldThread() noexcept;
void SleepBriefly() noexcept;

/// The default `MessageHandler`.
void WriteMessage(const char* lines) noexcept;
/// Has `WriteMessage` offer its lines to `take` first, which returns false if it cannot pass them on.
void DivertMessages(bool (*take)(const char* lines) noexcept) noexcept;

}  // namespace os

/// Hands a thread's caches back to their allocators, and frees its state.
void ExitThread(ThreadState* state) noexcept;

/// Around `fork`, which the OS layer watches once `WatchForks` has been called.
void WatchForks() noexcept;
void BeforeFork() noexcept;
void AfterFork(bool in_child) noexcept;

}  // namespace detail
STRATA_DETAIL_END
