#include "history.hpp"

#include "../../pages/ended_runs.hpp"
#include "../../stacks/interned.hpp"
#include "../ledger/deque.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

constinit Mutex g_history_lock;
namespace {

// There is a history for each `Lifetime`, or what goes every frame would soon push the last level out. Blocks
// stay for as long as their pages are held, and besides that, so many.
constexpr std::size_t kMostBlocks[3] = {std::size_t{1} << 14, std::size_t{1} << 17, std::size_t{1} << 14};

constinit Deque<EndedBlock> g_ended[3];
constinit std::uint32_t g_serial = 0;

void DropOldest(Lifetime lifetime, std::size_t keep) noexcept {
  Deque<EndedBlock>& ended = g_ended[static_cast<std::size_t>(lifetime)];
  while (ended.Size() > keep && !IsStillHeld(lifetime, ended[0].ending)) ended.DropFront(1);
}

}  // namespace

HistoryWriter::HistoryWriter(const AllocatorBase& allocator, Fate fate) noexcept
    : name_(InternText(allocator.name)),
      fate_(fate),
      held_as_(allocator.HasBuffer() || (fate != Fate::kLevelEnded && fate != Fate::kFrameEnded)
                   ? Lifetime::kOther
                   : allocator.account.ended_as),
      ending_(NewestEnding(held_as_)) {
  g_history_lock.Lock();
  ++g_serial;
}

HistoryWriter::~HistoryWriter() { g_history_lock.Unlock(); }

void HistoryWriter::Add(const Record& record, const SiteEntry* freed_at) noexcept {
  const auto which = static_cast<std::size_t>(held_as_);
  Deque<EndedBlock>& ended = g_ended[which];
  if (ended.Size() >= kMostBlocks[which]) DropOldest(held_as_, kMostBlocks[which] - 1);
  // With no memory, the oldest go until a page of theirs can be used again.
  while (!ended.Reserve()) {
    if (ended.Size() == 0) return;
    ended.DropFront(ended.RunFrom(0).size());
  }
  ended.PushBack({record.address, record.size, record.site, freed_at, name_, g_serial, ending_, fate_});
}

std::optional<EndedBlock> FindEndedBlock(std::uintptr_t p) noexcept {
  const Hold hold(g_history_lock);
  return FindEndedBlockLocked(p);
}

std::optional<EndedBlock> FindEndedBlockLocked(std::uintptr_t p) noexcept {
  // A block that starts there explains more than one that only covered the place, unless that one's page is
  // still held.
  const Page* page = FindPage(Pointer(p));
  for (const bool exact : {page == nullptr || page->kind.Get() != PageKind::kEnded, false}) {
    const EndedBlock* best = nullptr;
    for (const Deque<EndedBlock>& ended : g_ended) {
      for (std::size_t i = 0; i != ended.Size(); ++i) {
        const EndedBlock& block = ended[i];
        if (p - block.address >= (exact ? 1 : Max(block.size, 1))) continue;
        if (best == nullptr || g_serial - block.serial < g_serial - best->serial) best = &block;
      }
    }
    if (best != nullptr) return *best;
  }
  return std::nullopt;
}

void DropHistory() noexcept {
  const Hold hold(g_history_lock);
  for (const Lifetime lifetime : {Lifetime::kOther, Lifetime::kLevel, Lifetime::kFrame})
    DropOldest(lifetime, 0);
  for (Deque<EndedBlock>& ended : g_ended) {
    if (ended.Size() == 0) ended.Release();
  }
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail
