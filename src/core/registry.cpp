#include "core/lists.hpp"

// Both variants define this name, so a binary cannot link both. One is thread-local, because an ELF linker
// accepts two shared libraries with the same symbol unless the two disagree on that.
extern "C" {
#if STRATA_DETAIL_DEBUG && defined(__ELF__)
thread_local int strata_link_only_one_variant = 1;
#else
int strata_link_only_one_variant = 1;
#endif
}

STRATA_DETAIL_BEGIN
namespace detail {

constinit SpinLock g_built_in_lock{LockRank::kBuiltIn};

namespace {

constinit SpinLock g_lock{LockRank::kAllocators};
constinit List<AllocatorBase> g_allocators;
constinit List<AllocatorBase, &AllocatorBase::buffer_links> g_with_buffers;

// Walks the list, and holds only its current allocator in place.
class Visit : Immovable {
 public:
  ~Visit() {
    if (current_ == nullptr) return;
    const Hold hold(g_lock);
    Leave();
  }

  [[nodiscard]] AllocatorBase* Next(bool even_closing) noexcept {
    const Hold hold(g_lock);
    AllocatorBase* next = current_ != nullptr ? current_->links.next : g_allocators.Front();
    while (next != nullptr && !next->listed && !even_closing) next = next->links.next;
    if (current_ != nullptr) Leave();
    if (next != nullptr) ++next->visitors;
    current_ = next;
    return next;
  }

 private:
  // The count is already zero in the child of a visitor that forked.
  void Leave() noexcept { current_->visitors -= current_->visitors != 0 ? 1 : 0; }

  AllocatorBase* current_ = nullptr;
};

}  // namespace

void Enlist(AllocatorBase& allocator) noexcept {
  const Hold hold(g_lock);
  for (AllocatorBase* host = g_with_buffers.Front(); host != nullptr; host = host->buffer_links.next) {
    if (host->InBuffer(&allocator)) host->has_guests.store(true, std::memory_order_relaxed);
  }
  g_allocators.PushBack(&allocator);
  if (allocator.HasBuffer()) g_with_buffers.PushBack(&allocator);
  allocator.listed = true;
}

void Delist(AllocatorBase& allocator) noexcept {
  for (unsigned attempt = 0;; Backoff(attempt++)) {
    const Hold hold(g_lock);
    allocator.listed = false;
    if (allocator.visitors != 0) continue;
    g_allocators.Remove(&allocator);
    if (allocator.HasBuffer()) g_with_buffers.Remove(&allocator);
    return;
  }
}

AllocatorBase* FindAllocator(FunctionRef<bool(AllocatorBase&)> test) noexcept {
  const Hold hold(g_lock);
  AllocatorBase* allocator = g_allocators.Front();
  while (allocator != nullptr && !(allocator->listed && test(*allocator))) allocator = allocator->links.next;
  return allocator;
}

void VisitAllocators(FunctionRef<void(AllocatorBase&)> visit) {
  Visit walk;
  while (AllocatorBase* allocator = walk.Next(false)) visit(*allocator);
}

void VisitEvenClosing(FunctionRef<void(AllocatorBase&)> visit) {
  Visit walk;
  while (AllocatorBase* allocator = walk.Next(true)) visit(*allocator);
}

void FreezeAllocators() noexcept {
  g_built_in_lock.Lock();
  g_lock.Lock();
}

AllocatorBase* FrozenAllocators() noexcept { return g_allocators.Front(); }

void ThawAllocators(bool in_child) noexcept {
  if (in_child) {
    // Other threads' scopes may be half linked, so the one thread that is left counts its own afresh.
    for (AllocatorBase* each = g_allocators.Front(); each != nullptr; each = each->links.next) {
      each->visitors = 0;
      each->scopes.store(0);
    }
    for (ScopeNode* node = ThisThread()->scope; node != nullptr; node = node->outer)
      ++node->allocator->scopes;
  }
  g_lock.Unlock();
  g_built_in_lock.Unlock();
}

}  // namespace detail
STRATA_DETAIL_END
