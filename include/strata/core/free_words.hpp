// The words that an allocator keeps inside free blocks, in forms that show whether the program has written
// there. They are checks against mistakes, and no defence against an attacker.
#pragma once

#include "strata/base/damage.hpp"
#include "strata/base/overlay.hpp"
#include "strata/base/sizes.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

/// The first word of a block that is free but still whole: a link to another block of its bucket, in
/// disguise. Every block is spoiled as it is handed out. So a block that is in a list twice
/// fails the test the second time, and one that passes the test when it is freed has probably been freed
/// already.
namespace link {

/// Added to any address of the bucket, it ends a list.
inline constexpr std::uintptr_t kEnd = 1;
/// The largest bucket, at whose size all are aligned.
inline constexpr std::size_t kWidest = 16 * kKiB;
/// It fits an instruction's operand, and leaves nothing that looks like a pointer or a small number.
inline constexpr std::uint64_t kDisguise = 0xFFFF'FFFF'A5C3'9E60;

#pragma pack(push, 2)
struct STRATA_DETAIL_MAY_ALIAS Middle {
  std::uint32_t bits;
};
#pragma pack(pop)

[[nodiscard]] STRATA_DETAIL_INLINE Overlay<std::uint64_t>& WordOf(const void* block) noexcept {
  return *Pointer<Overlay<std::uint64_t>>(Address(block));
}
/// The bits in which the next block's address differs from this one's.
[[nodiscard]] STRATA_DETAIL_INLINE std::uint64_t ReadStep(const void* block) noexcept {
  return WordOf(block) ^ kDisguise;
}
[[nodiscard]] STRATA_DETAIL_INLINE std::uint64_t Read(const void* block) noexcept {
  return ReadStep(block) ^ Address(block);
}
STRATA_DETAIL_INLINE void Write(void* block, std::uintptr_t next) noexcept {
  WordOf(block) = std::uint64_t{next ^ Address(block)} ^ kDisguise;
}
STRATA_DETAIL_INLINE void Spoil(void* block) noexcept { WordOf(block) = 0; }

/// Whether a step stays within the `width` bytes that are aligned around its block.
[[nodiscard]] STRATA_DETAIL_INLINE bool IsSoundStep(std::uint64_t step,
                                                    std::size_t width = kWidest) noexcept {
  return (step & ~std::uint64_t{width - 16 + kEnd}) == 0;
}
[[nodiscard]] inline bool IsSound(const void* block, std::uint64_t next,
                                  std::size_t width = kWidest) noexcept {
  return IsSoundStep(next ^ Address(block), width);
}
/// The middle of the word is the same in every link. A live block passes too if the program has put such
/// bytes there, so only a search of the lists is sure.
[[nodiscard]] STRATA_DETAIL_UNCHECKED bool LooksFree(const void* block) noexcept {
  return Pointer<const Middle>(Address(block) + 2)->bits == static_cast<std::uint32_t>(kDisguise >> 16);
}

/// For a freed block that waits outside any bucket's list.
STRATA_DETAIL_INLINE void Mark(void* block) noexcept { WordOf(block) = kEnd ^ kDisguise; }
[[nodiscard]] STRATA_DETAIL_INLINE bool IsMarked(const void* block) noexcept {
  return ReadStep(block) == kEnd;
}
/// Takes the mark off. False, with the damage noted, if it is gone.
[[nodiscard]] STRATA_DETAIL_INLINE bool Unmark(void* block) noexcept {
  if (!IsMarked(block)) [[unlikely]] {
    NoteDamage(Address(block));
    return false;
  }
  Spoil(block);
  return true;
}

}  // namespace link

/// A multiple of 8 below 2^48, such as an address or a size, which is scrambled so that nearly any write to
/// it leaves one that is not.
class STRATA_DETAIL_MAY_ALIAS Sealed {
 public:
  STRATA_DETAIL_INLINE void Set(std::uint64_t value) noexcept { word_ = (value + kOffset) * kFactor; }
  /// Test the result, or several of them joined by `|`, with `IsSound`.
  [[nodiscard]] STRATA_DETAIL_INLINE std::uint64_t Open() const noexcept {
    return word_ * kInverse - kOffset;
  }
  [[nodiscard]] static constexpr bool IsSound(std::uint64_t value) noexcept { return (value & kNever) == 0; }

 private:
  static constexpr std::uint64_t kOffset = 0x35;  ///< So that zeros are not sound.
  static constexpr std::uint64_t kFactor = 0xF1DE'83E1'9937'733D;
  static constexpr std::uint64_t kInverse = 0x9E37'79B9'7F4A'7C15;
  static_assert(kFactor * kInverse == 1);
#if defined(__aarch64__)
  static constexpr std::uint64_t kNever =
      0x00FF'0000'0000'0007;  // The top byte of an address may hold a tag.
#else
  static constexpr std::uint64_t kNever = sizeof(void*) >= 8 ? 0xFFFF'0000'0000'0007 : 0xFFFF'FFFF'0000'0007;
#endif

  alignas(8) Overlay<std::uint64_t> word_;
};

}  // namespace STRATA_DETAIL_NAMESPACE::detail
