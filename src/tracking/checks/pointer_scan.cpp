// Looking for pointers that will outlive the level that they point into.
#include <algorithm>

#include <cstdio>

#include "../../core/registry.hpp"

#include "../../stacks/interned.hpp"
#include "../ledger/ledger.hpp"
#include "globals.hpp"
#include "strata/core/message.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {
namespace {

struct Warned {
  Warned(const Warned* next, std::uint64_t its_key) noexcept : same_chain(next), key(its_key) {}
  const Warned* same_chain;
  std::uint64_t key;
};
constinit Interned<Warned, 256> g_warned;

class Scan : Immovable {
 public:
  explicit Scan(AllocatorBase& level) noexcept : level_(level), stack_(level.level_stack.load()) {
    std::size_t count = 0;
    VisitLedgers([&count](const Ledger& ledger) { count += ledger.records.Size(); });
    // With little memory, some of the blocks are better than none.
    for (room_ = count; room_ != 0; room_ /= 2) {
      targets_ = static_cast<Record*>(AllocBookkeeping(room_ * sizeof(Record)));
      if (targets_ != nullptr) break;
    }
    VisitLedgers([this](const Ledger& ledger) {
      ledger.records.ForEach([this](const Record& record) {
        if (target_count_ != room_) targets_[target_count_++] = record;
      });
    });
    std::sort(Begin(), End(), [](const Record& a, const Record& b) { return a.address < b.address; });
  }
  ~Scan() { FreeBookkeeping(targets_, room_ * sizeof(Record)); }

  [[nodiscard]] bool HasTargets() const noexcept { return target_count_ != 0; }

  // What a frame holds dies with the frame, and is not read again.
  void Search(AllocatorBase& allocator) noexcept {
    if (&allocator == &level_ || &allocator == stack_ || allocator.traits.one_frame) return;
    const Hold hold(LedgerOf(allocator).lock);
    LedgerOf(allocator).records.ForEach([&](const Record& holder) {
      if (holder.busy || level_.Owns(Pointer(holder.address))) return;
      // Other threads may be writing. A torn or stale word only costs a warning.
      ForEachWordOf(holder, [&](std::uintptr_t at, std::uintptr_t word) {
        if (const Record* target = TargetOf(word, at);
            target != nullptr && !IsSilenced({holder.site->file, holder.site->line}))
          Add({&holder.site->Plain(), &target->site->Plain(), InternText(allocator.name),
               at - holder.address});
      });
    });
  }

  void SearchGlobals() noexcept {
    ForEachGlobalWord([this](std::uintptr_t at, std::uintptr_t word) {
      const Record* target = TargetOf(word, at);
      // The live blocks of a static buffer have been searched already.
      if (target != nullptr) VisitBuffersAround(Pointer(at), [&target](AllocatorBase&) { target = nullptr; });
      if (target != nullptr) Add({nullptr, &target->site->Plain(), nullptr, at});
    });
  }

  // Sites that come from call stacks are known only now, with no lock held.
  void Print() noexcept {
    std::size_t shown = 0;
    std::size_t repeated = 0;
    for (const Finding& found : std::span(findings_, count_)) {
      const Site holder = found.holder != nullptr ? PlaceOf(*found.holder) : Site();
      if (IsSilenced(holder) || IsSilenced(PlaceOf(*found.target))) continue;
      if (shown == kMostShown) {
        unlisted_ += found.times;
        continue;
      }
      if (!IsNews(found)) {
        repeated += found.times;
        continue;
      }
      ++shown;
      char more[48] = "";
      if (found.times > 1) std::snprintf(more, sizeof more, " (and %zu more like it)", found.times - 1);
      if (found.holder == nullptr) {
        PrintLine("strata: warning: %s still points to %s of level \"%s\"%s", GlobalText(found.offset).Get(),
                  BlockText(*found.target).Get(), level_.name, more);
        continue;
      }
      char place[512] = "";
      if (holder.file[0] != '\0') std::snprintf(place, sizeof place, "%.490s:%d: ", holder.file, holder.line);
      PrintLine("%sstrata: warning: %s, at offset %zu, still points to %s of level \"%s\"%s", place,
                BlockText(*found.holder, found.allocator).Get(), found.offset, BlockText(*found.target).Get(),
                level_.name, more);
    }
    if (repeated != 0) {
      PrintLine(
          "strata: warning: level \"%s\" has %zu more pointer%s into it, of the kinds that were named at an "
          "earlier level's end",
          level_.name, repeated, Plural(repeated));
    }
    if (unlisted_ != 0)
      PrintLine("strata: warning: %zu more pointers into level \"%s\"", unlisted_, level_.name);
    if (shown != 0)
      PrintLine(
          "strata: clear such pointers before the level ends, or call SilencePointerWarnings(file, line).");
  }

 private:
  struct Finding {
    const SiteEntry* holder;  // Null for a global, whose `offset` is its address.
    const SiteEntry* target;
    const char* allocator;
    std::size_t offset;
    std::size_t times = 1;
  };
  static constexpr std::size_t kMostFindings = 128;
  static constexpr std::size_t kMostShown = 32;

  // False if an earlier level's end has come to the same finding. With no memory, it is new each time.
  [[nodiscard]] static bool IsNews(const Finding& found) noexcept {
    const std::uint64_t key = Mix(Mix(Mix(0, Address(found.holder)), Address(found.target)),
                                  found.holder != nullptr ? Address(found.allocator) : found.offset);
    bool news = false;
    const Warned* warned = g_warned.Get(
        key, [key](const Warned& known) { return known.key == key; },
        [&] {
          news = true;
          return NewBookkeeping<Warned>(nullptr, key);
        });
    return news || warned == nullptr;
  }

  [[nodiscard]] Record* Begin() const noexcept { return targets_; }
  [[nodiscard]] Record* End() const noexcept { return targets_ + target_count_; }

  void VisitLedgers(FunctionRef<void(const Ledger&)> visit) const noexcept {
    for (AllocatorBase* each : {&level_, stack_}) {
      if (each == nullptr) continue;
      const Hold hold(LedgerOf(*each).lock);
      visit(LedgerOf(*each));
    }
  }

  // The level's block that `word`, which lies at `at`, points into, unless that is silenced.
  [[nodiscard]] STRATA_DETAIL_INLINE const Record* TargetOf(std::uintptr_t word,
                                                            std::uintptr_t at) const noexcept {
    if (word - Begin()->address > End()[-1].address + End()[-1].size - Begin()->address) return nullptr;
    const Record& target = std::upper_bound(
        Begin(), End(), word, [](std::uintptr_t p, const Record& r) { return p < r.address; })[-1];
    // The level's own object points into the level, of course.
    const bool in_level_object = at - Address(level_.facade.load()) < level_.facade_bytes;
    return target.Contains(word) && !in_level_object && !IsSilenced({target.site->file, target.site->line})
               ? &target
               : nullptr;
  }

  void Add(const Finding& finding) noexcept {
    // Globals come in the order of their addresses, and those that lie close together are taken for one
    // table.
    constexpr std::size_t kWidestRow = 256;
    Finding* found = std::find_if(findings_, findings_ + count_, [&](const Finding& f) {
      return f.holder == finding.holder && f.target == finding.target && f.allocator == finding.allocator &&
             (f.holder != nullptr || finding.offset - f.offset <= f.times * kWidestRow);
    });
    if (found != findings_ + count_) {
      ++found->times;
    } else if (count_ != kMostFindings) {
      findings_[count_++] = finding;
    } else {
      ++unlisted_;
    }
  }

  AllocatorBase& level_;
  AllocatorBase* stack_;
  Record* targets_ = nullptr;  // By address.
  std::size_t room_ = 0;
  std::size_t target_count_ = 0;
  Finding findings_[kMostFindings] = {};
  std::size_t count_ = 0;
  std::size_t unlisted_ = 0;
};

// Returns their end.
template <std::size_t kWords>
[[nodiscard]] STRATA_DETAIL_INLINE std::uintptr_t ClearWords(std::uintptr_t at) noexcept {
  return [at]<std::size_t... kIndex>(std::index_sequence<kIndex...>) {
    if ((Peek<std::uint64_t>(at + 8 * kIndex) | ...) != 0) (Store(at + 8 * kIndex, 0), ...);
    return at + 8 * kWords;
  }
  (std::make_index_sequence<kWords>());
}

}  // namespace

constinit Relaxed<bool> g_levels_end{false};

// It reads first, so that pages that nobody has written still take no memory. Even that has a price, hence a
// limit.
void ClearLeftovers(std::uintptr_t address, std::size_t bytes) noexcept {
  const std::uintptr_t end = AlignDown(address + Min(bytes, 4 * kMiB), 8);
  for (std::uintptr_t at = AlignUp(address + kFilledBytes, 8); at < end;) {
    const bool whole_line = at % 64 == 0 && end - at >= 64;
    at = whole_line ? ClearWords<8>(at) : ClearWords<1>(at);
  }
}

void WarnOfPointersInto(AllocatorBase& level) noexcept {
  const EngineWork work;
  Scan scan(level);
  if (!scan.HasTargets()) return;
  VisitAllocators([&scan](AllocatorBase& allocator) { scan.Search(allocator); });
  scan.SearchGlobals();
  scan.Print();
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail
