// What handles point to: the slots of an arena, and the table of arenas.
#pragma once

#include <optional>
#include "strata/core/allocator_base.hpp"
#include "strata/pages/page.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

class ArenaEngine;

/// An arena's number, a slot's index and that slot's generation. Generations start at 1, so 0 is empty.
struct HandleId {
  static constexpr std::uint32_t kArenas = 1U << 12;
  static constexpr std::uint32_t kSlots = 1U << 26;
  static constexpr std::uint32_t kGenerations = 1U << 26;

  [[nodiscard]] static constexpr HandleId Of(std::uint64_t arena, std::uint64_t slot,
                                             std::uint64_t generation) noexcept {
    return {(arena * kSlots + slot) * kGenerations + generation};
  }
  [[nodiscard]] constexpr std::uint32_t Arena() const noexcept {
    return static_cast<std::uint32_t>(bits / kGenerations / kSlots);
  }
  [[nodiscard]] constexpr std::uint32_t Slot() const noexcept {
    return static_cast<std::uint32_t>(bits / kGenerations % kSlots);
  }
  [[nodiscard]] constexpr std::uint32_t Generation() const noexcept {
    return static_cast<std::uint32_t>(bits % kGenerations);
  }
  [[nodiscard]] friend constexpr bool operator==(HandleId, HandleId) noexcept = default;

  std::uint64_t bits = 0;
};

struct Slot {
  /// In `pins`: compaction had to leave a hole below the object, and wants to hear when it may move.
  static constexpr std::uint32_t kBlocking = 1U << 31;

  void* object;  ///< Null while the slot is free, and for a block that has no handle.
  std::size_t size;
  std::uint32_t generation;  ///< Goes up when the object dies. A slot that runs out is never used again.
  std::uint32_t pins;        ///< In a free slot, the index of the next.
};

/// A number passes from arena to arena, and each starts its generations above all that came before, so an
/// old handle is told from a new one without touching the new arena. `floor` is stored before `arena`.
struct ArenaEntry {
  std::atomic<ArenaEngine*> arena{nullptr};
  Relaxed<std::uint32_t> floor;
};
extern STRATA_DETAIL_DATA ArenaEntry g_arenas[HandleId::kArenas];

/// The arena that a handle may be live in, or null. Any thread.
[[nodiscard]] STRATA_DETAIL_INLINE ArenaEngine* ArenaOf(HandleId id) noexcept {
  const ArenaEntry& entry = g_arenas[id.Arena()];
  ArenaEngine* arena = entry.arena.load(std::memory_order_acquire);
  return id.Generation() > entry.floor.Get() ? arena : nullptr;
}

/// Slots never move. They fill pages of their own, or grow down from the end of the buffer.
class SlotTable : Immovable {
 public:
  static constexpr std::uint32_t kNone = UINT32_MAX;
  /// A buffer gives slots in steps that keep its blocks aligned.
  static constexpr std::uint32_t kBufferStep = 2;
  static_assert(kBufferStep * sizeof(Slot) % 16 == 0);

  [[nodiscard]] STRATA_DETAIL_INLINE Slot& operator[](std::uint32_t index) const noexcept {
    return buffer_end_ != nullptr ? *(buffer_end_ - 1 - index) : pages_[index / kPerPage][index % kPerPage];
  }

  /// The slot of a live handle of this arena, or null.
  [[nodiscard]] STRATA_DETAIL_INLINE Slot* Find(HandleId id) const noexcept {
    if (id.Slot() >= size_) return nullptr;
    Slot& slot = (*this)[id.Slot()];
    return slot.generation == id.Generation() && slot.object != nullptr ? &slot : nullptr;
  }

  [[nodiscard]] HandleId IdOf(std::uint32_t index) const noexcept {
    return HandleId::Of(number_, index, (*this)[index].generation);
  }

  /// Takes a number for `arena` unless it has one. False if all are in use.
  [[nodiscard]] bool Register(ArenaEngine& arena) noexcept;
  [[nodiscard]] bool IsRegistered() const noexcept { return number_ != kNone; }
  [[nodiscard]] bool IsFull() const noexcept { return free_ == kNone && size_ == capacity_; }
  [[nodiscard]] std::optional<Refusal> AddPage(Account& account) noexcept;
  /// `kBufferStep` more slots have room just below `end`.
  void AddFromBuffer(std::uintptr_t end) noexcept;

  /// A slot with no object, pinned once. The table is not full.
  [[nodiscard]] std::uint32_t Take() noexcept;
  /// Makes the slot's handles stale.
  void Expire(Slot& slot) noexcept;
  void Give(std::uint32_t index) noexcept;
  /// Makes every handle stale and gives up the number. The caller releases the pages.
  void Clear() noexcept;

  [[nodiscard]] std::uint32_t Size() const noexcept { return size_; }
  /// Whether all but `taken` slots are free or worn out.
  [[nodiscard]] STRATA_DETAIL_COLD bool Validate(std::size_t taken) const noexcept;

 private:
  static constexpr std::uint32_t kPerPage = kPageSize / sizeof(Slot);

  Slot* buffer_end_ = nullptr;
  Slot** pages_ = nullptr;
  std::uint32_t size_ = 0;
  std::uint32_t capacity_ = 0;
  std::uint32_t free_ = kNone;
  std::uint32_t worn_out_ = 0;
  std::uint32_t number_ = kNone;
  std::uint32_t first_generation_ = 0;
  std::uint32_t last_generation_ = 0;
  std::uint32_t directory_size_ = 0;
};

}  // namespace STRATA_DETAIL_NAMESPACE::detail
