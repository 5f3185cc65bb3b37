"""Faults that the check must find, and the scenario that finds each.

`old` is replaced by `new`, in which FAULT says whether this fault is switched on. A fault names no file, and
ignores layout and comments, so it survives code that moves. `old` stands once in the library, or is the first after
`after`, which does.
"""
from typing import NamedTuple


class Fault(NamedTuple):
    name: str
    scenario: str
    old: str
    new: str
    after: str = ""

    def within(self, function: str) -> "Fault":
        return self._replace(after=function)


def relax(name: str, scenario: str, old: str, order: str, weaker: str = "relaxed") -> Fault:
    order = f"std::memory_order_{order}"
    return Fault(name, scenario, old + order, f"{old}FAULT ? std::memory_order_{weaker} : {order}")


def skip(name: str, scenario: str, statement: str) -> Fault:
    return Fault(name, scenario, statement, f"if (!FAULT) {{ {statement} }}")


def assume(name: str, scenario: str, condition: str, value: bool) -> Fault:
    return Fault(name, scenario, condition, f"(FAULT ? {str(value).lower()} : {condition})")


FAULTS = [
    # The gate.
    skip("busy_without_compiler_fence", "pause", "std::atomic_signal_fence(std::memory_order_seq_cst);")
    .within("explicit Busy("),
    relax("busy_cleared_relaxed", "pause", "busy.store(false, ", "release"),
    relax("gate_read_relaxed", "pause", "return word.load(", "acquire"),
    Fault("pause_without_fence", "pause", "others && FenceThreads()", "others && (FAULT || FenceThreads())"),
    assume("pause_without_waiting", "pause", "thread->busy.load(std::memory_order_acquire)", False)
    .within("void CacheList::Pause("),
    Fault("pause_ignores_refusal", "no_fence", "paused = fenced ||", "paused = FAULT || fenced ||"),
    Fault("park_without_fence", "park", "if (FenceThreads())", "if (FAULT || FenceThreads())"),
    assume("park_while_busy", "park", "thread->busy.load(std::memory_order_acquire)", False)
    .within("Next VisitCache("),
    skip("probe_trusts_old_fence", "park", "cache.watch.fences = g_fences_begun;"),
    skip("wake_leaves_cache_probed", "park", "if (cache.rest == Rest::kParked) Move(cache, active_);\n  cache.rest = Rest::kAwake;"),
    # Remote frees.
    relax("remote_free_not_released", "senders", "compare_exchange_weak(word, linked, ", "acq_rel", "acquire"),
    relax("remote_list_not_acquired", "pipeline", "exchange(kCurrent, ", "acq_rel"),
    relax("own_free_not_released", "senders", "store(--used, ", "release"),
    Fault("threshold_set_without_swap", "pipeline", "if (shared) {", "if (shared && !FAULT) {"),
    Fault("sender_skips_lock", "senders", "bool locked = shared && lock.TryLockSoon();",
          "if (FAULT && shared) return FreeLocked(page, p), true;\n  bool locked = shared && lock.TryLockSoon();"),
    Fault("privacy_ends_without_fence", "senders", "FenceThreads()", "(FAULT || FenceThreads())")
    .within("bool HeapCache::TryToShare("),
    assume("privacy_ends_while_busy", "senders", "owner->busy.load(std::memory_order_acquire)", False),
    Fault("inbox_not_released", "senders", "compare_exchange_weak(newest, node)",
          "compare_exchange_weak(newest, node, FAULT ? std::memory_order_relaxed : std::memory_order_seq_cst, "
          "std::memory_order_relaxed)"),
    skip("inbox_not_counted", "senders", "inbox.blocks.fetch_add(1, std::memory_order_relaxed);"),
    # Batches.
    skip("parking_leaves_batches", "batches", "EmptyOutbox(allowance);").within("bool HeapCache::Tidy("),
    skip("trim_leaves_batches", "batches", "cache.EmptyOutbox(all);").within("void HeapEngine::Trim("),
    skip("batch_not_counted", "batches", "batch.block_size.Set(static_cast<std::uint16_t>(page->BlockSize()));"),
    assume("batch_ignores_gate", "batches", "busy.MayUse(own)", True).within("bool JoinBatch("),
    assume("batch_for_private_cache", "batches", "TakesRemoteFrees(page)", True).within("bool HeapCache::FreeInNewBatch("),
    skip("displaced_batch_loses_a_block", "batches", "own->FreeLocked(its_page, last);"),
    skip("reset_keeps_batches", "reset", "cache.outbox.Forget();"),
    # Exit and adoption.
    Fault("orphan_tidied_without_lock", "exit", "const Hold hold(orphan.lock);",
          "Mutex other(LockRank::kCache);\n  const Hold hold(FAULT ? other : orphan.lock);"),
    relax("adopter_not_published", "exit", "Set(T* value) noexcept { value_.store(value, ", "release"),
    skip("adopter_stays_private", "adopt", "taker.Share();"),
    Fault("sender_trusts_former_owner", "handover", "return page->cache.Get() == this",
          "return FAULT || page->cache.Get() == this"),
    skip("forwarded_block_not_watched", "handover", "WatchCache(*static_cast<HeapCache*>(owner));"),
    Fault("free_ignores_adoption", "handover", "owner != this)", "owner != this && !FAULT)"),
    skip("closed_heap_still_watched", "close", "StopWatching(AsHeapCache(cache));"),
    assume("cache_deleted_under_visitor", "retire", "visitors.load(std::memory_order_acquire) == 0", True),
    relax("visit_ends_relaxed", "retire", "visitors.fetch_sub(1, ", "release"),
    Fault("lender_deleted", "lend", "page->cache.Set(cache_);", "other.buckets_ -= FAULT;\n  page->cache.Set(cache_);"),
    # Reclaiming.
    Fault("page_released_too_soon", "reclaim", "Live(*page);\n  if (live == 0)", "Live(*page);\n  if (live <= FAULT)"),
    Fault("trim_skips_cache_lock", "reclaim", "const Hold hold_cache(cache.lock);",
          "Mutex other(LockRank::kCache);\n      const Hold hold_cache(FAULT ? other : cache.lock);")
    .within("void HeapEngine::Trim("),
    Fault("trim_misses_raced_frees", "senders", "if (!IsShared()) continue;", "if (FAULT || !IsShared()) continue;"),
    skip("no_second_look_at_page", "drain", "if (shared) Relist(page);"),
    assume("no_second_look_at_inbox", "adopt", "cache.HasInbox()", False)
    .within("std::uint32_t VisitDue("),
    Fault("exit_waits_against_lock_order", "exit", "locked = cache->list->lock.TryLock();",
          "locked = FAULT ? (cache->list->lock.Lock(), true) : cache->list->lock.TryLock();"),
]
