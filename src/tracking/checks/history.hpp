// Blocks that went recently and are in no quarantine, kept to explain a pointer to one of them.
#pragma once

#include <optional>

#include "../ledger/record.hpp"
#include "strata/core/allocator_base.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

enum class Fate : std::uint8_t { kLevelEnded, kFrameEnded, kRewound, kReset, kFreed, kRestored };

struct EndedBlock {
  std::uintptr_t address;
  std::size_t size;
  const SiteEntry* site;
  const SiteEntry* freed_at;  ///< Or null.
  const char* allocator;      ///< Its name, interned.
  std::uint32_t serial;       ///< Counts writers, and wraps.
  std::uint32_t ending;       ///< See `NewestEnding`.
  Fate fate;
};

/// Adds to the history while it lives. It comes after a ledger in the order of locks.
class HistoryWriter : Immovable {
 public:
  HistoryWriter(const AllocatorBase& allocator, Fate fate) noexcept;
  ~HistoryWriter();
  /// The oldest blocks make way if there is no room.
  void Add(const Record& record, const SiteEntry* freed_at = nullptr) noexcept;

 private:
  const char* name_;
  Fate fate_;
  Lifetime held_as_;  ///< `kOther` unless its pages are about to be held.
  std::uint32_t ending_;
};

/// The block that went last of those that contain `p`. O(n).
[[nodiscard]] std::optional<EndedBlock> FindEndedBlock(std::uintptr_t p) noexcept;

/// The same for the holder of `g_history_lock`.
[[nodiscard]] std::optional<EndedBlock> FindEndedBlockLocked(std::uintptr_t p) noexcept;

/// Frees the history, but for the blocks whose pages are still inaccessible.
void DropHistory() noexcept;

extern Mutex g_history_lock;

}  // namespace STRATA_DETAIL_NAMESPACE::detail
