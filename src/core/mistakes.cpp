// Putting the mistakes that every variant stops into words: a pointer that is no block, and damage to free
// memory.
#include "../base/wording.hpp"
#include "damage.hpp"
#include "events.hpp"
#include "guarded.hpp"
#include "registry.hpp"
#include "strata/core/message.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {
namespace {

constexpr const char* kToLearnMore =
    kDebug ? ""
           : " To learn more, build with STRATA_DEBUG=1, or call StartGuards (strata_start_guards in C).";

bool IsFreedIn(AllocatorBase& owner, const void* p) {
  const Page* page = FindPage(p);
  if (!owner.HasBuffer() && page->kind.Get() < PageKind::kBucket) return false;
  const AllocatorLock lock(owner);
  return owner.engine->IsFreed(p);
}

}  // namespace

bool ReportIfFreed(AllocatorBase* allocator, const void* p, Site site) {
  AllocatorBase* owner = allocator != nullptr && allocator->InBuffer(p) ? allocator : OwnerOf(p);
  if (owner != nullptr ? !owner->traits.general || !IsFreedIn(*owner, p) : FindPage(p) == nullptr)
    return false;
  ReportBadPointer(allocator, p, site);
  return true;
}

void ReportBadPointer(AllocatorBase* allocator, const void* p, Site site) {
  const bool in_buffer = allocator != nullptr && allocator->InBuffer(p);
  if (const GuardedBlock* block = in_buffer ? nullptr : GuardAround(p))
    return g_guards.Get()->report(*block, allocator, p, site);
  AllocatorBase* owner = in_buffer ? allocator : OwnerOf(p);
  const bool wrong = owner != nullptr && allocator != nullptr && owner != allocator;
  // A block that was the last of its page, or had pages of its own, has left no trace.
  const bool freed =
      owner != nullptr ? !wrong && IsFreedIn(*owner, p) : FindPage(p) != nullptr && Address(p) % 16 == 0;
  const AllocatorBase* named = allocator != nullptr ? allocator : owner;
  Fault fault(wrong   ? ErrorKind::kWrongAllocator
              : freed ? ErrorKind::kDoubleFree
                      : ErrorKind::kInvalidPointer,
              named != nullptr ? named->name : "", site);
  fault.Say(wrong ? "wrong allocator" : freed ? "double free" : "invalid pointer").SaySite().Say(": %p ", p);
  if (wrong) {
    fault.Say("was given to \"%s\", but belongs to \"%s\". Give it to its own allocator.", allocator->name,
              owner->name);
  } else if (freed && owner != nullptr) {
    fault.Say("is a block of \"%s\" that was freed already.%s", owner->name, kToLearnMore);
  } else if (freed) {
    fault.Say("is in pages that have been released: it was freed already, or its level has ended.%s",
              kToLearnMore);
  } else if (owner != nullptr) {
    fault.Say(
        "is in \"%s\", but is no live block: it points inside a block, was freed long ago, or has a "
        "handle.%s",
        owner->name, kToLearnMore);
  } else {
    fault.Say(
        "is a foreign pointer: it is not from Strata, or is from an allocator with a .buffer. Give it back "
        "the way it came: to that allocator's own Free, or to strata_free_in.");
  }
  fault.Report();
}

void ReportNotedDamage(Site site) {
  if ((g_detours.fetch_and(~std::uint32_t{kDamage}) & kDamage) == 0) return;
  const void* p = Pointer(LastDamage());
  // The innermost buffer, else the pages' owner. A copy, since another thread may end that allocator.
  char name[256] = "";
  if (const AllocatorBase* owner = OwnerOf(p)) Text{name}.Say("%s", owner->name);
  std::size_t least = SIZE_MAX;
  VisitBuffersAround(p, [&](const AllocatorBase& each) {
    if (each.buffer.size() < least) Text{name}.Say("%s", each.name);
    least = Min(least, each.buffer.size());
  });
  char known[1024];
  Text text(known);
  Announce(&Listener::describe, p, text);
  Fault fault(ErrorKind::kWriteAfterFree, name, site);
  fault.Say("write after free");
  if (site.file[0] != '\0') fault.Say(", noticed").SaySite();
  if (text.Length() != 0) return fault.Say(": %s", known).Report();
  fault.Say(": the free block at %p", p);
  if (name[0] != '\0') fault.Say(" of \"%s\"", name);
  fault
      .Say(" was written to after its free or by an overrun of its neighbour, or was freed twice.%s",
           kToLearnMore)
      .Report();
}

void AllocatorBase::PrintFlaw() noexcept {
  if (const Flaw flaw = TakeFlaw(); flaw.what != nullptr) {
    PrintLine("strata: \"%s\" is damaged: %s, at %p.%s", name, flaw.what, Pointer(flaw.address),
              kToLearnMore);
  } else {
    PrintLine("strata: \"%s\" is damaged: its counts do not match its blocks.%s", name, kToLearnMore);
  }
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail
