// The arena's blocks and handles. Compaction is in `arena_compaction.cpp`.
#include "strata/allocators/detail/arena_engine.hpp"

#include "../heap/block_walks.hpp"
#include "../pages/page_source.hpp"
#include "../platform/sanitizers.hpp"
#include "../tracking/tracking.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

ArenaEngine::ArenaEngine(AllocatorBase& owner) noexcept : owner_(owner), heap_(owner, nullptr) {
  heap_.Restart(owner.buffer);
}

void ArenaEngine::WriteHeader(Block* block, Header header) noexcept {
  header.grains_back = 0;
  SetHeader(block, header);
  const std::uintptr_t copy = PayloadIn(block, std::size_t{1} << header.align_shift) - sizeof(Header);
  header.grains_back = static_cast<std::uint32_t>((copy - Address(block)) / Block::kGrain) & ((1U << 26) - 1);
  SetHeader(Pointer(copy), header);
}

Block* ArenaEngine::BlockOf(const void* payload) const noexcept {
  const std::uintptr_t copy = Address(payload) - sizeof(Header);
  return Block::At(copy - HeaderOf(Pointer(copy)).grains_back * Block::kGrain);
}

Block* ArenaEngine::BlockOfObject(const void* object) const noexcept {
  if constexpr (kDebug) return BlockOf(tracking::GrossBlock(owner_, object));
  return BlockOf(object);
}

std::optional<Refusal> ArenaEngine::MakeSlot() noexcept {
  if (!slots_.Register(*this)) return Refusal::kHandles;
  if (!slots_.IsFull()) return std::nullopt;
  if (!owner_.HasBuffer()) return slots_.AddPage(owner_.account);
  const std::uintptr_t end = heap_.BufferEnd();
  if (!heap_.ShortenBuffer(SlotTable::kBufferStep * sizeof(Slot))) return Refusal::kFull;
  slots_.AddFromBuffer(end);
  if (Address(cursor_) == end) cursor_ = Block::At(heap_.BufferEnd());
  return slots_.IsFull() ? std::optional<Refusal>(Refusal::kHandles) : std::nullopt;
}

Result<void> ArenaEngine::Alloc(std::size_t size, std::size_t align) noexcept {
  if (const std::optional<Refusal> refusal = MakeSlot()) return *refusal;
  size = WithHeader(size, align);
  Block* block = heap_.Blocks().Alloc(size, 1);
  if (block == nullptr) {
    const auto [hole, refusal] = heap_.Grow(Blocks::BlockFor(size));
    if (hole == nullptr) return refusal;
    NoteHole(hole);
    block = heap_.Blocks().Take(hole, Blocks::BlockFor(size));
  }
  WriteHeader(block, {nullptr, slots_.Take(), static_cast<std::uint32_t>(std::countr_zero(align)) & 63U, 0});
  return Pointer(PayloadIn(block, align));
}

HandleId ArenaEngine::Bind(void* object, std::size_t size, std::size_t align, const Relocator* relocator) {
  const AllocatorLock lock(owner_);
  Block* block = BlockOf(Pointer(Address(object) - FrontZone(align)));
  Header header = HeaderOf(block);
  header.relocator = relocator;
  SetHeader(block, header);
  slots_[header.slot].object = object;
  slots_[header.slot].size = size;
  return slots_.IdOf(header.slot);
}

Slot ArenaEngine::TouchLocked(HandleId id, int pins) {
  // Any number of threads may look at once, so only `Locked` needs the lock for that.
  if (pins == 0 && fast_) {
    const EngineWork work;
    return TouchNow(id, 0);
  }
  const AllocatorLock lock(owner_);
  return ArenaOf(id) == this ? TouchNow(id, pins) : Slot{};
}

void ArenaEngine::ReportStale(HandleId id) {
  Fault(ErrorKind::kStaleHandle, "", {})
      .Say(id == HandleId{} ? "-> on an empty handle." : "-> on a stale handle: its object is gone.")
      .Say(" Test the handle first, or use Get(), which gives null.")
      .ReportFatal();
}

Slot ArenaEngine::BeginDelete(HandleId id, const ArenaEngine* expected, Site site) {
  if (id == HandleId{}) return {};
  const Slot slot = Touch(id, 1);
  if (slot.object == nullptr) {
    Fault(ErrorKind::kStaleHandle, expected != nullptr ? expected->owner_.name : "", site)
        .Say("a stale handle was deleted")
        .SaySite()
        .Say(": its object is already gone. Delete each object once, and not after its arena was reset.")
        .Report();
    return {};
  }
  const ArenaEngine* arena = ArenaOf(id);
  const bool foreign = expected != nullptr && expected != arena;
  if (!foreign && (slot.pins & ~Slot::kBlocking) == 1) return slot;
  static_cast<void>(Touch(id, -1));
  Fault(foreign ? ErrorKind::kWrongAllocator : ErrorKind::kPinned, arena->owner_.name, site)
      .Say("an object of \"%s\" was deleted", arena->owner_.name)
      .SaySite()
      .Say(foreign ? " through another arena. Use its own, or strata::Delete."
                   : " while it is pinned. Let its pins go first.")
      .Report();
  return {};
}

void ArenaEngine::Release(HandleId id, Site site) {
  ArenaEngine* arena = ArenaOf(id);
  if (arena == nullptr) return;  // The destructor has reset the arena.
  void* object = nullptr;
  {
    const AllocatorLock lock(arena->owner_, site);
    Slot* slot = arena->slots_.Find(id);
    if (slot == nullptr) return;
    object = slot->object;
    arena->slots_.Expire(*slot);
  }
  arena->owner_.Free(object, site);
}

// `HasHandle` is also true where there is plainly no block, so that `Free` refuses both.
bool ArenaEngine::HasHandle(const void* p) noexcept {
  if (Address(p) % Block::kGrain != 0 || !owner_.Owns(Pointer(Address(p) - 2 * sizeof(Header)))) return true;
  Block* block = BlockOf(p);
  if (!owner_.Owns(block) || heap_.LiveBlock(block) == nullptr) return true;
  const std::uint32_t slot = HeaderOf(block).slot;
  return slot >= slots_.Size() || slots_[slot].object != nullptr;
}

bool ArenaEngine::Free(void* p) noexcept {
  if (HasHandle(p)) return false;
  Block* block = BlockOf(p);
  slots_.Give(HeaderOf(block).slot);
  FreeBlock(block);
  return true;
}

void* ArenaEngine::BlockAround(void* p) noexcept {
  if (owner_.HasBuffer() && heap_.BufferEnd() == 0) return p;
  void* block = owner_.HasBuffer() ? FindInSpan(heap_.BufferBegin(), p) : FindInPages(p);
  if (block == p) return p;
  Block* found = Block::At(Address(block));
  return Pointer(PayloadIn(found, std::size_t{1} << HeaderOf(found).align_shift));
}

void ArenaEngine::Clear() noexcept {
  slots_.Clear();
  CloseMemory(Address(owner_.buffer.data()), owner_.buffer.size());  // Where the slots were.
  RetireAllRuns(owner_.account);
  heap_.Restart(owner_.buffer);
  dirty_ = {};
  swept_ = sink_ = nullptr;
  cursor_ = nullptr;
  whole_buffer_.head = 0;
}

Usage ArenaEngine::Count() noexcept { return heap_.Blocks().Count(); }

bool ArenaEngine::Validate() noexcept {
  if (!heap_.Validate() || !slots_.Validate(Count().blocks)) return false;
  for (std::uint32_t index = 0; index != slots_.Size(); ++index) {
    const Slot& slot = slots_[index];
    if (slot.object == nullptr) continue;
    if (!owner_.Owns(slot.object)) return false;
    Block* block = BlockOfObject(slot.object);
    if (heap_.LiveBlock(block) == nullptr || HeaderOf(block).slot != index ||
        Address(slot.object) + slot.size > Address(block) + block->Usable()) {
      return false;
    }
  }
  // Each place that compaction remembers must be the start of a block.
  const auto starts_block = [this](Page* chunk, const void* place) {
    Block* block =
        Block::At((owner_.HasBuffer() ? heap_.BufferBegin() : MemoryOf(chunk)) + Blocks::kSpanOverhead);
    while (block != place && !block->IsEnd()) block = block->Next();
    return block == place;
  };
  for (Page* chunk = dirty_.Front(); chunk != nullptr; chunk = chunk->links.next) {
    if (!starts_block(chunk, Pointer(chunk->head))) return false;
  }
  return swept_ == nullptr || starts_block(swept_, cursor_);
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail
