// Holding the whole library still across a fork, so that the child finds no lock taken and nothing half done.
#include <initializer_list>

#include "allocators/cache_registry.hpp"
#include "core/lists.hpp"
#include "core/named_budgets.hpp"
#include "core/profiling.hpp"
#include "os/os.hpp"
#include "pages/page_source.hpp"

STRATA_DETAIL_BEGIN
namespace detail {
namespace {

// What `user` holds during a fork. No thread has this id.
constexpr std::uintptr_t kForking = 1;

constinit bool g_paused_all = false;  // Under the lock of the list of allocators.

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
// lock. So this lets go of all that it has when one is long in coming, and starts again.
void FreezeListAndLocks() noexcept {
  for (unsigned patience = 160;; patience += 16) {
    profile::Freeze();
    FreezeAllocators();
    bool all = true;
    ForEachFrozen([&](AllocatorBase& allocator) { all = all && TryTake(allocator, patience); });
    if (all) return;
    ForEachFrozen(LetGo);
    ThawAllocators(false);
    profile::Thaw();
    os::SleepBriefly();
  }
}

}  // namespace

void BeforeFork() noexcept {
  FreezeListAndLocks();
  g_paused_all = os::FenceAllThreads();
  ForEachFrozen([](AllocatorBase& allocator) { allocator.engine->Freeze(); });
  if constexpr (kDebug) {
    // A stack's ledger is locked before its level's.
    for (const bool stacks : {true, false}) {
      ForEachFrozen([stacks](AllocatorBase& allocator) {
        if ((allocator.level != nullptr) == stacks) hooks::Freeze(allocator);
      });
    }
    hooks::FreezeShared();
  }
  profile::FreezeTables();
  g_caches_lock.Lock();
  FreezeThreads();
  FreezeNamedBudgets();
  FreezeBookkeeping();
  FreezePages();
}

void AfterFork(bool in_child) noexcept {
  ThawPages(in_child);
  ThawBookkeeping();
  ThawNamedBudgets();
  ThawThreads();
  g_caches_lock.Unlock();
  profile::ThawTables();
  if constexpr (kDebug) {
    hooks::ThawShared();
    if (in_child) hooks::BecameChild();
    ForEachFrozen([](AllocatorBase& allocator) { hooks::Thaw(allocator); });
  }
  ForEachFrozen([in_child](AllocatorBase& allocator) {
    allocator.engine->Thaw();
    LetGo(allocator);
    if (in_child && allocator.user.load() != os::ThreadId()) allocator.user.store(0);
  });
  ThawAllocators(in_child);
  profile::Thaw();
  // Where threads cannot be paused, their caches may be half changed, so nothing but their counters is used
  // again.
  if (in_child && g_paused_all) ExitOtherThreads();
}

}  // namespace detail
STRATA_DETAIL_END
