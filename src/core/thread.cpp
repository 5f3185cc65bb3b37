#include "core/lists.hpp"
#include "core/system.hpp"

STRATA_DETAIL_BEGIN
namespace detail {

constinit Relaxed<bool> g_profiling;
constinit ThreadCache g_closed_cache;
constinit ThreadState g_no_thread(&g_closed_cache);

namespace {

constinit SpinLock g_lock{LockRank::kThreads};
constinit List<ThreadState> g_threads;

// Under the lock.
void FollowProfile(ThreadState& state) noexcept {
  state.inline_key.Set(g_profiling.Get() ? &g_no_thread : &state);
  state.sampler.bytes_left.Set(0);
}

}  // namespace

CacheTable::Entry* CacheTable::Make(std::uint32_t slot) noexcept {
  if (slot < kNear) return &near_[slot];
  if (far_ == nullptr) far_ = NewBookkeeping<Directory>();
  if (far_ != nullptr && Far(slot) == nullptr) far_->leaves[slot / kFanOut] = NewBookkeeping<Leaf>();
  return Far(slot);
}

void CacheTable::Release() noexcept {
  if (far_ == nullptr) return;
  // The child of a fork may do this again from any point.
  for (Leaf*& leaf : far_->leaves) DeleteBookkeeping(std::exchange(leaf, nullptr));
  DeleteBookkeeping(std::exchange(far_, nullptr));
}

ScopeNode* ThreadState::ExchangeScopes(ScopeNode* innermost) noexcept {
  current = &g_closed_cache;
  return std::exchange(scope, innermost);
}

void ThreadState::AbandonScopesOn(const AllocatorBase& allocator) noexcept {
  for (ScopeNode** link = &scope; *link != nullptr;) {
    ScopeNode& node = **link;
    if (node.begun || (node.allocator != &allocator && node.allocator->level != &allocator)) {
      link = &node.outer;
      continue;
    }
    *link = node.outer;
    current = &g_closed_cache;
    std::exchange(node.allocator, nullptr)->scopes.fetch_sub(1, std::memory_order_release);
  }
}

ThreadState* StartThread() noexcept {
  if (ThreadState* state = ThisThread(); state != &g_no_thread) return state;
  auto* state = NewBookkeeping<ThreadState>(&g_closed_cache);
  if (state == nullptr) return nullptr;
  if (!os::SetThisThread(state)) {
    DeleteBookkeeping(state);
    return nullptr;
  }
  const Hold hold(g_lock);
  g_threads.PushBack(state);
  FollowProfile(*state);
  return state;
}

void ExitThread(ThreadState* state) noexcept {
  // A destructor that runs later and allocates starts afresh, and the OS calls this again.
  if (state == ThisThread()) static_cast<void>(os::SetThisThread(&g_no_thread));
  const EngineWork work;
  LeaveCaches(*state);
  state->table.Release();
  {
    const Hold hold(g_lock);
    g_threads.Remove(state);
  }
  DeleteBookkeeping(state);
}

void TellThreadsOfProfile() noexcept {
  const Hold hold(g_lock);
  for (ThreadState* state = g_threads.Front(); state != nullptr; state = state->links.next)
    FollowProfile(*state);
}

void FreezeThreads() noexcept { g_lock.Lock(); }

void ThawThreads() noexcept { g_lock.Unlock(); }

void ExitOtherThreads() noexcept {
  for (ThreadState *state = g_threads.Front(), *next = nullptr; state != nullptr; state = next) {
    next = state->links.next;
    if (state != ThisThread()) ExitThread(state);
  }
}

}  // namespace detail
STRATA_DETAIL_END
