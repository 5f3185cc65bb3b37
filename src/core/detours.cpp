// The requests that the profile, guards, a rule or damage have taken off the usual way.
#include "../pages/sparse.hpp"
#include "damage.hpp"
#include "guarded.hpp"
#include "sampling.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

void* FinishOnDetour(void* p, AllocatorBase* allocator, std::size_t size, std::size_t align,
                     const Origin& origin) {
  AllocatorBase& owner = allocator != nullptr ? *allocator : *OwnerOf(p);
  if (const Watcher* watcher = g_watcher.Get(); watcher != nullptr && CountsDownToSample(size))
    p = watcher->sample(p, &owner, size, origin);
  if (const Guards* guards = g_guards.Get(); guards != nullptr && HasDetour(kGuarding) && !IsUnderRule())
    p = guards->draw(owner, p, size, align, origin);
  Undo free([&] { owner.Free(p, origin.site); });  // If the handler throws.
  ReportAnyNotedDamage(origin.site);
  free.Cancel();
  return p;
}

void AllocatorBase::ReportForbidden(const char* call, Site site) const {
  Fault(ErrorKind::kForbidden, name, site)
      .Say("%s", call)
      .SaySite()
      .Say(" breaks the rule \"%s\", which forbids allocations: \"%s\" ", ThisThread()->rule->name, name)
      .Say(traits.general
               ? "may lock or fault. Allocate beforehand, or from a pool or an allocator with a .buffer."
               : "needs a new page. Give it a .reserve or a .buffer that is large enough.")
      .Report();
}

Result<void> AllocatorBase::AllocUnderRule(std::size_t size, std::size_t align, const Origin& origin) {
  bool forbidden = traits.general && !HasBuffer();
  if (!traits.general && !HasBuffer()) {
    ThisThread()->refuses_pages = true;
    const Undo allow([] { ThisThread()->refuses_pages = false; });
    const Result<void> block = Place(size, align, origin);
    if (block) return block;
    forbidden = block.refusal.reason == Refusal::kForbidden;
  }
  if (forbidden) ReportForbidden("a request", origin.site);
  const RuleLifted lifted;
  const Result<void> block = Place(size, align, origin);
  return block ? block : AllocAfterMakingRoom(block.refusal, size, align, origin);
}

GuardedBlock* AllocatorBase::LiveGuardedAt(const void* p) const noexcept {
  GuardedBlock* block = HasBuffer() ? nullptr : GuardAround(p);
  return block != nullptr && block->owner.Get() == this && block->address == Address(p) ? block : nullptr;
}

// A stack's or frame's block keeps its guard until its memory is really released.
void AllocatorBase::FreeOnDetour(void* p, Site site) {
  if (const GuardedBlock* around = HasBuffer() ? nullptr : GuardAround(p)) {
    const AllocatorBase* owner = around->owner.Get();
    if (owner != nullptr && owner->traits.bump && (owner == this || owner->level == this)) return;
  }
  if (IsUnderRule() && traits.general && !HasBuffer()) ReportForbidden("a free", site);
  if (GuardedBlock* block = LiveGuardedAt(p)) {
    p = block->shadow;
    if (!g_guards.Get()->free(*block, site)) return;
  }
  if (!traits.bump) ShowFree(*this, p);
  Release(p, site);
  ReportAnyNotedDamage(site);
}

// The shadow is resized as any block would be. The user's block always moves.
Result<void> AllocatorBase::MoveGuarded(GuardedBlock& block, std::size_t size, std::size_t align,
                                        Origin origin) {
  const Result<void> shadow = Move(block.shadow, Measure(block.shadow, origin.site), size, align, origin);
  if (!shadow) return shadow;
  void* moved = HasDetour(kGuarding) && !IsUnderRule()
                    ? g_guards.Get()->place(*this, shadow.value, size, align, origin)
                    : shadow.value;
  CopySparsely(Address(moved), block.address, Min(block.size, size));
  static_cast<void>(g_guards.Get()->free(block, origin.site));
  return moved;
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail
