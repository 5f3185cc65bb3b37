// Memory for the library's own records.
#pragma once

#include <new>

#include "strata/threads/thread_state.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

/// Aligned to 64, not zeroed, in no budget, and null on exhaustion.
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

void FreezeBookkeeping() noexcept;
void ThawBookkeeping() noexcept;

}  // namespace STRATA_DETAIL_NAMESPACE::detail
