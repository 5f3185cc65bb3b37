// A variable-size block with boundary tags.
#pragma once

#include "strata/base/overlay.hpp"
#include "strata/base/sizes.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

/// A `Block*` is the address that the user gets, a multiple of 16. The word before it is its header: the
/// distance to the next block, and flags. A free block also keeps its size in its last word, and its index's
/// links at its start. A span of blocks ends in a used block of size 0. No two free blocks are neighbours.
/// The header is atomic since a block's holder reads it while the heap's thread updates `kAfterFree`.
class Block {
 public:
  static constexpr std::size_t kGrain = 16;
  static constexpr std::size_t kHeader = sizeof(std::size_t);
  static constexpr std::size_t kFree = 1;
  static constexpr std::size_t kAfterFree = 2;  ///< The block before it is free.
  static constexpr std::size_t kFirst = 4;      ///< First in its span.

  Block() = delete;

  [[nodiscard]] static Block* At(std::uintptr_t address) noexcept { return Pointer<Block>(address); }
  /// The block at `p`, or null if that is plainly no live one.
  [[nodiscard]] static Block* Live(const void* p) noexcept {
    Block* block = At(Address(p));
    return Address(p) % kGrain == 0 && !block->Has(kFree) && block->Size() != 0 ? block : nullptr;
  }

  [[nodiscard]] std::size_t Size() const noexcept { return Header().Get() & ~(kGrain - 1); }
  [[nodiscard]] std::size_t Usable() const noexcept { return Size() - kHeader; }
  [[nodiscard]] std::size_t Flags() const noexcept { return Header().Get() & (kGrain - 1); }
  [[nodiscard]] bool Has(std::size_t flag) const noexcept { return (Header().Get() & flag) != 0; }
  [[nodiscard]] bool IsEnd() const noexcept { return Size() == 0; }

  [[nodiscard]] Block* Plus(std::size_t bytes) const noexcept { return At(Address(this) + bytes); }
  [[nodiscard]] Block* Next() const noexcept { return Plus(Size()); }
  /// The free block before this one, or null.
  [[nodiscard]] Block* FreeBefore() const noexcept {
    return Has(kAfterFree) ? At(Address(this) - SizeBefore()) : nullptr;
  }

  void Write(std::size_t size, std::size_t flags) noexcept { Header().Set(size | flags); }
  void SetFlag(std::size_t flag) noexcept { Header().Set(Header().Get() | flag); }
  void ClearFlag(std::size_t flag) noexcept { Header().Set(Header().Get() & ~flag); }
  /// The last word of the block before this one.
  [[nodiscard]] Overlay<std::size_t>& SizeBefore() const noexcept {
    return *Pointer<Overlay<std::size_t>>(Address(this) - 2 * kHeader);
  }

 private:
  [[nodiscard]] Overlay<std::size_t>& Header() const noexcept {
    return *Pointer<Overlay<std::size_t>>(Address(this) - kHeader);
  }
};

}  // namespace STRATA_DETAIL_NAMESPACE::detail
