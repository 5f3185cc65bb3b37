// Variable-size blocks that can be moved: the engine of `HandleArena`.
#pragma once

#include "strata/allocators/detail/slot_table.hpp"
#include "strata/heap/chunked_heap.hpp"
#include "strata/heap/segregated_index.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

/// How to move objects that `memmove` cannot.
struct Relocator {
  /// Moves `bytes` of objects. Where the ranges overlap, `to` is the lower.
  void (*move)(void* to, void* from, std::size_t bytes) noexcept;
  std::size_t least_distance;  ///< It cannot move them less far than this.
};

/// Holes are reused as in a variable heap. Compaction sweeps one chunk at a time, from its lowest hole up:
/// each object goes to the end of an earlier chunk, the sink, if it fits there, and else slides down into the
/// hole. The hole so gathers at the chunk's end, where its pages are released. Chunks that have gained a hole
/// wait in `dirty_`, with the lowest in their descriptor's `head`, so nothing is searched for.
class ArenaEngine final : public Engine {
 public:
  static constexpr Traits kTraits{.kind = "HandleArena", .handles = true};

  explicit ArenaEngine(AllocatorBase& owner) noexcept;

  /// Gives a handle to the new block that the user knows as `object`. It is pinned once.
  [[nodiscard]] HandleId Bind(void* object, std::size_t size, std::size_t align, const Relocator* relocator);
  /// Pins the object so that it can be destroyed, and returns its slot as it was. Reports a handle that is
  /// stale, pinned or of an arena other than `expected`, and then returns no object.
  [[nodiscard]] static Slot BeginDelete(HandleId id, const ArenaEngine* expected, Site site);
  /// Frees the block of a live handle, whatever its pins.
  static void Release(HandleId id, Site site);
  std::size_t Compact(std::size_t max_bytes);

  /// A copy of a handle's slot after `pins` (1, 0 or -1) was added to it; no object if the handle is stale.
  [[nodiscard]] STRATA_DETAIL_INLINE static Slot Touch(HandleId id, int pins) {
    ArenaEngine* arena = ArenaOf(id);
    if (arena == nullptr) return {};
    return !kDebug && arena->fast_ ? arena->TouchNow(id, pins) : arena->TouchLocked(id, pins);
  }
  [[noreturn]] static void ReportStale(HandleId id);
  void DisableFastPaths() noexcept { fast_ = false; }

  /// The size of a buffer, at any address, that holds `count` such requests.
  [[nodiscard]] static constexpr std::size_t BufferFor(std::size_t size, std::size_t count,
                                                       std::size_t align) noexcept {
    return Sum(Blocks::BufferFor(WithHeader(GrossSize(size, align), align), count, 1),
               Sum(Product(Sum(count, SlotTable::kBufferStep), sizeof(Slot)), Blocks::kMinBlock));
  }

  /// A block from here has no handle, and never moves, until `Bind`.
  Result<void> Alloc(std::size_t size, std::size_t align) noexcept override;
  [[nodiscard]] bool Free(void* p) noexcept override;
  [[nodiscard]] bool HasHandle(const void* p) noexcept override;
  [[nodiscard]] void* BlockAround(void* p) noexcept override;
  void Clear() noexcept override;
  [[nodiscard]] Usage Count() noexcept override;
  [[nodiscard]] STRATA_DETAIL_COLD bool Validate() noexcept override;
  void Trim(Tidy tidy) noexcept override;

 private:
  using Blocks = BlockHeap<SegregatedIndex>;

  /// Starts every block. An over-aligned payload lies further on, after a copy that says how far.
  struct alignas(16) Header {
    const Relocator* relocator;
    std::uint32_t slot;
    std::uint32_t align_shift : 6;
    std::uint32_t grains_back : 26;
  };
  static constexpr std::size_t kLargestAlign = 256 * kMiB;

  [[nodiscard]] static constexpr std::size_t WithHeader(std::size_t size, std::size_t align) noexcept {
    return Sum(size, Max(align, sizeof(Header)));
  }
  [[nodiscard]] static Header HeaderOf(const void* at) noexcept {
    return *static_cast<const Overlay<Header>*>(at);
  }
  static void SetHeader(void* at, Header header) noexcept { *static_cast<Overlay<Header>*>(at) = header; }
  [[nodiscard]] static std::uintptr_t PayloadIn(const Block* block, std::size_t align) noexcept {
    return AlignUp(Address(block) + sizeof(Header), align);
  }
  static void WriteHeader(Block* block, Header header) noexcept;
  [[nodiscard]] Block* BlockOf(const void* payload) const noexcept;
  /// The block of an object as the user knows it.
  [[nodiscard]] Block* BlockOfObject(const void* object) const noexcept;

  [[nodiscard]] STRATA_DETAIL_INLINE Slot TouchNow(HandleId id, int pins) noexcept {
    Slot* slot = slots_.Find(id);
    if (slot == nullptr) return {};
    if (pins != 0) slot->pins += static_cast<std::uint32_t>(pins);
    if (pins < 0 && slot->pins == Slot::kBlocking) [[unlikely]] {
      Unblock(*slot);
    }
    return {slot->object, slot->size, slot->generation, slot->pins};
  }
  [[nodiscard]] Slot TouchLocked(HandleId id, int pins);
  [[nodiscard]] std::optional<Refusal> MakeSlot() noexcept;
  [[nodiscard]] std::size_t MaxAlign() const noexcept override { return kLargestAlign; }

  // Compaction.
  [[nodiscard]] Page* ChunkOf(const Block* block) noexcept;
  [[nodiscard]] Block* SinkHole() const noexcept;
  void NoteHole(Block* hole) noexcept;
  void FreeBlock(Block* block) noexcept;
  void Forget(Page* chunk) noexcept;
  void Unblock(Slot& slot) noexcept;
  [[nodiscard]] std::size_t Sweep(std::size_t max_bytes) noexcept;
  [[nodiscard]] bool StartSweep() noexcept;
  [[nodiscard]] std::size_t SweepOne() noexcept;
  void EndSweep(Block* hole) noexcept;
  void PassOver(Block* hole, Block* block) noexcept;
  void Move(Block* to, Block* from) noexcept;

  SlotTable slots_;
  bool fast_ = true;
  bool sweeping_ = false;  ///< A move constructor that allocates must not start a second sweep.
  AllocatorBase& owner_;
  List<Page> dirty_;
  Page* swept_ = nullptr;
  Block* cursor_ = nullptr;
  Page* sink_ = nullptr;
  Page whole_buffer_;  ///< Stands in for a chunk's descriptor.
  ChunkedHeap<SegregatedIndex> heap_;
};

}  // namespace STRATA_DETAIL_NAMESPACE::detail
