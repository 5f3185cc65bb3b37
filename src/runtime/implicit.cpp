#include "strata/runtime/implicit.hpp"

#include "../core/damage.hpp"
#include "../core/sampling.hpp"
#include "../tracking/tracking.hpp"
#include "small_realloc.hpp"
#include "strata/allocators/detail/fixed_engine.hpp"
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

bool IsInnermost(const AllocatorBase& target) noexcept {
  const ThreadState* thread = ThisThread();
  return thread->scope != nullptr ? thread->scope->allocator == &target : thread != &g_no_thread;
}

STRATA_DETAIL_NOINLINE void* AllocInTarget(std::size_t size, std::size_t align, const Origin& origin,
                                           bool may_fail) {
  AllocatorRef target(TargetFor(size, align));
  const auto source = Access::SourceOf(target);
  void* p = may_fail ? source.TryTake(size, align, origin) : source.Take(size, align, origin);
  if (AllocatorBase& base = Access::Base(target); !kDebug && IsInnermost(base))
    base.engine->FillShortcut(ThisThread()->shortcut);
  return p;
}

template <bool kMayFail>
STRATA_DETAIL_NOINLINE void* AllocPastPool(std::size_t size, std::size_t align, Site site, const void* caller,
                                           Origin::Kept contents) {
  const Origin origin(site, contents, caller);
  void* p = AllocInCache(ThisThread()->shortcut.cache, size, align);
  return p != nullptr ? FinishAlloc(p, nullptr, size, align, origin)
                      : AllocInTarget(size, align, origin, kMayFail);
}

// A pool's pop needs no stack frame, so it comes first. Inline, it would lengthen every call of `Alloc`.
template <bool kMayFail>
STRATA_DETAIL_INLINE void* AllocOutOfLine(std::size_t size, std::size_t align, Site site, const void* caller,
                                          Origin::Kept contents) {
  if (FixedEngine* pool = ThisThread()->shortcut.pool; pool != nullptr && !IsDetoured()) {
    if (void* p = pool->AllocFast(size, align)) return p;
  }
  return AllocPastPool<kMayFail>(size, align, site, FromCaller({site, contents, caller}).caller, contents);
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
  AllocatorBase* owner = p != nullptr ? OwnerOfBlock(p, site) : nullptr;
  if (owner == nullptr) return;
  // A pool's long way checks more than its inline path does.
  owner->traits.general ? AllocatorRef(*owner).Free(p, site) : owner->Free(p, site);
}

STRATA_DETAIL_NOINLINE void FreePastPool(void* p, Site site) {
  Page* page = kDebug ? nullptr : FindPage(p);
  if (page == nullptr || page->cache.Get() == nullptr || WatcherOfFree(p) != nullptr || IsUnderRule() ||
      !FreeInCache(page, p))
    return FreeInOwner(p, site);
  ReportAnyNotedDamage(site);
}

}  // namespace

void* AllocMiss(std::size_t size, std::size_t align, const char* file, int line, const void* caller,
                Origin::Kept contents) {
  return AllocOutOfLine<false>(size, align, {file, line}, caller, contents);
}

void* TryAllocMiss(std::size_t size, std::size_t align, const char* file, int line, const void* caller,
                   Origin::Kept contents) {
  return AllocOutOfLine<true>(size, align, {file, line}, caller, contents);
}

void FreeMiss(void* p, const char* file, int line, Page* page) {
  if (FixedEngine* pool = ThisThread()->shortcut.pool; pool != nullptr && !IsDetoured() && pool->FreeFast(p))
    return;
  if (page != nullptr && page->kind.Get() == PageKind::kChunk) {
    if (const AllocatorBase* owner = page->owner.Get(); owner != nullptr && owner->traits.bump) return;
  }
  if (!PushAfterMiss(page, p)) FreePastPool(p, {file, line});
}

void* NewObject(AllocatorBase* allocator, std::size_t size, std::size_t align, Site site, bool may_fail,
                const void* caller) {
  const Origin origin = FromCaller({site, {.has_destructor = true}, caller});
  if (allocator == nullptr)
    return may_fail ? ImplicitSource::TryTake(size, align, origin)
                    : ImplicitSource::Take(size, align, origin);
  if (allocator->HasBuffer()) {
    Fault(ErrorKind::kInvalidCall, allocator->name, site)
        .Say("new names \"%s\", which has a .buffer, so delete could not find it. ", allocator->name)
        .Say("Use its own New and Delete, or let it take pages.")
        .ReportFatal();
  }
  AllocatorRef named(*allocator);
  return Access::SourceOf(named).Take(size, align, origin);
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
  void* p = detail::ImplicitSource::TryTake(size, align, origin);
  return p != nullptr ? std::memset(p, 0, size) : nullptr;
}

void* Realloc(void* p, std::size_t size, std::size_t align, Site site) {
  if (p == nullptr) return detail::ImplicitSource::Take(size, align, detail::FromCaller(site));
  if (void* moved = detail::ReallocInBucket(p, size, align)) return moved;
  detail::AllocatorBase* owner = detail::OwnerOfBlock(p, site);
  return owner != nullptr ? owner->Realloc(p, size, align, detail::FromCaller(site)) : nullptr;
}

void* TryRealloc(void* p, std::size_t size, std::size_t align, Site site) {
  if (p == nullptr) return detail::ImplicitSource::TryTake(size, align, detail::FromCaller(site));
  if (void* moved = detail::ReallocInBucket(p, size, align)) return moved;
  detail::AllocatorBase* owner = detail::OwnerOfBlock(p, site);
  return owner != nullptr ? owner->TryRealloc(p, size, align, detail::FromCaller(site)) : nullptr;
}

std::size_t UsableSize(const void* p, Site site) {
  detail::AllocatorBase* owner = p != nullptr ? detail::OwnerOfBlock(p, site) : nullptr;
  return owner != nullptr ? owner->UsableSize(p, site) : 0;
}

}  // namespace STRATA_DETAIL_NAMESPACE
