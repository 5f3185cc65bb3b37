#include <cstring>

#include "strata/allocators/detail/arena_engine.hpp"

#include "../core/sampling.hpp"
#include "../tracking/tracking.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {
Page* ArenaEngine::ChunkOf(const Block* block) noexcept {
  return owner_.HasBuffer() ? &whole_buffer_ : FindPage(block)->Run();
}

Block* ArenaEngine::SinkHole() const noexcept {
  return sink_ != nullptr ? Block::At(MemoryOf(sink_) + sink_->Bytes())->FreeBefore() : nullptr;
}

// `hole` may have just swallowed the block at which the cursor or the chunk's lowest hole stood.
void ArenaEngine::NoteHole(Block* hole) noexcept {
  Page* chunk = ChunkOf(hole);
  const std::uintptr_t place = Address(hole);
  if (chunk->head != 0 && place < chunk->head) chunk->head = place;
  if (chunk == swept_ && Address(hole->Next()) > Address(cursor_)) {
    if (Address(hole) < Address(cursor_)) cursor_ = hole;
  } else if (chunk->head == 0) {
    chunk->head = place;
    dirty_.PushBack(chunk);
  }
}

void ArenaEngine::Forget(Page* chunk) noexcept {
  if (chunk->head != 0) dirty_.Remove(chunk);
  chunk->head = 0;
  if (chunk == sink_) sink_ = nullptr;
  if (chunk == swept_) swept_ = nullptr;
}

void ArenaEngine::FreeBlock(Block* block) noexcept {
  Block* hole = heap_.Blocks().Free(block);
  // A small empty chunk waits for compaction, so that one object coming and going takes no pages.
  if (!owner_.HasBuffer() && hole->Has(Block::kFirst) && hole->Next()->IsEnd() &&
      heap_.Blocks().Count().blocks != 0) {
    Forget(ChunkOf(hole));
    heap_.ReleasePagesOf(hole);
  } else {
    NoteHole(hole);
  }
}

void ArenaEngine::Unblock(Slot& slot) noexcept {
  slot.pins = 0;
  if (Block* hole = BlockOfObject(slot.object)->FreeBefore()) NoteHole(hole);
}

// `to` is a used block that is large enough, and may overlap `from` if it is the lower.
void ArenaEngine::Move(Block* to, Block* from) noexcept {
  const Header header = HeaderOf(from);
  const std::size_t align = std::size_t{1} << header.align_shift;
  Slot& slot = slots_[header.slot];
  void* const source = slot.object;
  void* const target = Pointer(PayloadIn(to, align) + FrontZone(align));
  if (target != source) {
    if (const Watcher* watcher = g_watcher.Get();
        watcher != nullptr && FilterOf(watcher->filter, source).Get() != 0)
      watcher->moving(owner_, source, target);
    if constexpr (kDebug) tracking::WillMove(owner_, source, target);
    if (header.relocator == nullptr) {
      std::memmove(target, source, slot.size);
    } else {
      ++slot.pins;
      header.relocator->move(target, source, slot.size);
      --slot.pins;
    }
    slot.object = target;
    if constexpr (kDebug) tracking::DidMove(owner_, source, target);
  }
  WriteHeader(to, header);
}

bool ArenaEngine::StartSweep() noexcept {
  swept_ = dirty_.PopFront();
  if (swept_ == nullptr) return false;
  cursor_ = Block::At(std::exchange(swept_->head, 0));
  if (swept_ == sink_) sink_ = nullptr;
  // If the sink has room for what lies below the first hole, the whole chunk may be emptied.
  if (const Block* room = SinkHole();
      room != nullptr && Address(cursor_) - MemoryOf(swept_) <= room->Size()) {
    cursor_ = Block::At(MemoryOf(swept_) + Blocks::kSpanOverhead);
  }
  return true;
}

// `hole` is the last block of the swept chunk, or null if that one is in use.
void ArenaEngine::EndSweep(Block* hole) noexcept {
  Page* chunk = std::exchange(swept_, nullptr);
  if (hole == nullptr || owner_.HasBuffer()) return;
  if (hole->Has(Block::kFirst)) Forget(chunk);
  if (!heap_.ReleasePagesOf(hole).kept_lower) return;
  const Block* old_room = SinkHole();
  const Block* room = Block::At(MemoryOf(chunk) + chunk->Bytes())->FreeBefore();
  if (room != nullptr && (old_room == nullptr || room->Size() > old_room->Size())) sink_ = chunk;
}

// Leaves `block` where it is. The pages of the hole below it go back, which splits the chunk.
void ArenaEngine::PassOver(Block* hole, Block* block) noexcept {
  cursor_ = block->Next();
  if (hole == nullptr) return;
  if (Slot& slot = slots_[HeaderOf(block).slot]; slot.object != nullptr && slot.pins != 0)
    slot.pins |= Slot::kBlocking;
  if (swept_->head != 0 || hole->Size() < kPageSize) return;
  if (const auto cut = heap_.ReleasePagesOf(hole); cut.done) swept_ = cut.upper;
}

std::size_t ArenaEngine::SweepOne() noexcept {
  Block* hole = cursor_->Has(Block::kFree) ? cursor_ : cursor_->FreeBefore();
  Block* block = hole != nullptr ? hole->Next() : cursor_;
  if (block->IsEnd()) {
    EndSweep(hole);
    return 0;
  }
  // Each header leads to the next, so the sweep would otherwise wait for one cache miss after another.
  for (std::size_t at = 0; at < Min(2 * block->Size(), tune::kCompactionPrefetch); at += 64)
    Prefetch(Address(block) + tune::kCompactionPrefetch + at);
  const Header header = HeaderOf(block);
  const Slot& slot = slots_[header.slot];
  const std::size_t moved = Max(slot.size, 1);
  const std::size_t size = block->Size();
  Block* room = SinkHole();
  if (slot.pins == 0 && room != nullptr && room->Size() >= size) {
    cursor_ = block;
    Move(heap_.Blocks().Take(room, size), block);
    FreeBlock(block);
    return moved;
  }
  const std::size_t align = std::size_t{1} << header.align_shift;
  if (slot.pins != 0 || hole == nullptr ||
      (header.relocator != nullptr &&
       PayloadIn(block, align) - PayloadIn(hole, align) < header.relocator->least_distance)) {
    PassOver(hole, block);
    return 0;
  }
  // While it moves, the object owns the hole as well, since its move constructor may use the arena.
  if (swept_->head == Address(block)) swept_->head = Address(hole);
  heap_.Blocks().Absorb(hole);
  cursor_ = hole;
  Move(hole, block);
  const Block* after = hole->Next();
  static_cast<void>(heap_.Blocks().Resize(hole, size - Block::kHeader));
  if (swept_->head == Address(after)) swept_->head = Address(hole);
  if (cursor_ == hole) cursor_ = hole->Next();
  return moved;
}

std::size_t ArenaEngine::Sweep(std::size_t max_bytes) noexcept {
  if (std::exchange(sweeping_, true)) return 0;
  if (Count().blocks == 0 && slots_.IsRegistered()) Clear();
  std::size_t moved = 0;
  for (std::size_t visits = Max(tune::kLeastCompactionVisits, max_bytes / 16);
       moved < max_bytes && visits != 0; --visits) {
    if (swept_ == nullptr) {
      if (!StartSweep()) break;
      visits = Excess(visits, tune::kVisitsPerChunk) + 1;
    }
    moved += SweepOne();
  }
  sweeping_ = false;
  return moved;
}

std::size_t ArenaEngine::Compact(std::size_t max_bytes) {
  if constexpr (kDebug) tracking::EmptyQuarantine(owner_);
  const AllocatorLock lock(owner_);
  return Sweep(max_bytes);
}

// Only a failed allocation may move objects: `Get()` is good until the arena allocates or compacts.
void ArenaEngine::Trim(Tidy tidy) noexcept { static_cast<void>(Sweep(tidy != Tidy::kIdle ? SIZE_MAX : 0)); }

}  // namespace STRATA_DETAIL_NAMESPACE::detail
