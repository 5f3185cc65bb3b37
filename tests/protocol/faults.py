"""Faults that the check must find, and the scenario that finds each.

`old` stands once in the file, and is replaced by `new`, in which FAULT says whether this fault is switched on.
"""
from typing import NamedTuple


class Fault(NamedTuple):
    name: str
    scenario: str
    file: str
    old: str
    new: str


def relax(name: str, scenario: str, file: str, old: str, order: str, weaker: str = "relaxed") -> Fault:
    order = f"std::memory_order_{order}"
    return Fault(name, scenario, file, old + order, f"{old}FAULT ? std::memory_order_{weaker} : {order}")


def skip(name: str, scenario: str, file: str, statement: str) -> Fault:
    return Fault(name, scenario, file, statement, f"if (!FAULT) {{ {statement} }}")


def assume(name: str, scenario: str, file: str, condition: str, value: bool) -> Fault:
    return Fault(name, scenario, file, condition, f"(FAULT ? {str(value).lower()} : {condition})")


SYNC = "include/strata/core/sync.hpp"
THREAD = "include/strata/core/thread.hpp"
BUCKET = "include/strata/allocators/detail/bucket.hpp"
CACHE = "include/strata/allocators/detail/heap_cache.hpp"
CORE = "src/allocators/bucket_core.cpp"
REMOTE = "src/allocators/remote_free.cpp"
LIST = "src/allocators/cache_list.cpp"
HEAP = "src/allocators/heap.cpp"
HOUSE = "src/allocators/housekeeping.cpp"

FAULTS = [
    # The gate.
    skip("busy_without_compiler_fence", "pause", THREAD, "std::atomic_signal_fence(std::memory_order_seq_cst);"),
    relax("busy_cleared_relaxed", "pause", THREAD, "busy.store(false, ", "release"),
    relax("gate_read_relaxed", "pause", THREAD, "gate.load(", "acquire"),
    Fault("pause_without_fence", "pause", LIST, "others && FenceThreads()", "others && (FAULT || FenceThreads())"),
    assume("pause_without_waiting", "pause", LIST, "thread->busy.load(std::memory_order_acquire)", False),
    Fault("pause_ignores_refusal", "no_fence", LIST, "paused = fenced ||", "paused = FAULT || fenced ||"),
    Fault("park_without_fence", "park", HOUSE, "if (FenceThreads())", "if (FAULT || FenceThreads())"),
    assume("park_while_busy", "park", HOUSE, "thread->busy.load(std::memory_order_acquire)", False),
    skip("probe_trusts_old_fence", "park", HOUSE, "cache.watch.fences = g_fences_begun;"),
    skip("wake_leaves_cache_probed", "park", LIST, "if (cache.rest == Rest::kParked) Move(cache, active_);\n  cache.rest = Rest::kAwake;"),
    # Remote frees.
    relax("remote_free_not_released", "senders", BUCKET, "compare_exchange_weak(word, linked, ", "acq_rel", "acquire"),
    relax("remote_list_not_acquired", "pipeline", BUCKET, "exchange(kCurrent, ", "acq_rel"),
    relax("own_free_not_released", "senders", BUCKET, "store(--used, ", "release"),
    Fault("threshold_set_without_swap", "pipeline", BUCKET, "if (shared) {", "if (shared && !FAULT) {"),
    Fault("sender_skips_lock", "senders", REMOTE, "bool locked = shared && lock.TryLockSoon();",
          "if (FAULT && shared) return FreeLocked(page, p), true;\n  bool locked = shared && lock.TryLockSoon();"),
    Fault("privacy_ends_without_fence", "senders", REMOTE, "FenceThreads()", "(FAULT || FenceThreads())"),
    assume("privacy_ends_while_busy", "senders", REMOTE, "owner->busy.load(std::memory_order_acquire)", False),
    Fault("inbox_not_released", "senders", REMOTE, "compare_exchange_weak(node->next, node)",
          "compare_exchange_weak(node->next, node, FAULT ? std::memory_order_relaxed : std::memory_order_seq_cst, "
          "std::memory_order_relaxed)"),
    skip("inbox_not_counted", "senders", REMOTE, "inbox.blocks.fetch_add(1, std::memory_order_relaxed);"),
    # Exit and adoption.
    Fault("orphan_tidied_without_lock", "exit", HEAP, "const Hold hold(orphan.lock);",
          "SpinLock other(LockRank::kCache);\n  const Hold hold(FAULT ? other : orphan.lock);"),
    relax("adopter_not_published", "exit", SYNC, "Set(T* value) noexcept { value_.store(value, ", "release"),
    skip("adopter_stays_private", "adopt", HEAP, "taker.Share();"),
    Fault("sender_trusts_former_owner", "handover", CACHE, "return page->cache.Get() == this",
          "return FAULT || page->cache.Get() == this"),
    skip("forwarded_block_not_watched", "handover", REMOTE, "WatchCache(*static_cast<HeapCache*>(owner));"),
    Fault("free_ignores_adoption", "handover", REMOTE, "owner != this)", "owner != this && !FAULT)"),
    skip("closed_heap_still_watched", "close", HEAP, "StopWatching(AsHeapCache(cache));"),
    # Reclaiming.
    Fault("page_released_too_soon", "reclaim", CORE, "Live(*page);\n  if (live == 0)", "Live(*page);\n  if (live <= FAULT)"),
    Fault("trim_skips_cache_lock", "reclaim", HEAP, "const Hold hold_cache(cache.lock);",
          "SpinLock other(LockRank::kCache);\n      const Hold hold_cache(FAULT ? other : cache.lock);"),
    Fault("trim_misses_raced_frees", "senders", CORE, "if (!IsShared()) continue;", "if (FAULT || !IsShared()) continue;"),
    skip("no_second_look_at_page", "drain", CORE, "if (shared) Relist(page);"),
    assume("no_second_look_at_inbox", "adopt", HOUSE, "cache.HasInbox()", False),
    Fault("exit_waits_against_lock_order", "exit", LIST, "locked = cache->list->lock.TryLock();",
          "locked = FAULT ? (cache->list->lock.Lock(), true) : cache->list->lock.TryLock();"),
]
