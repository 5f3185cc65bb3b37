#include "history.hpp"

#include "../../stacks/interned.hpp"
#include "../ledger/deque.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

constinit Mutex g_history_lock;
namespace {

// What goes every frame has a history of its own, or it would soon push the last level out.
constexpr std::size_t kMostBlocks[2] = {std::size_t{1} << 17, std::size_t{1} << 14};

constinit Deque<EndedBlock> g_ended[2];
constinit std::uint32_t g_serial = 0;

}  // namespace

HistoryWriter::HistoryWriter(const AllocatorBase& allocator, Fate fate) noexcept
    : name_(InternText(allocator.name)), fate_(fate) {
  g_history_lock.Lock();
  ++g_serial;
}

HistoryWriter::~HistoryWriter() { g_history_lock.Unlock(); }

void HistoryWriter::Add(const Record& record, const SiteEntry* freed_at) noexcept {
  const std::size_t which = fate_ == Fate::kLevelEnded ? 0 : 1;
  Deque<EndedBlock>& ended = g_ended[which];
  if (ended.Size() == kMostBlocks[which]) ended.DropFront(1);
  // With no memory, the oldest go until a page of theirs can be used again.
  while (!ended.Reserve()) {
    if (ended.Size() == 0) return;
    ended.DropFront(ended.RunFrom(0).size());
  }
  ended.PushBack({record.address, record.size, record.site, freed_at, name_, g_serial, fate_});
}

std::optional<EndedBlock> FindEndedBlock(std::uintptr_t p) noexcept {
  const Hold hold(g_history_lock);
  // A block that starts there explains more than one that only covered the place.
  for (const bool exact : {true, false}) {
    const EndedBlock* best = nullptr;
    for (const Deque<EndedBlock>& ended : g_ended) {
      for (std::size_t i = 0; i != ended.Size(); ++i) {
        const EndedBlock& block = ended[i];
        if (p - block.address >= (exact ? 1 : block.size)) continue;
        if (best == nullptr || g_serial - block.serial < g_serial - best->serial) best = &block;
      }
    }
    if (best != nullptr) return *best;
  }
  return std::nullopt;
}

void DropHistory() noexcept {
  const Hold hold(g_history_lock);
  for (Deque<EndedBlock>& ended : g_ended) ended.Release();
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail
