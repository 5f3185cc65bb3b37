// A variable-size block with boundary tags.
#pragma once

#include "strata/core/free_words.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

/// A `Block*` is the address that the user gets, a multiple of 16. The 8 bytes before it are its header: the
/// distance to the next block, flags, and its heap's seal, which tells a header from the program's bytes.
/// A free block also keeps its size in its last word, and its index's
/// links at its start. A span of blocks ends in a used block of size 0. No two free blocks are neighbours.
/// The header is atomic since a block's holder reads it while the heap's thread updates `kAfterFree`.
class Block {
 public:
  static constexpr std::size_t kGrain = 16;
  static constexpr std::size_t kHeader = 8;
  static constexpr std::size_t kFree = 1;
  static constexpr std::size_t kAfterFree = 2;  ///< The block before it is free.
  static constexpr std::size_t kFirst = 4;      ///< First in its span.

  /// In 64 bits the seal is the top of the size's word, and in 32 it is the word before that.
  static constexpr bool kSealInSize = sizeof(std::size_t) == kHeader;
  static constexpr std::size_t kSealMask =
      kSealInSize ? static_cast<std::size_t>(UINT64_MAX << 40) : SIZE_MAX;

  Block() = delete;

  [[nodiscard]] static Block* At(std::uintptr_t address) noexcept { return Pointer<Block>(address); }
  /// The block at `p`, or null if that is no live one of the heap with this seal.
  [[nodiscard]] STRATA_DETAIL_INLINE static Block* Live(const void* p, std::size_t seal) noexcept {
    Block* block = At(Address(p));
    return block->IsSealed(seal) && !block->Has(kFree) && block->Size() != 0 ? block : nullptr;
  }
  [[nodiscard]] bool IsSealed(std::size_t seal) const noexcept {
    return Address(this) % kGrain == 0 && (SealWord().Get() & kSealMask) == seal;
  }

  [[nodiscard]] std::size_t Size() const noexcept {
    return Header().Get() & ~(kGrain - 1) & (kSealInSize ? ~kSealMask : SIZE_MAX);
  }
  [[nodiscard]] std::size_t Usable() const noexcept { return Size() - kHeader; }
  [[nodiscard]] std::size_t Flags() const noexcept { return Header().Get() & (kGrain - 1); }
  [[nodiscard]] bool Has(std::size_t flag) const noexcept { return (Header().Get() & flag) != 0; }
  [[nodiscard]] bool IsEnd() const noexcept { return Size() == 0; }

  [[nodiscard]] Block* Plus(std::size_t bytes) const noexcept { return At(Address(this) + bytes); }
  [[nodiscard]] Block* Next() const noexcept { return Plus(Size()); }
  /// The free block before this one, or null. One whose last word was written to is no longer a neighbour.
  [[nodiscard]] STRATA_DETAIL_INLINE Block* FreeBefore() noexcept {
    if (!Has(kAfterFree)) return nullptr;
    const std::uint64_t size = SizeBefore().Open();
    if (Sealed::IsSound(size)) [[likely]] {
      return At(Address(this) - static_cast<std::size_t>(size));
    }
    NoteDamage(Address(&SizeBefore()));
    ClearFlag(kAfterFree);
    return nullptr;
  }

  void Write(std::size_t size, std::size_t flags, std::size_t seal) noexcept {
    if constexpr (!kSealInSize) SealWord().Set(seal);
    Header().Set(size | flags | (kSealInSize ? seal : 0));
  }
  void SetFlag(std::size_t flag) noexcept { Header().Set(Header().Get() | flag); }
  void ClearFlag(std::size_t flag) noexcept { Header().Set(Header().Get() & ~flag); }
  /// The last word of the block before this one.
  [[nodiscard]] Sealed& SizeBefore() const noexcept { return *Pointer<Sealed>(Address(this) - 2 * kHeader); }

 private:
  [[nodiscard]] Overlay<std::size_t>& Header() const noexcept {
    return *Pointer<Overlay<std::size_t>>(Address(this) - sizeof(std::size_t));
  }
  [[nodiscard]] Overlay<std::size_t>& SealWord() const noexcept {
    return *Pointer<Overlay<std::size_t>>(Address(this) - kHeader);
  }
};

}  // namespace STRATA_DETAIL_NAMESPACE::detail
