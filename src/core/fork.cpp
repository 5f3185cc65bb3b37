#include "fork.hpp"

#include "../pages/page_source.hpp"
#include "../platform/os.hpp"
#include "events.hpp"
#include "named_budgets.hpp"
#include "registry.hpp"
#include "threads.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {
namespace {

// What `user` holds during a fork. No thread has this id.
constexpr std::uintptr_t kForking = 1;

using Stage = Listener::Stage;

constinit bool g_paused_all = false;  // Under the lock of the list of allocators, as is the next.
constinit unsigned g_nested_forks = 0;
constinit Relaxed<bool (*)() noexcept> g_is_inside;

void FreezeListeners(const Listener* first, Listener::Stage stage) noexcept {
  for (const Listener* each = first; each != nullptr; each = each->next) {
    if (each->stage == stage && each->freeze != nullptr) each->freeze();
  }
}

void ThawListeners(const Listener* first, Listener::Stage stage, bool in_child) noexcept {
  for (const Listener* each = first; each != nullptr; each = each->next) {
    if (each->stage == stage && each->thaw != nullptr) each->thaw(in_child);
  }
}

template <std::invocable<AllocatorBase&> F>
void ForEachFrozen(F visit) noexcept {
  for (AllocatorBase* each = FrozenAllocators(); each != nullptr; each = each->links.next) visit(*each);
}

bool TryTake(AllocatorBase& allocator, unsigned patience) noexcept {
  if (!allocator.locked.load() || allocator.user.load() == os::ThreadId()) return true;
  for (unsigned attempt = 0; attempt != patience; Backoff(attempt++)) {
    if (std::uintptr_t free = 0; allocator.user.compare_exchange_strong(free, kForking)) return true;
  }
  return false;
}

void LetGo(AllocatorBase& allocator) noexcept {
  if (allocator.user.load() == kForking) allocator.user.store(0);
}

// Whoever has a `Locked` allocator's lock may be in a move constructor, and that may need the list or another
// lock. So this lets go of all that it has when one is long in coming, and starts again. It also starts
// again if a listener has attached meanwhile.
void FreezeListAndLocks() noexcept {
  for (unsigned patience = 160;; patience += 16) {
    const Listener* const listeners = g_listeners.Get();
    FreezeListeners(listeners, Stage::kBeforeAllocators);
    FreezeAllocators();
    bool all = true;
    ForEachFrozen([&](AllocatorBase& allocator) { all = all && TryTake(allocator, patience); });
    g_listeners_lock.Lock();
    if (all && listeners == g_listeners.Get()) return;
    g_listeners_lock.Unlock();
    ForEachFrozen(LetGo);
    ThawAllocators(false);
    ThawListeners(listeners, Stage::kBeforeAllocators, false);
    platform::Sleep(tune::kSleepMicroseconds);
  }
}

// A crash reporter forks in a signal's handler, and the child then only runs another program or exits.
bool IsInterrupted() noexcept {
  const auto is_inside = g_is_inside.Get();
  return is_inside != nullptr ? is_inside() : ThisThread() != &g_no_thread && ThisThread()->busy.load();
}

// The C library gives the stacks of the threads that are gone to new ones. What lies there stays usable until
// then.
void DelistThoseOnOtherStacks() noexcept {
  for (AllocatorBase *each = FrozenAllocators(), *next = nullptr; each != nullptr; each = next) {
    next = each->links.next;
    if (each->stack_owner != 0 && each->stack_owner != os::ThreadId()) Delist(*each);
  }
}

void BeforeFork() noexcept {
  if (IsInterrupted()) return;
  if (HoldsEveryLock()) return static_cast<void>(++g_nested_forks);
  FreezeListAndLocks();
  g_paused_all = FenceThreads();
  ForEachFrozen([](AllocatorBase& allocator) { allocator.engine->Freeze(); });
  for (const auto stage : {Stage::kAfterEngines, Stage::kTables, Stage::kLast})
    FreezeListeners(g_listeners.Get(), stage);
  g_caches_lock.Lock();
  FreezeThreads();
  FreezeNamedBudgets();
  FreezePages();
  g_holder_of_every_lock.Set(os::ThreadId());
}

void AfterFork(bool in_child) noexcept {
  if (IsInterrupted()) return;
  if (g_nested_forks != 0) return static_cast<void>(--g_nested_forks);
  g_holder_of_every_lock.Set(0);
  ThawPages(in_child);
  ThawNamedBudgets();
  ThawThreads();
  g_caches_lock.Unlock();
  const Listener* const listeners = g_listeners.Get();
  for (const auto stage : {Stage::kLast, Stage::kTables, Stage::kAfterEngines})
    ThawListeners(listeners, stage, in_child);
  ForEachFrozen([in_child](AllocatorBase& allocator) {
    allocator.engine->Thaw();
    LetGo(allocator);
    if (in_child && allocator.user.load() != os::ThreadId()) allocator.user.store(0);
  });
  g_listeners_lock.Unlock();
  if (in_child) g_forks.Add(1);
  ThawAllocators(in_child);
  ThawListeners(listeners, Stage::kBeforeAllocators, in_child);
  // Where threads cannot be paused, their caches may be half changed, so nothing but their counters is used
  // again.
  if (in_child && g_paused_all) ExitOtherThreads();
  if (in_child) DelistThoseOnOtherStacks();
}

}  // namespace

constinit Relaxed<unsigned> g_forks;

void WatchForks() noexcept {
  static constexpr os::ForkHandlers kHandlers{BeforeFork, AfterFork};
  os::WatchForks(kHandlers);
}

void WatchForks(bool (*is_inside)() noexcept) noexcept {
  g_is_inside.Set(is_inside);
  WatchForks();
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail
