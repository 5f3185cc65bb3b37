#include "strata/runtime/implicit.hpp"

#include "../core/damage.hpp"
#include "../core/sampling.hpp"
#include "../tracking/tracking.hpp"
#include "small_realloc.hpp"
#include "strata/runtime/level.hpp"
#include "strata/runtime/object.hpp"

namespace STRATA_DETAIL_NAMESPACE {
namespace detail {
namespace {

// A request that no allocator could serve stays with the innermost, so that the error names that one.
AllocatorBase& TargetFor(std::size_t size, std::size_t align) noexcept {
  const ScopeNode* node = ThisThread()->scope;
  while (node != nullptr && !node->allocator->Accepts(size, align) && IsSaneRequest(size, align))
    node = node->outer;
  return node != nullptr ? *node->allocator : Access::Base(Resident());
}

// Lets the inline path find this thread's cache of the current allocator, if that is a heap.
void RememberCurrent(const AllocatorBase& target) noexcept {
  if (kDebug || !target.traits.thread_safe || !target.traits.general) return;
  ThreadState* thread = ThisThread();
  const bool innermost =
      thread->scope != nullptr ? thread->scope->allocator == &target : target.permanent.load();
  if (ThreadCache* cache =
          innermost ? static_cast<const HeapEngine*>(target.engine)->Cached(thread) : nullptr)
    thread->current = cache;
}

STRATA_DETAIL_NOINLINE void* AllocInTarget(std::size_t size, std::size_t align, Origin origin,
                                           bool may_fail) {
  AllocatorBase& target = TargetFor(size, align);
  void* p = may_fail ? target.TryAlloc(size, align, origin) : target.Alloc(size, align, origin);
  RememberCurrent(target);
  return p;
}

// Null after an error.
AllocatorBase* OwnerOfBlock(const void* p, Site site) {
  if (AllocatorBase* owner = OwnerOf(p)) return owner;
  if constexpr (kDebug) {
    tracking::ReportBadPointer(nullptr, p, site);
  } else {
    ReportBadPointer(nullptr, p, site);
  }
  return nullptr;
}

STRATA_DETAIL_NOINLINE void FreeInOwner(void* p, Site site) {
  if (AllocatorBase* owner = p != nullptr ? OwnerOfBlock(p, site) : nullptr) owner->Free(p, site);
}

}  // namespace

void* AllocMiss(std::size_t size, std::size_t align, Origin origin) {
  void* p = AllocInCache(ThisThread()->current, size, align);
  return p != nullptr ? FinishAlloc(p, nullptr, size, align, FromCaller(origin))
                      : AllocInTarget(size, align, FromCaller(origin), false);
}

void* TryAllocMiss(std::size_t size, std::size_t align, Origin origin) {
  void* p = AllocInCache(ThisThread()->current, size, align);
  return p != nullptr ? FinishAlloc(p, nullptr, size, align, FromCaller(origin))
                      : AllocInTarget(size, align, FromCaller(origin), true);
}

void FreeMiss(void* p, Site site) {
  Page* page = kDebug ? nullptr : FindPage(p);
  if (page == nullptr || page->cache.Get() == nullptr || WatcherOfFree(p) != nullptr || IsUnderRule() ||
      !FreeInCache(page, p))
    return FreeInOwner(p, site);
  ReportAnyNotedDamage(site);
}

void* NewObject(AllocatorBase* allocator, std::size_t size, std::size_t align, Site site, bool may_fail,
                const void* caller) {
  const Origin origin = FromCaller({site, {.has_destructor = true}, caller});
  if (allocator == nullptr)
    return may_fail ? TryAllocMiss(size, align, origin) : AllocMiss(size, align, origin);
  if (allocator->HasBuffer()) {
    Fault(ErrorKind::kInvalidCall, allocator->name, site)
        .Say("new names \"%s\", which has a .buffer, so delete could not find it. ", allocator->name)
        .Say("Use its own New and Delete, or let it take pages.")
        .ReportFatal();
  }
  return allocator->Alloc(size, align, origin);
}

}  // namespace detail

void* AllocZeroed(std::size_t size, std::size_t align, Site site) {
  const detail::Origin origin = detail::FromCaller(site);
  if (size >= detail::tune::kLeastSparse)
    return detail::TargetFor(size, align).AllocZeroed(size, align, origin);
  return std::memset(detail::ImplicitSource::Take(size, align, origin), 0, size);
}

void* TryAllocZeroed(std::size_t size, std::size_t align, Site site) {
  const detail::Origin origin = detail::FromCaller(site);
  if (size >= detail::tune::kLeastSparse)
    return detail::TargetFor(size, align).TryAllocZeroed(size, align, origin);
  void* p = detail::TryTake(size, align, origin);
  return p != nullptr ? std::memset(p, 0, size) : nullptr;
}

void* Realloc(void* p, std::size_t size, std::size_t align, Site site) {
  if (p == nullptr) return detail::ImplicitSource::Take(size, align, detail::FromCaller(site));
  if (void* moved = detail::ReallocInBucket(p, size, align)) return moved;
  detail::AllocatorBase* owner = detail::OwnerOfBlock(p, site);
  return owner != nullptr ? owner->Realloc(p, size, align, detail::FromCaller(site)) : nullptr;
}

void* TryRealloc(void* p, std::size_t size, std::size_t align, Site site) {
  if (p == nullptr) return detail::TryTake(size, align, detail::FromCaller(site));
  if (void* moved = detail::ReallocInBucket(p, size, align)) return moved;
  detail::AllocatorBase* owner = detail::OwnerOfBlock(p, site);
  return owner != nullptr ? owner->TryRealloc(p, size, align, detail::FromCaller(site)) : nullptr;
}

std::size_t UsableSize(const void* p, Site site) {
  detail::AllocatorBase* owner = p != nullptr ? detail::OwnerOfBlock(p, site) : nullptr;
  return owner != nullptr ? owner->UsableSize(p, site) : 0;
}

}  // namespace STRATA_DETAIL_NAMESPACE
