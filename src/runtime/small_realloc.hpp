// The commonest realloc: a small block of this thread's.
#pragma once

#include "../heap/bucket_pages.hpp"
#include "../heap/in_cache.hpp"
#include "strata/runtime/implicit.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

/// Null for any other block.
[[nodiscard]] STRATA_DETAIL_INLINE void* ReallocInBucket(void* p, std::size_t size, std::size_t align) {
  Page* page = nullptr;
  if (kDebug || IsDetoured() || align != kDefaultAlign || !FindNearPage(p, page) ||
      page->kind.Get() != PageKind::kBucket || !bucket::LooksLive(*page, p))
    return nullptr;
  if (StaysInBucket(*page, size)) return p;
  ThreadCache* cache = page->cache.Get();
  if (cache == nullptr) return nullptr;
  const std::size_t bytes = Min(page->BlockSize(), size);
  void* moved = PopLocal(ThisThread(), cache, size, kDefaultAlign);
  if (moved != nullptr) {
    // Both blocks are whole multiples of 16 bytes, and most are a few: a call to memcpy would cost more.
    for (std::size_t at = 0; at < bytes; at += 16)
      std::memcpy(Pointer(Address(moved) + at), Pointer(Address(p) + at), 16);
  } else {
    // With no page to be had, even a small block may come from the variable heap, and be no such multiple.
    moved = AllocInCache(cache, size, kDefaultAlign);
    if (moved == nullptr) return nullptr;
    std::memcpy(moved, p, bytes);
  }
  if (!PushLocal(page, p)) FreeMiss(p);
  return moved;
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail
