#include "registry.hpp"

#include "guarded.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {

constinit Mutex g_built_in_lock{LockRank::kBuiltIn};
constinit Relaxed<std::size_t> g_general_buffers;
constinit Relaxed<const Watcher*> g_watcher;
constinit Published<const Guards> g_guards;

namespace {

constinit Mutex g_allocators_lock{LockRank::kAllocators};
constinit List<AllocatorBase> g_allocators;
constinit RangeTree g_places;  // Without the levels' stacks.
constinit RangeTree g_buffers;

// Walks the list, and holds only its current allocator in place.
class AllocatorWalk : Immovable {
 public:
  ~AllocatorWalk() {
    if (current_ == nullptr) return;
    const Hold hold(g_allocators_lock);
    Leave();
  }

  [[nodiscard]] AllocatorBase* Next() noexcept {
    const Hold hold(g_allocators_lock);
    AllocatorBase* next = current_ != nullptr ? current_->links.next : g_allocators.Front();
    while (next != nullptr && !next->listed) next = next->links.next;
    if (current_ != nullptr) Leave();
    if (next != nullptr) ++next->visitors;
    current_ = next;
    return next;
  }

 private:
  // A `fork` inside a visit has zeroed `visitors` in the child.
  void Leave() noexcept { current_->visitors -= current_->visitors != 0 ? 1 : 0; }

  AllocatorBase* current_ = nullptr;
};

}  // namespace

void Enlist(AllocatorBase& allocator, AllocatorBase* host, const AllocatorBase* buffer_host) noexcept {
  const Hold hold(g_allocators_lock);
  g_allocators.PushBack(&allocator);
  allocator.listed = true;
  allocator.guests_group = !allocator.HasBuffer()   ? allocator.id
                           : buffer_host != nullptr ? buffer_host->id
                                                    : 0;
  if (allocator.level != nullptr) return;
  if (host != nullptr) host->has_guests.Set(true);
  g_buffers.VisitAround(&allocator, [](AllocatorBase& each) { each.has_guests.Set(true); });
  allocator.place = {&allocator, host != nullptr ? host->id : 0, Address(&allocator),
                     Address(&allocator + 1)};
  g_places.Insert(allocator.place);
  if (!allocator.HasBuffer()) return;
  const std::uintptr_t begin = Address(allocator.buffer.data());
  allocator.buffer_place = {&allocator, 0, begin, begin + allocator.buffer.size()};
  g_buffers.Insert(allocator.buffer_place);
  if (allocator.traits.general) g_general_buffers.Add(1);
}

// It stays in the list while its engine is detached, so that a fork finds the locks that this takes.
void Delist(AllocatorBase& allocator) noexcept {
  if (!allocator.listed) return;  // A fork has done it.
  for (unsigned attempt = 0;; Backoff(attempt++)) {
    const Hold hold(g_allocators_lock);
    if (std::exchange(allocator.listed, false) && allocator.level == nullptr) {
      g_places.Remove(allocator.place);
      if (allocator.HasBuffer()) g_buffers.Remove(allocator.buffer_place);
      if (allocator.HasBuffer() && allocator.traits.general) g_general_buffers.Subtract(1);
    }
    if (allocator.visitors == 0) break;
  }
  allocator.engine->Detach();
  const Hold hold(g_allocators_lock);
  g_allocators.Remove(&allocator);
}

bool IsVisited(const AllocatorBase& allocator) noexcept {
  const Hold hold(g_allocators_lock);
  return allocator.visitors != 0;
}

AllocatorBase* FindGuest(AllocatorBase& host, FunctionRef<AllocatorBase*(RangeSearch)> find) noexcept {
  const auto search = [&host](std::uintptr_t begin, std::uintptr_t end) {
    if (host.HasBuffer()) {
      begin = Max(begin, Address(host.buffer.data()));
      end = Min(end, Address(host.buffer.data()) + host.buffer.size());
    }
    AllocatorBase* found = g_places.First(host.guests_group, begin, end);
    return found != &host ? found : g_places.First(host.guests_group, Address(found) + 1, end);
  };
  const Hold hold(g_allocators_lock);
  if (search(0, UINTPTR_MAX) != nullptr) return find(search);
  host.has_guests.Set(false);
  return nullptr;
}

AllocatorBase* FindAllocatorIn(std::uintptr_t begin, std::uintptr_t end, const AllocatorBase* host) noexcept {
  const Hold hold(g_allocators_lock);
  return g_places.First(host != nullptr ? host->id : 0, begin, end);
}

AllocatorBase* FindBufferIn(std::uintptr_t begin, std::uintptr_t end) noexcept {
  const Hold hold(g_allocators_lock);
  return g_buffers.First(0, begin, end);
}

void VisitBuffersAround(const void* p, FunctionRef<void(AllocatorBase&)> visit) noexcept {
  const Hold hold(g_allocators_lock);
  g_buffers.VisitAround(p, visit);
}

void VisitAllocators(FunctionRef<void(AllocatorBase&)> visit) {
  AllocatorWalk walk;
  while (AllocatorBase* allocator = walk.Next()) visit(*allocator);
}

void FreezeAllocators() noexcept {
  g_built_in_lock.Lock();
  g_allocators_lock.Lock();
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
  g_allocators_lock.Unlock();
  g_built_in_lock.Unlock();
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail
