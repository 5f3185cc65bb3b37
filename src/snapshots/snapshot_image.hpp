// What a snapshot holds: the bytes of a set of addresses.
#pragma once

#include "../pages/region.hpp"
#include "ledger_rollback.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

class SnapshotStore;

/// Bytes from one page of addresses. A large piece's copy is a page of the store, which images share. A small
/// one's lies in its image, so that a few tracked globals do not take a page each.
struct Piece {
  /// A piece that starts a page is shared between snapshots from this size on.
  static constexpr std::size_t kLeastSharedStart = kKiB;

  [[nodiscard]] bool IsLarge() const noexcept {
    return bytes > kPageSize / 2 || (bytes >= kLeastSharedStart && address % kPageSize == 0);
  }

  std::uintptr_t address;
  std::uint32_t copy;  ///< The id of that page, or the place in the image, in words.
  std::uint16_t bytes;
  bool records;  ///< As in `Extent`.
};

/// Its store writes it, under the store's lock. Whoever has the snapshot may read it without.
class SnapshotImage : Immovable {
 public:
  static constexpr std::size_t kWord = 8;

  explicit SnapshotImage(SnapshotStore& its_store) noexcept : store(its_store) {}

  [[nodiscard]] std::byte* CopyOf(const Piece& piece) const noexcept {
    return Pointer<std::byte>(piece.IsLarge() ? MemoryOf(PageWithId(piece.copy))
                                              : Address(pieces.data()) + piece.copy * kWord);
  }

  /// The saved bytes from `address` to the end of their piece, if any. O(log pieces).
  [[nodiscard]] std::span<const std::byte> At(std::uintptr_t address) const noexcept {
    const auto piece = std::partition_point(pieces.begin(), pieces.end(), [address](const Piece& each) {
      return each.address + each.bytes <= address;
    });
    if (piece == pieces.end() || piece->address > address) return {};
    return std::span(CopyOf(*piece), piece->bytes).subspan(address - piece->address);
  }

  /// Puts every byte back where it came from.
  void WriteBack() const noexcept {
    for (const Piece& piece : pieces) CopyBytes(Pointer(piece.address), CopyOf(piece), piece.bytes);
  }

  SnapshotStore& store;
  Page* run = nullptr;      ///< Holds `pieces`, and then the copies of the small ones.
  std::span<Piece> pieces;  ///< By address.
  std::size_t samples = 0;  ///< How many the profile had taken in the heap.
  Links<SnapshotImage> links;
};

}  // namespace STRATA_DETAIL_NAMESPACE::detail
