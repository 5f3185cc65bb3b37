#include <utility>

#include "core/buffer_index.hpp"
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
constinit BufferIndex g_buffers;
// Buffers nest, so their guests may have several hosts.
constinit GuestList g_in_buffers;

void AddGuest(AllocatorBase& host, GuestList& list, AllocatorBase& guest, GuestNode& node) noexcept {
  host.has_guests.store(true, std::memory_order_relaxed);
  if (node.list != nullptr) return;
  node = {{}, &guest, &list};
  list.nodes.PushBack(&node);
}

void RemoveGuest(GuestNode& node) noexcept {
  if (GuestList* list = std::exchange(node.list, nullptr)) {
    list->nodes.Remove(&node);
    ++list->removals;
  }
}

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

void Enlist(AllocatorBase& allocator, AllocatorBase* host) noexcept {
  const Hold hold(g_lock);
  // A level's stack ends with its level.
  if (allocator.level == nullptr) {
    if (host != nullptr) AddGuest(*host, host->guests, allocator, allocator.in_pages);
    g_buffers.VisitAround(&allocator, [&allocator](AllocatorBase& around) {
      AddGuest(around, g_in_buffers, allocator, allocator.in_buffer);
    });
  }
  g_allocators.PushBack(&allocator);
  if (allocator.HasBuffer()) g_buffers.Insert(allocator);
  allocator.listed = true;
}

void Delist(AllocatorBase& allocator) noexcept {
  for (unsigned attempt = 0;; Backoff(attempt++)) {
    const Hold hold(g_lock);
    allocator.listed = false;
    if (allocator.visitors != 0) continue;
    g_allocators.Remove(&allocator);
    if (allocator.HasBuffer()) g_buffers.Remove(allocator);
    RemoveGuest(allocator.in_pages);
    RemoveGuest(allocator.in_buffer);
    return;
  }
}

void VisitBuffersAround(const void* p, FunctionRef<void(AllocatorBase&)> visit) noexcept {
  const Hold hold(g_lock);
  g_buffers.VisitAround(p, [visit](AllocatorBase& allocator) {
    if (allocator.listed) visit(allocator);
  });
}

AllocatorBase* GuestSearch::Next(FunctionRef<bool(const void*)> ends) noexcept {
  const Hold hold(g_lock);
  const GuestList& list = host_.HasBuffer() ? g_in_buffers : host_.guests;
  if (list.removals != removals_) passed_ = nullptr;
  removals_ = list.removals + 1;
  for (GuestNode* node = passed_ != nullptr ? passed_->links.next : list.nodes.Front(); node != nullptr;
       passed_ = std::exchange(node, node->links.next)) {
    CountStep();
    AllocatorBase* guest = node->guest;
    if (!guest->listed || guest == &host_ || (host_.HasBuffer() && !host_.InBuffer(guest))) continue;
    if (ends(guest)) return guest;
    some_stay_ = true;
  }
  host_.has_guests.store(some_stay_, std::memory_order_relaxed);
  return nullptr;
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
