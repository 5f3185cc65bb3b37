// The debug variant's account of one allocator's blocks.
#pragma once

#include "../tracking.hpp"
#include "record_list.hpp"
#include "used_bytes.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

class Text;
struct OutwardPointers;

/// An id of an `ExternalMemory`. It has no address, so nothing but leak reports may see it.
struct ExternalRecord {
  Record record;
  Links<ExternalRecord> links;
};

/// All under `lock`, which is taken after the allocator's own and is never held across a call to the
/// engine or the user. A block's memory stays mapped for as long as it is in `records` or `quarantine`.
struct Ledger {
  struct Freed {
    Record record;
    const SiteEntry* at;  ///< Null if there was no memory to keep it.
  };

  explicit Ledger(const AllocatorBase& allocator) noexcept : live_bytes(lock, allocator.IsInTotal()) {}

  /// What the front zone of one of `records` must hold.
  [[nodiscard]] std::uint64_t TagFor(const Record& record) const noexcept {
    return TagOf(records.NumberOf(record));
  }
  /// Sets `damage` if one of `records` has any.
  void Check(Record& record, Damage& damage) const noexcept { CheckLive(record, TagFor(record), damage); }
  static void CheckLive(Record& record, std::uint64_t tag, Damage& damage) noexcept {
    if (!IsIntact(record, tag)) damage = TakeDamage(record, tag);
  }
  STRATA_DETAIL_INLINE void Count(std::size_t bytes, std::size_t blocks) noexcept {
    live_bytes.Add(bytes);
    live_blocks += blocks;
    if (live_bytes.Get() > peak.bytes) peak.bytes = live_bytes.Get();
    if (live_blocks > peak.blocks) peak.blocks = live_blocks;
  }

  /// Visits all that could be a leak.
  template <std::invocable<Record&> F>
  void ForEachLive(F visit) {
    records.ForEach(visit);
    for (ExternalRecord* each = external.Front(); each != nullptr; each = each->links.next)
      visit(each->record);
  }

  Mutex lock;
  List<ExternalRecord> external;
  RecordList records;       ///< The live blocks.
  Deque<Freed> quarantine;  ///< Oldest first.
  std::size_t quarantined_bytes = 0;
  std::size_t published_bytes = 0;  ///< What the sum over all quarantines has of them.
  Deque<std::uint32_t> births;      ///< In a bump allocator, the number of every block, oldest first.
  /// In a bump allocator, released blocks whose memory it still has and has not used again, highest address
  /// first. They count only while its account's `charged` is `ended_charged`, since pages may leave and come
  /// back.
  Deque<Record> ended;
  std::size_t ended_charged = 0;
  UsedBytes live_bytes;  ///< A level's includes its stack's.
  std::size_t live_blocks = 0;
  Usage peak;
  std::uint32_t moving = 0;  ///< The number of the block that compaction is moving.
  // For a `SnapshotHeap`.
  std::size_t fixed_quarantine = 0;    ///< The size of its quarantine, which nothing else may change.
  OutwardPointers* outward = nullptr;  ///< Those that have been warned of.
};
[[nodiscard]] inline Ledger& LedgerOf(AllocatorBase& allocator) noexcept {
  return *std::launder(reinterpret_cast<Ledger*>(static_cast<TrackedAllocator&>(allocator).ledger_room));
}

/// Locks a ledger, for work in memory that is closed to the user.
class [[nodiscard]] LedgerWork {
 public:
  explicit LedgerWork(AllocatorBase& allocator) noexcept : hold_(LedgerOf(allocator).lock) {}

 private:
  EngineWork work_;
  Hold hold_;
};

/// The epoch in which blocks are born now.
extern std::atomic<std::uint32_t> g_epoch;

// From here to `ForgetQuarantine`, the ledger is locked unless a function takes the lock.
/// The record of the live block that contains `p`, or null. O(p's offset) if there is one, else O(n).
[[nodiscard]] Record* RecordAround(AllocatorBase& allocator, std::uintptr_t p) noexcept;
/// Changes the counters of `allocator`. The differences wrap.
STRATA_DETAIL_INLINE void CountChange(AllocatorBase& allocator, std::size_t bytes,
                                      std::size_t blocks) noexcept {
  LedgerOf(allocator).Count(bytes, allocator.traits.bump ? 0 : blocks);
  if (allocator.level == nullptr) return;
  // A stack's ledger is locked before its level's.
  const Hold hold(LedgerOf(*allocator.level).lock);
  LedgerOf(*allocator.level).Count(bytes, 0);
}

/// Keeps a block of a bump allocator, which has just been released, among the `ended` if it can. If so, it is
/// poisoned whole.
[[nodiscard]] bool KeepEnded(AllocatorBase& allocator, const Record& record) noexcept;
[[nodiscard]] Damage FindEndedDamage(AllocatorBase& allocator, const Record& record) noexcept;
/// Checks and forgets the ended blocks that start below `end`, where a new block is about to lie. It takes
/// the lock.
void CheckEndedBelow(AllocatorBase& allocator, std::uintptr_t end) noexcept;

[[nodiscard]] std::size_t QuarantineLimit() noexcept;
enum class Custody { kKept, kKeptAndOverfull, kRefused };
/// Poisons a block that has been freed, and holds it back from reuse if it can.
[[nodiscard]] Custody Quarantine(AllocatorBase& allocator, const Record& record,
                                 const SiteEntry* freed_at) noexcept;
/// Fixes the size of a `SnapshotHeap`'s quarantine, and pins the memory for it. False if there is none.
[[nodiscard]] bool FixQuarantine(Ledger& ledger, std::size_t heap_bytes) noexcept;
/// Empties the quarantine without freeing.
void ForgetQuarantine(Ledger& ledger) noexcept;

/// Frees the oldest blocks in quarantine while it is over its size, or with `all`, until it is empty. Stops
/// at damage, and returns it. The caller has the `AllocatorLock`, and the ledger is not locked.
[[nodiscard]] Damage Evict(AllocatorBase& allocator, bool all) noexcept;

/// Sets `damage` if a block in quarantine has any.
inline void CheckFreed(Ledger::Freed& freed, Damage& damage) noexcept {
  if (IsIntact(freed.record, kNoTag)) return;
  damage = TakeDamage(freed.record, kNoTag);
  damage.freed_at = freed.at;
}

[[nodiscard]] Fault ExplainDamage(const AllocatorBase& allocator, const Damage& damage,
                                  Site noticed_at) noexcept;
// These two run the error handler.
void ReportDamage(const AllocatorBase& allocator, const Damage& damage, Site noticed_at);
/// As `tracking::ReportBadPointer`, for a call that does not free.
void ReportBadUse(AllocatorBase* allocator, const void* p, Site site);

/// For `Listener::describe`.
void DescribeTracked(const void* p, Text& text) noexcept;
/// Prints what is known of an address that a sanitizer has just refused.
void PrintWhatIsAt(const void* p);

void ArmExitReport() noexcept;
/// For the caller of `FreezeAllocators`.
void LockAllLedgers() noexcept;
void UnlockAllLedgers() noexcept;
/// In the child of a `fork`, the parent's blocks are no leaks.
void DisownEarlierBlocks() noexcept;

/// Prints the leaks of an allocator whose blocks are about to go.
void PrintLeaksOf(AllocatorBase& allocator, Ending ending);
/// Whether a level other than `Resident()` has been made, so that blocks may be searched for pointers.
extern Relaxed<bool> g_levels_end;
/// Zeroes what its last owner left in the part of new memory that is not filled, lest that look like a
/// pointer.
void ClearLeftovers(std::uintptr_t address, std::size_t bytes) noexcept;
/// Whether `SilencePointerWarnings` has named the site.
[[nodiscard]] bool IsSilenced(Site site) noexcept;
/// Warns of the pointers into a level that is about to end.
void WarnOfPointersInto(AllocatorBase& level) noexcept;

}  // namespace STRATA_DETAIL_NAMESPACE::detail
