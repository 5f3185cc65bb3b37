#include "strata/allocators/stack_allocator.hpp"

#include <optional>

#include "../core/guarded.hpp"
#include "../core/sampling.hpp"
#include "../tracking/tracking.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

StackEngine::StackEngine(AllocatorBase& owner, std::size_t least_growth) noexcept
    : core_(owner.account, owner.buffer, least_growth), owner_(owner) {}

StackEngine::Marker StackEngine::Mark() {
  const AllocatorLock lock(owner_);
  Marker marker;
  marker.allocator_id_ = owner_.id;
  marker.position_ = core_.Position();
  marker.newest_ = newest_;
  marker.finalizers_ = finalizers_;
  marker.samples_ = owner_.sampled.taken.Get();
  if constexpr (kDebug) marker.blocks_ = tracking::BlockCount(owner_);
  return marker;
}

// Whether the top is below the marker, or has plainly been. Rewinding to such a one could leave a finalizer
// in released memory.
bool StackEngine::IsOutdated(const Marker& marker) {
  const AllocatorLock lock(owner_);
  if (marker.position_ > core_.Position() || marker.finalizers_ > finalizers_) return true;
  if constexpr (kDebug) {
    if (marker.blocks_ > tracking::BlockCount(owner_)) return true;
  }
  const Finalizer* kept = newest_;
  for (std::size_t count = finalizers_; count != marker.finalizers_; --count) kept = kept->older;
  return kept != marker.newest_;
}

void StackEngine::Rewind(const Marker& marker, Site site) {
  const bool foreign = marker.allocator_id_ != owner_.id;
  if (foreign || IsOutdated(marker)) {
    Fault(ErrorKind::kInvalidArgument, owner_.name, site)
        .Say("Rewind of \"%s\"", owner_.name)
        .SaySite()
        .Say(foreign ? " got a marker that is not this stack's. Take it with Mark() on the same stack."
                     : " got a marker that is or was above the top. Rewind to markers newest first, and not "
                       "after a Reset.")
        .Report();
    return;
  }
  const Marker target = marker;  // It may lie in the memory that is about to go.
  const auto goes = [&](const void* shadow) { return core_.IsAbove(shadow, target.position_); };
  FinalizeDownTo(target.finalizers_);
  if (owner_.has_guests.Get()) {
    // Under `Locked`, another thread may trim. Its lock cannot be taken inside the search, under the list's.
    std::optional<AllocatorLock> lock;
    if (owner_.locked.load(std::memory_order_relaxed)) lock.emplace(owner_, site);
    owner_.CloseGuests([&](RangeSearch search) {
      AllocatorBase* guest = core_.SearchAbove(target.position_, search);
      return guest != nullptr ? guest : SearchGuarded(owner_, true, goes, search);
    });
  }
  // Under `Locked`, `goes` needs the lock, which must not be held while an error is reported.
  InspectGuarded(
      owner_,
      [&](const void* shadow) { return owner_.locked.load(std::memory_order_relaxed) || goes(shadow); },
      site);
  if constexpr (kDebug) tracking::InspectRange(owner_, target.blocks_, SIZE_MAX);
  const AllocatorLock lock(owner_, site);
  if constexpr (kDebug) tracking::ForgetRange(owner_, target.blocks_, SIZE_MAX);
  ShowRelease(owner_, Watcher::Blocks::kNewer, target.samples_);
  ReleaseGuarded(owner_, true, goes);
  if (target.position_ <= core_.Position()) core_.Rewind(target.position_);
}

void StackEngine::Remember(Finalizer* finalizer) {
  const AllocatorLock lock(owner_);
  finalizer->older = std::exchange(newest_, finalizer);
  ++finalizers_;
}

// One at a time and outside the lock, since a destructor may use the stack.
void StackEngine::FinalizeDownTo(std::size_t count) {
  for (;;) {
    const Finalizer* finalizer = nullptr;
    {
      const AllocatorLock lock(owner_);
      if (finalizers_ <= count) return;
      finalizer = std::exchange(newest_, newest_->older);
      --finalizers_;
    }
    finalizer->destroy(finalizer->object);
  }
}

void StackEngine::Finalize() noexcept { FinalizeDownTo(0); }

Result<void> StackEngine::Alloc(std::size_t size, std::size_t align) noexcept {
  return core_.Alloc(size, align);
}

bool StackEngine::Free(void* /*p*/) noexcept { return true; }

bool StackEngine::TakeBackLast(void* p, std::size_t size, std::size_t align) noexcept {
  const std::size_t gross = GrossSize(size, align);
  if (!core_.EndsWith(Address(p) - FrontZone(align), gross)) return false;
  if constexpr (kDebug) tracking::ForgetRange(owner_, tracking::BlockCount(owner_) - 1, SIZE_MAX);
  ShowFree(owner_, p);
  ReleaseGuarded(owner_, true, [p](const void* shadow) { return shadow == p; });
  core_.Rewind(core_.Position() - gross);
  return true;
}

bool TakeBackLast(AllocatorBase* allocator, void* p, std::size_t size, std::size_t align) {
  AllocatorBase* owner = allocator != nullptr && allocator->HasBuffer() ? allocator : OwnerOf(p);
  if (owner == nullptr || !owner->traits.bump) return false;
  const AllocatorLock lock(*owner);
  return owner->engine->TakeBackLast(owner->HasBuffer() ? p : ShadowOf(p), size, align);
}

void StackEngine::Clear() noexcept {
  core_.Clear();
  newest_ = nullptr;
  finalizers_ = 0;
}

Usage StackEngine::Count() noexcept { return {core_.Position(), 0}; }

bool StackEngine::Validate() noexcept {
  std::size_t count = 0;
  for (const Finalizer* finalizer = newest_; finalizer != nullptr; finalizer = finalizer->older) {
    if (++count > finalizers_ || !owner_.Owns(finalizer)) return false;
  }
  return count == finalizers_ && core_.Validate();
}

void StackEngine::Trim(Tidy /*tidy*/) noexcept {
  core_.Trim();
  core_.ForgetLastUse();
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail
