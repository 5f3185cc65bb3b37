// A conservative mark phase. Its roots are the registers and all private, writable memory that is not
// Strata's, less the dead parts of stacks. So globals, thread-local data and other allocators' own mappings
// all count.
#include "findings.hpp"

#include <algorithm>

#include "../../core/registry.hpp"
#include "../../pages/temporary_array.hpp"
#include "../../platform/exit_mark.hpp"
#include "../../platform/os.hpp"
#include "../../platform/stack.hpp"
#include "../ledger/ledger.hpp"
#include "../ledger/words.hpp"
#include "strata/core/message.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {
namespace {

// A function that calls no other may keep data so far below its stack pointer.
constexpr std::size_t kStackRedZone = 128;
// A sanitizer's shadow is larger, and it would take minutes to learn that it holds nothing.
constexpr std::uint64_t kLargestMapping = std::uint64_t{64} << 30;
constexpr std::size_t kLargestStack = 256 * kMiB;

constinit os::CallerState g_caller_of_exit;

// While it lives, no block comes or goes.
class [[nodiscard]] AllLedgersLocked : Immovable {
 public:
  AllLedgersLocked() noexcept {
    FreezeAllocators();
    LockAllLedgers();
  }
  ~AllLedgersLocked() {
    UnlockAllLedgers();
    ThawAllocators(false);
  }

  template <std::invocable<AllocatorBase&, Record&> F>
  void ForEachRecord(F visit) const noexcept {
    for (AllocatorBase* each = FrozenAllocators(); each != nullptr; each = each->links.next)
      LedgerOf(*each).records.ForEach([&](Record& record) { visit(*each, record); });
  }
};

// No pointer need lead to these: their handles do, or their lifetime frees them, or the loader keeps them in
// the threads' own structures.
bool IsRoot(const AllocatorBase& allocator, const Record& record) noexcept {
  const CallStack stack = record.site->stack;
  return record.permanent || allocator.traits.bump || allocator.traits.handles ||
         allocator.never_leaks.Get() || record.site->verdict.Get() == SiteEntry::Verdict::kSuppressed ||
         (!stack.empty() && stack[0]->module != nullptr && stack[0]->module->module.IsLoader());
}

class Marker : Immovable {
 public:
  Marker(const AllLedgersLocked& ledgers, std::size_t blocks) noexcept : nodes_(blocks), unread_(blocks) {
    if (!*this) return;
    Node* next = nodes_.begin();
    ledgers.ForEachRecord([&next](const AllocatorBase& allocator, Record& record) {
      *next++ = {record.address, &record, kNone, false, IsRoot(allocator, record)};
    });
    std::sort(nodes_.begin(), nodes_.end(),
              [](const Node& a, const Node& b) { return a.address < b.address; });
    for (std::uint32_t i = 0; i != nodes_.Size(); ++i) {
      nodes_[i].host = Around(nodes_[i].address, i - 1);
      span_ = Max(span_, nodes_[i].address + nodes_[i].record->size - nodes_[0].address);
    }
  }

  [[nodiscard]] explicit operator bool() const noexcept { return nodes_ && unread_ && places_; }

  void AddThread(os::ThreadPlace place, std::span<const std::uintptr_t> registers) noexcept {
    if (place.stack_pointer != 0 && threads_ != places_.Size()) places_[threads_++] = place;
    Mark(place.stack_pointer);
    for (const std::uintptr_t word : registers) Mark(word);
  }

  // A thread that was stopped inside `Alloc` may know its new block only by the start of the red zone.
  void AddStoppedThread(os::ThreadPlace place, std::span<const std::uintptr_t> registers) noexcept {
    AddThread({Excess(place.stack_pointer, kStackRedZone), place.own_data}, registers);
    for (const std::uintptr_t word : registers) Mark(word + kRedZone);
  }

  // False if the OS does not tell where the roots are. Then nothing is called lost.
  bool Finish() noexcept {
    const auto mark = [this](std::uintptr_t /*at*/, std::uintptr_t word) { Mark(word); };
    const bool listed = os::VisitMappings([&](const os::Mapping& mapping) {
      if (std::cmp_less_equal(mapping.end - mapping.begin, kLargestMapping))
        ForEachForeignWord(LiveStart(mapping), mapping.end, mark);
    });
    // The ledger knows a guarded block only by its shadow, to which nothing points. So it counts as reached.
    for (const AllocatorBase* each = FrozenAllocators(); each != nullptr; each = each->links.next) {
      for (const GuardedBlock* block = each->guarded.Front(); block != nullptr; block = block->links.next) {
        Mark(Address(block->shadow));
        ForEachReadableWord(block->address, block->address + block->size, mark);
      }
    }
    for (const Node& node : nodes_) {
      if (node.is_root) Mark(node.address);
    }
    while (listed && unread_count_ != 0) {
      const Record& block = *nodes_[unread_[--unread_count_]].record;
      if (!block.busy) ForEachWordOf(block, mark);
    }
    for (const Node& node : nodes_) node.record->lost = listed && !node.reached;
    if (listed) FindHolders(mark);
    return listed;
  }

 private:
  static constexpr std::uint32_t kNone = UINT32_MAX;

  struct Node {
    std::uintptr_t address;
    Record* record;
    std::uint32_t host;  // The block that is its allocator's buffer, if any.
    bool reached;
    bool is_root;
  };

  // Each lost block claims those that it leads to. First come those that no other points to, and then rings.
  template <WordVisitor F>
  void FindHolders(const F& mark) noexcept {
    for (const Node& node : nodes_) {
      if (node.record->lost && !node.record->busy) ForEachWordOf(*node.record, mark);
    }
    unread_count_ = 0;
    for (Node& node : nodes_) {
      node.is_root = !node.reached;
      node.reached = !node.record->lost;
      node.record->held = false;
    }
    for (const bool roots : {true, false}) {
      for (Node& first : nodes_) {
        if (first.reached || first.is_root != roots) continue;
        for (Mark(first.address); unread_count_ != 0;) {
          Record& block = *nodes_[unread_[--unread_count_]].record;
          block.held = block.site != first.record->site;
          if (block.held) block.site->holder.Set(first.record->site);
          if (!block.busy) ForEachWordOf(block, mark);
        }
      }
    }
  }

  // The innermost block around `p`, given the last one that starts no later.
  [[nodiscard]] std::uint32_t Around(std::uintptr_t p, std::uint32_t last) const noexcept {
    while (last != kNone && !nodes_[last].record->Contains(p)) last = nodes_[last].host;
    return last;
  }

  STRATA_DETAIL_INLINE void Mark(std::uintptr_t word) noexcept {
    if (word - nodes_[0].address <= span_) MarkInRange(word);
  }

  void MarkInRange(std::uintptr_t word) noexcept {
    const Node* last = std::partition_point(nodes_.begin(), nodes_.end(),
                                            [word](const Node& node) { return node.address <= word; }) -
                       1;
    // `new T[0]` gives the end of a block that holds only the count.
    if (word == last->address + sizeof word && last->record->size == sizeof word) word = last->address;
    for (std::uint32_t at = Around(word, static_cast<std::uint32_t>(last - nodes_.begin()));
         at != kNone && !std::exchange(nodes_[at].reached, true); at = nodes_[at].host) {
      unread_[unread_count_++] = at;
    }
  }

  // What lies below a stack pointer, or on an exited thread's stack, was left by calls that have returned.
  [[nodiscard]] std::uintptr_t LiveStart(const os::Mapping& mapping) const noexcept {
    if (!mapping.is_first_stack && !mapping.is_guarded) return mapping.begin;
    std::uintptr_t start = UINTPTR_MAX;
    for (const auto [at, own_data] : std::span(places_.begin(), threads_)) {
      if (at < mapping.begin || at >= mapping.end) continue;
      // A fiber's stack may have those of suspended fibers below it.
      const bool own = mapping.is_first_stack || (own_data > at && own_data < mapping.end);
      start = Min(start, own ? at : mapping.begin);
    }
    if (start != UINTPTR_MAX) return start;
    std::uintptr_t seal_at = 0;
    const std::uintptr_t end = mapping.begin + Min(mapping.end - mapping.begin, kLargestStack);
    ForEachForeignWord(mapping.begin, end, [&](std::uintptr_t at, std::uintptr_t word) {
      if (at - seal_at == offsetof(os::ExitMark, top) && word - seal_at < kMiB)
        start = Min(start, AlignUp(word + 1, os::kLeastPage));
      if (word == os::ExitMark::SealAt(at)) seal_at = at;
    });
    return start != UINTPTR_MAX ? start : mapping.begin;
  }

  TemporaryArray<Node> nodes_;  // By address. There is at least one.
  std::size_t span_ = 0;
  TemporaryArray<std::uint32_t> unread_;
  std::size_t unread_count_ = 0;
  // The stacks of any further threads are read whole.
  TemporaryArray<os::ThreadPlace> places_{1024};
  std::size_t threads_ = 0;
};

enum class Outcome { kDone, kBlockInMotion, kThreadsRan, kFailed };

Outcome Search(const os::CallerState& caller, bool last_try) noexcept {
  const EngineWork work;
  const AllLedgersLocked ledgers;
  std::size_t blocks = 0;
  bool in_motion = false;
  ledgers.ForEachRecord([&](const AllocatorBase& /*allocator*/, Record& record) {
    ++blocks;
    in_motion = in_motion || record.busy;
    record.lost = false;
  });
  if (blocks == 0) return Outcome::kDone;
  if (in_motion && !last_try) return Outcome::kBlockInMotion;
  Marker marker(ledgers, blocks < UINT32_MAX ? blocks : SIZE_MAX);
  if (!marker) return Outcome::kFailed;
  marker.AddThread({caller.stack_pointer, os::ThreadId()}, caller.registers);
  bool listed = false;
  const auto finish = [&] { listed = marker.Finish(); };
  const auto add = [&marker](os::ThreadPlace place, std::span<const std::uintptr_t> registers) {
    marker.AddStoppedThread(place, registers);
  };
  const bool stopped = TracksMalloc() && !IsUnderChecker() && os::WithOtherThreadsStopped(add, finish);
  if (!stopped) finish();
  return !listed ? Outcome::kFailed : stopped ? Outcome::kDone : Outcome::kThreadsRan;
}

Outcome SearchWhenStill(const os::CallerState& caller) noexcept {
  constexpr unsigned kMostTries = 32;
  for (unsigned tries = 1;; ++tries) {
    const Outcome outcome = Search(caller, tries == kMostTries);
    if (outcome != Outcome::kBlockInMotion) return outcome;
    platform::Sleep(tune::kSleepMicroseconds);
  }
}

}  // namespace

void RememberCallerOfExit() noexcept { g_caller_of_exit = os::FindCaller(nullptr); }

void FindLostBlocks(const void* caller) {
  if (!os::kListsMappings) return;
  const os::CallerState state =
      caller == nullptr && g_caller_of_exit.stack_pointer != 0 ? g_caller_of_exit : os::FindCaller(caller);
  Outcome outcome = SearchWhenStill(state);
  // What only a suppressed block points to is no leak either.
  bool again = false;
  VisitAllocators([&again](AllocatorBase& allocator) { again = ApplySuppressions(allocator) || again; });
  if (again) outcome = SearchWhenStill(state);
  if (!TracksMalloc() || outcome == Outcome::kDone) return;
  PrintLine(
      outcome == Outcome::kFailed
          ? "strata: malloc's blocks could not be checked. That needs /proc, and 28 bytes for each block."
          : "strata: the other threads could not be stopped, as happens under a debugger, so a block that "
            "one of them was using may be listed.");
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail
