// Allocation by moving a pointer: the core of the stack and frame allocators.
#pragma once

#include "strata/core/allocator_base.hpp"
#include "strata/pages/page.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

/// A buffer, or a chain of chunks: each one's `links.next` is the chunk before it, and its `head` is where
/// the top stood when it was left. A position is the number of bytes used below it. One thread at a time.
class BumpCore : Immovable {
 public:
  BumpCore(Account& account, std::span<std::byte> buffer,
           std::size_t least_growth = tune::kLeastStackGrowth) noexcept;

  [[nodiscard]] STRATA_DETAIL_INLINE void* AllocFast(std::size_t size, std::size_t align) noexcept {
    return window_.Bump(size, align);
  }
  [[nodiscard]] Window& OpenWindow() noexcept { return window_; }
  void DisableFastPaths() noexcept;

  /// For `may_call`, see `TakeChunk`.
  Result<void> Alloc(std::size_t size, std::size_t align, bool may_call = true) noexcept;
  /// Takes what is left of the current chunk, up to `most` bytes, as `window`.
  void Lend(Window& window, std::size_t most) noexcept;
  /// Takes back what is left of `window` if nothing was allocated after it.
  [[nodiscard]] bool TakeBack(Window& window) noexcept;

  /// Any thread; exact while no other is at work.
  [[nodiscard]] std::size_t Position() const noexcept { return window_.top.Get() + bias_.Get(); }
  /// Whether these bytes are the last that were allocated.
  [[nodiscard]] bool EndsWith(std::uintptr_t start, std::size_t size) const noexcept {
    return start >= begin_ && start + size == window_.top.Get();
  }
  /// Whether `p` is in use at or above `position`. O(chunks).
  [[nodiscard]] bool IsAbove(const void* p, std::size_t position) const noexcept;
  /// Offers `search` each range that is in use at or above `position`, until it returns an allocator.
  [[nodiscard]] AllocatorBase* SearchAbove(std::size_t position, RangeSearch search) const noexcept;

  void Rewind(std::size_t position) noexcept;
  [[nodiscard]] bool HasSeveralChunks() const noexcept {
    return chunk_ != nullptr && chunk_->links.next != nullptr;
  }
  /// As `Rewind(0)` for a core without several chunks, but it releases no page.
  void RewindOnlyChunk() noexcept { window_.top.Set(begin_); }
  /// Retires every chunk.
  void Clear() noexcept;
  /// As `Clear`, but if another thread has the page lock, the chunks stay until the next call that takes it.
  void ClearWithoutWaiting() noexcept;
  /// Releases the pages above the top.
  void Trim() noexcept;
  /// Lets the next first chunk be a small one.
  void ForgetLastUse() noexcept { last_use_ = 0; }
  [[nodiscard]] STRATA_DETAIL_COLD bool Validate() const noexcept;

  /// The size of a buffer, at any address, that holds `count` such requests.
  [[nodiscard]] static constexpr std::size_t BufferFor(std::size_t size, std::size_t count,
                                                       std::size_t align) noexcept {
    return Sum(Product(RoundUp(GrossSize(size, align), GrossAlign(align)), count), GrossAlign(align) - 1);
  }

 private:
  template <std::predicate<std::uintptr_t, std::uintptr_t> F>
  bool AnyRangeAbove(std::size_t position, F test) const noexcept;
  void Spend() noexcept;
  Result<Page> Grow(std::size_t size, std::size_t align, bool may_call) noexcept;
  void RetireSpent() noexcept;
  void Enter(Page* chunk, std::uintptr_t top, std::size_t position) noexcept;
  void SetEnd(std::uintptr_t end) noexcept;
  void KeepAboveTop(std::size_t bytes) noexcept;
  [[nodiscard]] std::size_t ChunkPosition() const noexcept { return begin_ + bias_.Get(); }

  Window window_;
  Relaxed<std::size_t> bias_;  ///< A position in the current chunk, less its address.
  std::uintptr_t begin_ = 0;
  std::uintptr_t end_ = 0;
  Page* chunk_ = nullptr;
  Page* spent_ = nullptr;     ///< A chain like that of `chunk_`, which is waiting to be retired.
  std::size_t last_use_ = 0;  ///< The position at the last `Clear`, which sizes the next first chunk.
  Account& account_;
  std::span<std::byte> buffer_;
  std::uint32_t least_growth_;
  bool fast_ = true;
};

}  // namespace STRATA_DETAIL_NAMESPACE::detail
