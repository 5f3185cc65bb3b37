#include "strata/allocators/detail/slot_table.hpp"

#include <algorithm>

#include "../pages/bookkeeping.hpp"
#include "../pages/page_source.hpp"
#include "../platform/sanitizers.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

constinit ArenaEntry g_arenas[HandleId::kArenas];

namespace {

// Whoever sets an entry's flag owns it. It stays set for good once half of the generations are spent, so
// that every arena has at least the other half.
constinit std::atomic<bool> g_claimed[HandleId::kArenas] = {};
constinit std::atomic<std::uint32_t> g_next_number{0};

}  // namespace

bool SlotTable::Register(ArenaEngine& arena) noexcept {
  for (std::uint32_t tries = 0; number_ == kNone && tries != HandleId::kArenas; ++tries) {
    const std::uint32_t number = g_next_number.fetch_add(1, std::memory_order_relaxed) % HandleId::kArenas;
    if (g_claimed[number].exchange(true, std::memory_order_acquire)) continue;
    number_ = number;
    first_generation_ = last_generation_ = g_arenas[number].floor.Get() + 1;
    g_arenas[number].arena.store(&arena, std::memory_order_release);
  }
  return number_ != kNone;
}

std::optional<Refusal> SlotTable::AddPage(Account& account) noexcept {
  if (capacity_ + kPerPage > HandleId::kSlots) return Refusal::kHandles;
  const std::uint32_t count = capacity_ / kPerPage;
  if (count == directory_size_) {
    const std::uint32_t size = count != 0 ? 2 * count : 8;
    auto** directory = static_cast<Slot**>(AllocBookkeeping(size * sizeof(Slot*)));
    if (directory == nullptr) return Refusal::kSystem;
    std::copy_n(pages_, count, directory);
    FreeBookkeeping(std::exchange(pages_, directory), std::exchange(directory_size_, size) * sizeof(Slot*));
  }
  const auto [page, refusal] = TakeRun(account, 1, PageKind::kHuge);
  if (page == nullptr) return refusal;
  OpenMemory(MemoryOf(page), kPageSize);
  pages_[count] = Pointer<Slot>(MemoryOf(page));
  capacity_ += kPerPage;
  return std::nullopt;
}

void SlotTable::AddFromBuffer(std::uintptr_t end) noexcept {
  if (buffer_end_ == nullptr) buffer_end_ = Pointer<Slot>(end);
  OpenMemory(end - kBufferStep * sizeof(Slot), kBufferStep * sizeof(Slot));
  capacity_ = std::min(capacity_ + kBufferStep, HandleId::kSlots);
}

std::uint32_t SlotTable::Take() noexcept {
  const bool fresh = free_ == kNone;
  const std::uint32_t index = fresh ? size_++ : free_;
  Slot& slot = (*this)[index];
  if (fresh) {
    slot.generation = first_generation_;
  } else {
    free_ = slot.pins;
  }
  slot.object = nullptr;
  slot.size = 0;
  slot.pins = 1;
  return index;
}

void SlotTable::Expire(Slot& slot) noexcept {
  slot.object = nullptr;
  slot.pins = 1;
  last_generation_ = std::max(last_generation_, ++slot.generation);
}

void SlotTable::Give(std::uint32_t index) noexcept {
  Slot& slot = (*this)[index];
  if (slot.generation == HandleId::kGenerations) {
    ++worn_out_;
  } else {
    slot.pins = std::exchange(free_, index);
  }
}

void SlotTable::Clear() noexcept {
  if (number_ != kNone) {
    g_arenas[number_].floor.Set(last_generation_);
    g_arenas[number_].arena.store(nullptr, std::memory_order_release);
    if (last_generation_ < HandleId::kGenerations / 2)
      g_claimed[number_].store(false, std::memory_order_release);
  }
  FreeBookkeeping(std::exchange(pages_, nullptr), std::exchange(directory_size_, 0) * sizeof(Slot*));
  buffer_end_ = nullptr;
  size_ = capacity_ = worn_out_ = 0;
  free_ = number_ = kNone;
}

bool SlotTable::Validate(std::size_t taken) const noexcept {
  std::size_t free = 0;
  for (std::uint32_t index = free_; index != kNone; index = (*this)[index].pins) {
    if (index >= size_ || ++free > size_ || (*this)[index].object != nullptr) return false;
  }
  return taken + free + worn_out_ == size_ && size_ <= capacity_;
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail
