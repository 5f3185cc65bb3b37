// The thread-safe general heap: a `BucketCore` for each thread, and whole pages for huge blocks.
#pragma once

#include "strata/core/cache_list.hpp"
#include "strata/heap/heap_cache.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

class HeapEngine final : public Engine {
 public:
  static constexpr Traits kTraits{.kind = "Heap", .thread_safe = true, .general = true};

  explicit HeapEngine(AllocatorBase& owner) noexcept;

  [[nodiscard]] STRATA_DETAIL_INLINE void* AllocFast(std::size_t size, std::size_t align) noexcept override {
    ThreadState* thread = ThisThread();
    ThreadCache* cache = caches_.Cached(thread);
    return cache != nullptr ? PopLocal(thread, cache, size, align) : nullptr;
  }

  [[nodiscard]] STRATA_DETAIL_INLINE bool FreeFast(void* p) noexcept override {
    Page* page = nullptr;
    return FindNearPage(p, page) && page->owner.Get() == &owner_ && PushLocal(page, p);
  }

  void FillShortcut(Shortcut& shortcut) noexcept override {
    if (ThreadCache* cache = caches_.Cached(ThisThread())) {
      shortcut.cache = cache;
      shortcut.bucket_limit = kLargestBucket + 1;
    }
  }

  /// This thread's cache, with its gate open. Null if there is no memory.
  [[nodiscard]] ThreadCache* Bind(bool only_frees = false) noexcept;
  [[nodiscard]] ThreadCache* Cached(ThreadState* thread) const noexcept { return caches_.Cached(thread); }

  /// Serves `taker`, which is `Busy`, from what exited and parked threads have left, or gives null.
  [[nodiscard]] void* AllocFromResting(HeapCache& taker, std::size_t size, std::size_t align) noexcept;

  Result<void> Alloc(std::size_t size, std::size_t align) noexcept override;
  [[nodiscard]] bool Free(void* p) noexcept override;
  [[nodiscard]] STRATA_DETAIL_COLD bool IsFreed(const void* p) noexcept override;
  [[nodiscard]] std::size_t SizeOf(const void* p) noexcept override;
  [[nodiscard]] bool Resize(void* p, std::size_t size) noexcept override;
  [[nodiscard]] void* Relocate(void* p, std::size_t size) noexcept override;
  STRATA_DETAIL_COLD void VisitBlocks(BlockVisitor visit) noexcept override;
  [[nodiscard]] void* BlockAround(void* p) noexcept override;
  void Clear() noexcept override;
  [[nodiscard]] Usage Count() noexcept override;
  [[nodiscard]] STRATA_DETAIL_COLD bool Validate() noexcept override;
  void Trim(Tidy tidy) noexcept override;
  void Destroy() noexcept override;
  void Orphaned(ThreadCache& cache) noexcept override;
  void Detach() noexcept override;
  STRATA_DETAIL_COLD void Freeze() noexcept override;
  STRATA_DETAIL_COLD void Thaw() noexcept override;

 private:
  Result<void> AllocHugeBlock(std::size_t size, std::size_t align) noexcept;
  /// The caller holds the lock, and `taker` is its own cache. A thorough search asks every cache and waits
  /// for it.
  [[nodiscard]] void* SearchResting(HeapCache& taker, std::size_t size, std::size_t align,
                                    bool thorough) noexcept;

  AllocatorBase& owner_;
  CacheList caches_;
};

}  // namespace STRATA_DETAIL_NAMESPACE::detail
