// Frees that reach a heap's thread cache from other threads, and cannot simply join a bucket's remote list.
#include "../core/threads.hpp"
#include "parking.hpp"
#include "strata/heap/heap_engine.hpp"

namespace STRATA_DETAIL_NAMESPACE::detail {
namespace {

Inbox::Node* NextOf(const Inbox::Node& node) noexcept {
  return Pointer<Inbox::Node>(static_cast<std::uintptr_t>(node.next.Open()));
}

std::size_t BytesOf(const Page* page, const void* p) noexcept {
  return page->kind.Get() == PageKind::kBucket ? page->BlockSize() : Block::At(Address(p))->Size();
}

}  // namespace

// Ends the cache's privacy as a gate is closed: mark it, fence, and see the owner outside. This happens once
// for a thread, whose later caches start out shared. Nobody waits; the owner finishes it if nobody else does.
bool HeapCache::TryToShare() noexcept {
  Sharing state = sharing.load(std::memory_order_acquire);
  if (state == Sharing::kShared) return true;
  const auto owner_is_outside = [this](bool fenced) {
    const TryHold hold(list->lock);
    if (!hold) return false;
    ThreadState* owner = thread.Get();
    bool outside = rest == Rest::kParked || owner == ThisThread();
    for (unsigned attempt = 0; !outside && fenced && attempt != tune::kBriefSpins; Backoff(attempt++))
      outside = !owner->busy.load(std::memory_order_acquire);
    if (owner != nullptr) owner->receives_frees.Set(true);
    if (outside) Share();
    return outside;
  };
  if (owner_is_outside(state == Sharing::kFenced)) return true;
  if (state == Sharing::kPrivate && sharing.compare_exchange_strong(state, Sharing::kRevoking) &&
      FenceThreads()) {
    state = Sharing::kRevoking;
    if (sharing.compare_exchange_strong(state, Sharing::kFenced) && owner_is_outside(true)) return true;
  }
  return sharing.load(std::memory_order_acquire) == Sharing::kShared;
}

// Housekeeping closes a gate to see whether its thread still comes.
bool HeapCache::TryToWake() noexcept {
  if (thread.Get() != ThisThread()) return false;
  const TryHold hold(list->lock);
  if (!hold) return false;
  list->Wake(*this);
  WatchCache(*this);
  return true;
}

// A bucket that was in a shared cache stays in one for as long as it has a live block, so a batch may be sent
// at any time. Where no thread can be paused, nobody else could send it, so none is begun.
bool HeapCache::FreeInNewBatch(Page* page, void* p) noexcept {
  ThreadState* sender = ThisThread();
  if (sender == &g_no_thread) return FreeRemotelySlowly(page, p);
  auto* own = static_cast<HeapCache*>(list->Cached(sender));
  if (own == this || !TakesRemoteFrees(page) || !CanFenceThreads()) return FreeAlone(page, p);
  if (own == nullptr && ++sender->unbatched_frees % tune::kFreesBeforeBatching == 0)
    own = static_cast<HeapCache*>(static_cast<HeapEngine&>(list->engine).Bind(true));
  // Frees alone do not keep a cache from being parked if it has memory that others could use.
  if (own != nullptr && (own->gate.load(std::memory_order_relaxed) == sender ||
                         (!own->has_allocated.Get() && own->TryToWake()))) {
    if (const Busy busy(sender); busy.MayUse(own)) {
      const auto [its_page, last] = own->outbox.Add(page, p);
      if (last != p) {
        if (last == nullptr || bucket::PushRemote(its_page, last)) return true;
        const OwnerLock hold(*own);
        own->FreeLocked(its_page, last);
        return true;
      }
    }
  }
  return static_cast<HeapCache*>(page->cache.Get())->FreeAlone(page, p);
}

void HeapCache::EmptyOutbox(Allowance& allowance) noexcept {
  for (; allowance && !outbox.IsEmpty(); allowance.Spend(tune::kCostOfFree)) {
    const auto [page, block] = outbox.SendNext();
    if (block != nullptr && !bucket::PushRemote(page, block)) FreeLocked(page, block);
  }
}

bool HeapCache::FreeRemotelySlowly(Page* page, void* p) noexcept {
  STRATA_DETAIL_ASSERT(ThisThread() == &g_no_thread || !ThisThread()->busy.load());
  const bool small = page->kind.Get() == PageKind::kBucket;

  link::Spoil(p);  // A push that was given up may have left its link.
  if (TryToWake()) return FreeInCache(page, p);
  // With a state of its own, a thread that only frees stops sharing a busy flag with others like it.
  if (ThisThread() == &g_no_thread) static_cast<void>(StartThread());
  if (!small && gate.load(std::memory_order_relaxed) == nullptr) {
    if (ThreadCache* own = list->Cached(ThisThread())) ++static_cast<HeapCache*>(own)->borrowed;
  }

  const Visit visit(*this);
  const bool shared = TryToShare();
  bool locked = shared && lock.TryLockSoon();
  if (locked) {
    FreeLocked(page, p);
  } else {
    if (shared && small && StillOwns(page) && bucket::PushOrFlag(page, p)) return true;
    Post(page, p);
    locked = shared && lock.TryLock();
  }
  if (locked) {
    if (Allowance allowance(tune::kInboxPerVisit); HasInbox()) EmptyInbox(allowance);
    lock.Unlock();
  }
  // In a cache that housekeeping is done with, this may have left a hole, or a block in the inbox.
  if (!small || HasInbox()) WatchCache(*this);
  return true;
}

void HeapCache::FreeLocked(Page* page, void* p) noexcept {
  // A bucket may have passed to another cache since the sender looked.
  if (ThreadCache* owner = page->cache.Get(); owner != this) {
    const Visit visit(*static_cast<HeapCache*>(owner));
    static_cast<HeapCache*>(owner)->Post(page, p);
    WatchCache(*static_cast<HeapCache*>(owner));
  } else if (page->kind.Get() == PageKind::kBucket) {
    core.FreeRemotely(page, p);
  } else if (Block* block = core.Variable().LiveBlockInChunk(page, p)) {
    core.CoalesceRemotely(block);
  } else {
    NoteDamage(Address(p));  // Another thread has freed it too.
  }
}

// Nodes are only ever taken all at once, so a head that has come back is still the right successor.
void HeapCache::Post(const Page* page, void* p) noexcept {
  inbox.bytes.fetch_add(BytesOf(page, p), std::memory_order_relaxed);
  inbox.blocks.fetch_add(1, std::memory_order_relaxed);
  link::Mark(p);
  auto* node = static_cast<Inbox::Node*>(p);
  Inbox::Node* newest = inbox.arrived.load(std::memory_order_relaxed);
  do {
    node->next.Set(Address(newest));
  } while (!inbox.arrived.compare_exchange_weak(newest, node));
}

bool HeapCache::IsInInbox(const void* p) const noexcept {
  for (const Inbox::Node* node : {inbox.arrived.load(), inbox.taken.Get()}) {
    for (std::size_t left = inbox.blocks.load(); node != nullptr && left != 0; --left) {
      if (node == p) return true;
      node = Sealed::IsSound(node->next.Open()) ? NextOf(*node) : nullptr;
    }
  }
  return false;
}

// After a block that has been written to, the rest of its list is abandoned.
void HeapCache::EmptyInbox(Allowance& allowance) noexcept {
  STRATA_DETAIL_ASSERT(lock.IsHeld() || sharing.load() != Sharing::kShared);
  Inbox::Node* node = inbox.taken.Get();
  Usage freed;
  for (bool refilled = false; allowance; allowance.Spend(tune::kCostOfFree)) {
    if (node == nullptr && !std::exchange(refilled, true) && inbox.arrived.load() != nullptr)
      node = inbox.arrived.exchange(nullptr);
    if (node == nullptr) break;
    CountStep();
    Inbox::Node* p = std::exchange(node, nullptr);
    // The mark stays while the block is in no list, so that a second free of it does not pass.
    if (!link::IsMarked(p)) {
      NoteDamage(Address(p));
      break;
    }
    if (Sealed::IsSound(p->next.Open())) {
      node = NextOf(*p);
    } else {
      NoteDamage(Address(p));
    }
    Page* page = FindPage(p);
    freed = {freed.bytes + BytesOf(page, p), freed.blocks + 1};
    FreeLocked(page, p);
  }
  inbox.taken.Set(node);
  if (freed.blocks == 0) return;
  inbox.bytes.fetch_sub(freed.bytes, std::memory_order_relaxed);
  inbox.blocks.fetch_sub(freed.blocks, std::memory_order_relaxed);
}

}  // namespace STRATA_DETAIL_NAMESPACE::detail
