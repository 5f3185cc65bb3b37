// Explaining a bad pointer, a damaged block, or a second thread.
#include <cstdio>

#include "../../base/wording.hpp"
#include "../../core/guarded.hpp"
#include "../../core/registry.hpp"
#include "../../pages/page_lock.hpp"
#include "../../stacks/interned.hpp"
#include "../ledger/ledger.hpp"
#include "history.hpp"
#include "strata/core/message.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {
namespace {

// A copy of what a ledger or the history knows about an address.
struct Sighting {
  [[nodiscard]] explicit operator bool() const noexcept { return site != nullptr; }

  std::uintptr_t address = 0;
  std::size_t size = 0;
  const SiteEntry* site = nullptr;
  const SiteEntry* freed_at = nullptr;
  const char* name = "";
  std::optional<Fate> fate{};                // None while it lives.
  const AllocatorBase* allocator = nullptr;  // Only to compare with.
  bool in_buffer = false;
};

Sighting SightingOf(const EndedBlock& ended) noexcept {
  return {ended.address, ended.size, ended.site, ended.freed_at, ended.allocator, ended.fate};
}

// The smallest block around `p`, since a block may be another allocator's buffer. `margin` widens each.
Sighting SearchLedgers(const void* p, const AllocatorBase* preferred, std::size_t margin) {
  Sighting best;
  VisitAllocators([&](AllocatorBase& allocator) {
    if (!allocator.Owns(p)) return;
    const char* name = InternText(allocator.name);
    const auto consider = [&](const Record& record, const SiteEntry* freed_at) {
      if (Address(p) - (record.address - margin) >= Max(record.size, 1) + 2 * margin) return;
      if (best && record.size + (best.allocator == preferred ? 1 : 0) > best.size) return;
      best = {record.address, record.size, record.site, freed_at,
              name,           {},          &allocator,  allocator.HasBuffer()};
      if (record.freed) best.fate = Fate::kFreed;
    };
    Ledger& ledger = LedgerOf(allocator);
    const Hold hold(ledger.lock);
    ledger.records.ForEach([&](const Record& record) { consider(record, nullptr); });
    for (std::size_t i = 0; i != ledger.quarantine.Size(); ++i)
      consider(ledger.quarantine[i].record, ledger.quarantine[i].at);
  });
  return best;
}

// A block that is still in a ledger explains more than one that has gone, unless it is just the buffer
// around that one.
Sighting Search(const void* p, const AllocatorBase* preferred, std::size_t margin) {
  const Sighting seen = SearchLedgers(p, preferred, margin);
  const bool in_buffer = preferred != nullptr && preferred->InBuffer(p) && seen.allocator != preferred;
  if (seen && (seen.address == Address(p) || !in_buffer)) return seen;
  const std::optional<EndedBlock> ended = FindEndedBlock(Address(p));
  return ended.has_value() ? SightingOf(*ended) : seen;
}

// `4 bytes into Enemy (game.cpp:12) of "resident", which was freed at game.cpp:20`
class AddressText {
 public:
  // Unless it `may_look_up` a call stack, it takes no lock.
  AddressText(std::uintptr_t p, const Sighting& seen, bool may_look_up = true) noexcept {
    const auto place_of = [may_look_up](const SiteEntry& site) {
      return may_look_up ? PlaceOf(site) : Site(site.file, site.line);
    };
    char where[80] = "";
    const std::size_t offset = p - seen.address;
    if (p < seen.address) {
      std::snprintf(where, sizeof where, "%zu byte%s before ", 0 - offset, Plural(0 - offset));
    } else if (offset != 0 && offset >= seen.size) {
      std::snprintf(where, sizeof where, "at offset %zu, past the %zu byte%s of ", offset, seen.size,
                    Plural(seen.size));
    } else if (offset != 0) {
      std::snprintf(where, sizeof where, "%zu byte%s into ", offset, Plural(offset));
    }
    static constexpr const char* kFates[] = {", which has ended",      ", released when its frame ended",
                                             ", released by a Rewind", ", which has been reset or destroyed",
                                             ", which was freed",      ", released by a Restore"};
    const Site freed = seen.freed_at != nullptr ? place_of(*seen.freed_at) : Site();
    char at[320] = "";
    if (freed.file[0] != '\0') std::snprintf(at, sizeof at, " at %.300s:%d", freed.file, freed.line);
    std::snprintf(text_, sizeof text_, "%s%s of %s\"%.200s\"%s%s", where,
                  BlockText(*seen.site, place_of(*seen.site), nullptr).Get(),
                  seen.fate == Fate::kLevelEnded ? "level " : "", seen.name,
                  seen.fate.has_value() ? kFates[static_cast<std::size_t>(*seen.fate)] : "", at);
  }
  [[nodiscard]] const char* Get() const noexcept { return text_; }

 private:
  char text_[1536];
};

// Ends a message with the call stacks that stand in for missing sites.
Fault& SayStacks(Fault& fault, const Sighting& seen) noexcept {
  constexpr int kMostShown = 5;
  for (const auto& [heading, site] : {std::pair{"allocated", seen.site}, std::pair{"freed", seen.freed_at}}) {
    if (site == nullptr || site->HasFile() || site->stack.empty()) continue;
    fault.Say("\n  %s by", heading);
    int shown = 0;
    LookUp(site->stack);
    ShowStack(site->stack, [&](const ShownFrame& frame) {
      if (char room[1024]; shown++ < kMostShown) fault.Say("\n    %s", frame.Spell(room));
    });
  }
  if (!seen.site->HasFile() && !g_call_stacks && !TracksMalloc() && PlaceOf(*seen.site).file[0] == '\0')
    fault.Say("%sSetCallStacks(true) shows who allocated it.", seen.site->stack.empty() ? " " : "\n  ");
  return fault;
}

// A call with no site, such as a `delete`, is found on this thread's stack if call stacks are on.
Site OrCaller(Site site) noexcept {
  const SiteEntry* call = site.file[0] == '\0' && (g_call_stacks || TracksMalloc())
                              ? InternSiteAndStack({}, kMostFrames)
                              : nullptr;
  return call != nullptr ? PlaceOf(*call) : site;
}

Fault Begin(ErrorKind kind, const char* name, const char* headline, const void* p, Site site) noexcept {
  Fault fault(kind, name, OrCaller(site));
  fault.Say("%s", headline).SaySite().Say(": %p ", p);
  return fault;
}

Fault ExplainBlock(const Sighting& seen, const AllocatorBase* given_to, const void* p, Site site,
                   bool frees) noexcept {
  const auto begin = [&](ErrorKind kind, const char* headline) {
    const char* name = kind == ErrorKind::kWrongAllocator && given_to != nullptr ? given_to->name : seen.name;
    return Begin(kind, name, headline, p, site).Say("is %s", AddressText(Address(p), seen).Get());
  };
  if (seen.fate == Fate::kFreed) {
    return begin(ErrorKind::kDoubleFree, frees ? "double free" : "use after free")
        .Say(". Free a block once, and do not use it afterwards.");
  }
  if (seen.fate.has_value()) {
    return begin(ErrorKind::kEndedLifetime, "ended lifetime")
        .Say(". Drop the pointer, or allocate the block where it lives long enough.");
  }
  if (seen.address != Address(p)) {
    return begin(ErrorKind::kInvalidPointer, "interior pointer")
        .Say(". Pass the address that was allocated, or give the base class a virtual destructor.");
  }
  if (seen.allocator == given_to)
    return begin(ErrorKind::kInvalidPointer, "pointer to a movable object")
        .Say(". Delete it through its handle.");
  Fault fault = begin(ErrorKind::kWrongAllocator, "wrong allocator");
  if (given_to != nullptr) fault.Say(", but went to \"%s\"", given_to->name);
  return fault.Say(seen.in_buffer ? ". An allocator with a .buffer is used through its own members."
                                  : ". Give it to its own allocator, or to strata::Free.");
}

bool IsInEndedPage(const void* p) noexcept {
  const Page* page = FindPage(p);
  return page != nullptr && page->kind.Get() == PageKind::kEnded;
}

bool IsGuardedFor(const AllocatorBase* allocator, const void* p) noexcept {
  return GuardAround(p) != nullptr && (allocator == nullptr || !allocator->InBuffer(p));
}

// What one ledger knows, if nobody has its lock.
Sighting Glimpse(AllocatorBase& allocator, std::uintptr_t p) noexcept {
  Sighting seen;
  Ledger& ledger = LedgerOf(allocator);
  const TryHold hold(ledger.lock);
  if (!hold) return seen;
  const auto consider = [&](const Record& record, const SiteEntry* freed_at) {
    if (!record.Contains(p)) return;
    seen = {record.address, record.size, record.site, freed_at, allocator.name};
    if (record.freed) seen.fate = Fate::kFreed;
  };
  ledger.records.ForEach([&](const Record& record) { consider(record, nullptr); });
  for (std::size_t i = 0; i != ledger.quarantine.Size(); ++i)
    consider(ledger.quarantine[i].record, ledger.quarantine[i].at);
  return seen;
}

Fault Explain(const AllocatorBase* given_to, const void* p, Site site, bool frees) {
  if (const Sighting seen = Search(p, given_to, 0)) {
    Fault fault = ExplainBlock(seen, given_to, p, site, frees);
    return SayStacks(fault, seen);
  }
  const char* name = given_to != nullptr ? given_to->name : "";
  if (IsInEndedPage(p)) {
    return Begin(ErrorKind::kEndedLifetime, name, "ended lifetime", p, site)
        .Say("is in the memory of an ended level or frame. ")
        .Say("Drop the pointer, or allocate the block where it lives long enough.");
  }
  if (FindPage(p) != nullptr || (given_to != nullptr && given_to->InBuffer(p))) {
    return Begin(ErrorKind::kInvalidPointer, name, "stray pointer", p, site)
        .Say("is in Strata's memory, but is no live block. ")
        .Say("If it was freed long ago, SetQuarantineSize remembers more.");
  }
  return Begin(ErrorKind::kInvalidPointer, name, "foreign pointer", p, site)
      .Say("is not from Strata. ")
      .Say(TracksMalloc()
               ? "Free only what malloc or new gave, and nothing static or on a stack."
               : "Give it back the way it came: to free or delete, or not at all if it is not on a heap.");
}

}  // namespace

void tracking::ReportBadPointer(AllocatorBase* allocator, const void* p, Site site) {
  if (IsGuardedFor(allocator, p)) return detail::ReportBadPointer(allocator, p, site);
  Explain(allocator, p, site, true).Report();
}

void ReportBadUse(AllocatorBase* allocator, const void* p, Site site) {
  if (IsGuardedFor(allocator, p)) return ReportBadPointer(allocator, p, site);
  Explain(allocator, p, site, false).Report();
}

void DescribeTracked(const void* p, Text& text) noexcept {
  if (text.Length() != 0 || GuardAround(p) != nullptr) return;
  Sighting seen;
  AllocatorBase* owner = nullptr;
  if (const TryPageLock lock; lock) owner = OwnerOf(p);
  if (owner != nullptr) seen = Glimpse(*owner, Address(p));
  if (const TryHold hold(g_history_lock); hold && !seen) {
    if (const std::optional<EndedBlock> ended = FindEndedBlockLocked(Address(p))) seen = SightingOf(*ended);
  }
  if (!seen) return;
  const char* headline = !seen.fate.has_value()      ? ""
                         : seen.fate == Fate::kFreed ? "use after free: "
                                                     : "ended lifetime: ";
  text.Say("%s%p is %s.", headline, p, AddressText(Address(p), seen, false).Get());
  if (!seen.site->HasFile()) SayRawStack(text, "allocated", seen.site->stack);
}

void PrintWhatIsAt(const void* p) {
  const AllocatorBase* holder = nullptr;
  VisitBuffersAround(p, [&holder](AllocatorBase& each) {
    if (holder == nullptr || each.id < holder->id) holder = &each;
  });
  if (const Sighting seen = Search(p, holder, kRedZone)) {
    PrintLine("strata: %p is %s.", p, AddressText(Address(p), seen).Get());
  } else if (holder != nullptr || FindPage(p) != nullptr) {
    PrintLine("strata: %p is in no live block. It was freed long ago, or moved by compaction.", p);
  }
}

bool tracking::MayDelete(AllocatorBase* allocator, const void* p, bool maybe_base, Site site) {
  AllocatorBase* owner = allocator != nullptr && allocator->HasBuffer() ? allocator : OwnerOf(p);
  // An allocator's buffer may lie in a guarded block.
  const void* const recorded = owner != nullptr && owner->HasBuffer() ? p : ShadowOf(p);
  if (allocator != nullptr && (owner == nullptr || owner->level != allocator)) owner = allocator;
  const SiteEntry* made = nullptr;
  if (owner != nullptr) {
    const LedgerWork work(*owner);
    const Record* record = RecordAround(*owner, Address(recorded));
    if (record != nullptr && (maybe_base || record->address == Address(recorded))) made = record->site;
  }
  if (made == nullptr) {
    tracking::ReportBadPointer(owner, p, site);
    return false;
  }
  if (made->scoped) {
    Begin(ErrorKind::kInvalidCall, owner->name, "Delete of a scoped object", p, site)
        .Say("is %s, made by NewScoped. Its destructor runs when its memory is released.",
             BlockText(*made).Get())
        .Report();
  }
  return !made->scoped;
}

bool TrackedAllocator::MayDelete(const void* p, bool maybe_base, Site site) {
  return tracking::MayDelete(this, p, maybe_base, site);
}

void ReportDamage(const AllocatorBase& allocator, const Damage& damage, Site noticed_at) {
  ExplainDamage(allocator, damage, noticed_at).Report();
}

Fault ExplainDamage(const AllocatorBase& allocator, const Damage& damage, Site noticed_at) noexcept {
  const Record& record = damage.record;
  Sighting seen{record.address, record.size, record.site, damage.freed_at, allocator.name};
  if (record.freed)
    seen.fate = !allocator.traits.bump         ? Fate::kFreed
                : allocator.traits.thread_safe ? Fate::kFrameEnded
                                               : Fate::kRewound;
  Fault fault(damage.kind, allocator.name, noticed_at);
  fault.Say("%s", record.freed                         ? "write after free"
                  : damage.kind == ErrorKind::kOverrun ? "overrun"
                                                       : "underrun");
  if (noticed_at.file[0] != '\0') fault.Say(", noticed").SaySite();
  fault.Say(": something wrote at offset %td of the %zu byte%s of ", damage.offset, record.size,
            Plural(record.size));
  fault.Say("%s", AddressText(record.address, seen).Get())
      .Say(". Build with -fsanitize=address to stop at the write itself.");
  return SayStacks(fault, seen);
}

void TrackedAllocator::ReportIntruder(Site site) {
  Fault fault(ErrorKind::kConcurrentUse, name, site);
  fault.Say("two threads are inside \"%s\" at once", name);
  if (site.file[0] != '\0') fault.Say("; the second came").SaySite();
  fault.Say(". A %s serves one thread at a time: wrap it in Locked, or use a Heap.", traits.kind).Report();
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail
