// Looking for pointers that will outlive the level that they point into.
#include <algorithm>
#include <cstdio>

#include "core/lists.hpp"
#include "debug/ledger/ledger.hpp"
#include "strata/core/message.hpp"
#include "strata/debug/checks.hpp"
#include "strata/runtime/level.hpp"

STRATA_DETAIL_BEGIN
namespace detail {
namespace {

// Followed by the characters of its file. Never freed.
struct Silence {
  const Silence* next;
  std::string_view file;
  int line;
};

constinit std::atomic<const Silence*> g_silences{nullptr};

bool IsSilenced(Site site) noexcept {
  const std::string_view path = site.file;
  for (const Silence* silence = g_silences.load(); silence != nullptr; silence = silence->next) {
    if (!path.ends_with(silence->file) || (silence->line != 0 && silence->line != site.line)) continue;
    const std::size_t start = path.size() - silence->file.size();
    if (start == 0 || path[start - 1] == '/' || path[start - 1] == '\\' || silence->file.starts_with('/'))
      return true;
  }
  return false;
}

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
    const std::uintptr_t low = Begin()->address;
    const std::size_t span = End()[-1].address + End()[-1].size - low;
    const Hold hold(LedgerOf(allocator).lock);
    LedgerOf(allocator).records.ForEach([&](const Record& holder) {
      if (holder.busy || level_.Owns(Pointer(holder.address))) return;
      for (std::size_t offset = 0; offset + sizeof(void*) <= holder.size; offset += sizeof(void*)) {
        // Other threads may be writing. A torn or stale word only costs a warning.
        const auto word = Peek<std::uintptr_t>(holder.address + offset);
        if (word - low <= span) Consider(holder, allocator, offset, word);
      }
    });
  }

  // Sites that come from call stacks are known only now, with no lock held.
  void Print() noexcept {
    std::size_t shown = 0;
    for (const Finding& found : std::span(findings_, count_)) {
      const Site holder = PlaceOf(*found.holder);
      if (IsSilenced(holder) || IsSilenced(PlaceOf(*found.target))) continue;
      if (shown++ >= kMostShown) {
        unlisted_ += found.times;
        continue;
      }
      char more[48] = "";
      if (found.times > 1) std::snprintf(more, sizeof more, " (and %zu more like it)", found.times - 1);
      char place[512] = "";
      if (holder.file[0] != '\0') std::snprintf(place, sizeof place, "%.490s:%d: ", holder.file, holder.line);
      PrintLine("%sstrata: warning: %s, at offset %zu, still points to %s of level \"%s\"%s", place,
                BlockText(*found.holder, found.allocator).Get(), found.offset, BlockText(*found.target).Get(),
                level_.name, more);
    }
    if (unlisted_ != 0)
      PrintLine("strata: warning: %zu more pointers into level \"%s\"", unlisted_, level_.name);
    if (shown != 0)
      PrintLine(
          "strata: clear such pointers before the level ends, or call SilencePointerWarnings(file, line).");
  }

 private:
  struct Finding {
    const SiteEntry* holder;
    const SiteEntry* target;
    const char* allocator;
    std::size_t offset;
    std::size_t times;
  };
  static constexpr std::size_t kMostFindings = 128;
  static constexpr std::size_t kMostShown = 32;

  [[nodiscard]] Record* Begin() const noexcept { return targets_; }
  [[nodiscard]] Record* End() const noexcept { return targets_ + target_count_; }

  void VisitLedgers(FunctionRef<void(const Ledger&)> visit) const noexcept {
    for (AllocatorBase* each : {&level_, stack_}) {
      if (each == nullptr) continue;
      const Hold hold(LedgerOf(*each).lock);
      visit(LedgerOf(*each));
    }
  }

  void Consider(const Record& holder, const AllocatorBase& owner, std::size_t offset,
                std::uintptr_t word) noexcept {
    const Record& target = std::upper_bound(
        Begin(), End(), word, [](std::uintptr_t p, const Record& r) { return p < r.address; })[-1];
    // The level's own object may live in a block, and points into the level, of course.
    const bool in_level_object = holder.address + offset - Address(level_.facade.load()) < sizeof(Level);
    if (!target.Contains(word) || in_level_object) return;
    for (const SiteEntry* site : {holder.site, target.site}) {
      if (IsSilenced({site->file, site->line})) return;
    }
    const char* allocator = InternText(owner.name);
    Finding* found = std::find_if(findings_, findings_ + count_, [&](const Finding& f) {
      return f.holder == holder.site && f.target == target.site && f.allocator == allocator;
    });
    if (found != findings_ + count_) {
      ++found->times;
    } else if (count_ != kMostFindings) {
      findings_[count_++] = {holder.site, target.site, allocator, offset, 1};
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

}  // namespace

constinit Relaxed<bool> g_levels_end{false};

// It reads first, so that pages that nobody has written still take no memory. Even that has a price, hence a
// limit.
void ClearLeftovers(std::uintptr_t address, std::size_t bytes) noexcept {
  const std::uintptr_t end = AlignDown(address + Min(bytes, 4 * kMiB), 8);
  for (std::uintptr_t at = AlignUp(address + kFilledBytes, 8); at < end; at += 8) {
    if (Peek<std::uint64_t>(at) != 0) Store(at, 0);
  }
}

void WarnOfPointersInto(AllocatorBase& level) noexcept {
  const EngineWork work;
  Scan scan(level);
  if (!scan.HasTargets()) return;
  VisitAllocators([&scan](AllocatorBase& allocator) { scan.Search(allocator); });
  scan.Print();
}

}  // namespace detail

void SilencePointerWarnings(std::string_view file, int line) noexcept {
  void* memory = detail::AllocBookkeeping(sizeof(detail::Silence) + file.size());
  if (memory == nullptr) return;
  char* text = static_cast<char*>(memory) + sizeof(detail::Silence);
  auto* silence =
      ::new (memory) detail::Silence{detail::g_silences.load(), {text, file.copy(text, file.size())}, line};
  while (!detail::g_silences.compare_exchange_weak(silence->next, silence)) {
  }
}

STRATA_DETAIL_END
