"""Strata's targets, each computed from the measured figures."""

import math
from dataclasses import dataclass
from typing import Callable

PEERS = ("glibc", "mimalloc", "jemalloc", "tcmalloc", "mimalloc3")
MIMALLOCS = ("mimalloc", "mimalloc3")
TOOLS = {"strata-profile": "A profile", "strata-capture": "A capture", "strata-guards": "Guards"}
STRATA = "Alloc and Free"
AS_FAST = 1.05  # A peer whose frame takes at most this many times Strata's is as fast.


@dataclass
class Target:
    """`figure` returns the number and what it was compared with. It raises KeyError if a row is missing."""

    work: str
    what: str
    relation: str
    bound: float
    figure: Callable[[], tuple]

    def cells(self):
        goal = f"{self.relation} {self.bound:g}"
        try:
            value, basis = self.figure()
        except KeyError:
            return [self.work, self.what, goal, "", "not measured"]
        met = {"at least": value >= self.bound, "at most": value <= self.bound, "below": value < self.bound}
        # A figure never rounds onto its bound.
        digits = next((d for d in range(2, 6) if round(value, d) != self.bound), 2)
        shown = f"{value:.{digits}f}" + (f" ({basis})" if basis else "")
        return [self.work, self.what, goal, shown, "met" if met[self.relation] else "**missed**"]


def best(figures, names):
    """The least figure among those of `names` that were measured, and its name."""
    present = [(figures[name], name) for name in names if name in figures]
    if not present:
        raise KeyError(names)
    return min(present)


def over(figures, ours, *names):
    theirs, name = best(figures, names)
    return figures[ours] / theirs, name if len(names) > 1 else ""


def speedup(figures, ours, *names):
    ratio, name = over(figures, ours, *names)
    return 1 / ratio, name


def game_sizes(game):
    """{MiB in a level: {allocator: its figures}}"""
    sizes = {}
    for row in game["results"]:
        sizes.setdefault(row["level_mib"], {})[row["name"]] = row
    return sizes


def game_targets(game):
    sizes = game_sizes(game)

    def column(size, key):
        return {name: row[key] for name, row in sizes[size].items() if key in row}

    def worst_calls(size):
        """`EndFrame` is one call of Strata's. A peer's frame ends in many, and each has been counted."""
        calls = column(size, "worst_call_us")
        return {**calls, "strata": max(calls["strata"], sizes[size]["strata"]["worst_end_frame_us"])}

    def footprint_among_the_fast(size):
        frames = column(size, "median_frame_us")
        limit = max(AS_FAST * frames["strata"], best(frames, PEERS)[0])
        return over(column(size, "footprint"), "strata", *(peer for peer in PEERS if frames.get(peer, math.inf) <= limit))

    def at(size):
        work = f"Game, {size:,} MiB"
        return [
            Target(work, "cold load: time over mimalloc 3's", "at most", 0.85, lambda: over(column(size, "load_ms"), "strata", "mimalloc3")),
            Target(work, "next level's load over mimalloc 3's", "at most", 0.65, lambda: over(column(size, "next_load_ms"), "strata", "mimalloc3")),
            Target(work, "load after `Prefault` over mimalloc 3's next load", "at most", 0.65,
                   lambda: (sizes[size]["strata"]["prefaulted_load_ms"] / column(size, "next_load_ms")["mimalloc3"], "")),
            Target(work, "worst call of the next load, µs", "at most", 250, lambda: (column(size, "worst_load_call_us")["strata"], "")),
            Target(work, "median frame over the best peer's", "at most", 1, lambda: over(column(size, "median_frame_us"), "strata", *PEERS)),
            Target(work, "worst call over the best peer's", "below", 1, lambda: over(worst_calls(size), "strata", *PEERS)),
            Target(work, "footprint", "at most", 1.1, lambda: (column(size, "footprint")["strata"], "")),
            Target(work, "footprint over the least of the fast peers'", "at most", 1,
                   lambda: footprint_among_the_fast(size)),
        ]

    small, large = min(sizes), max(sizes)
    growth = Target("Game", f"worst call at {large:,} MiB over that at {small:,} MiB", "at most", 2,
                    lambda: (worst_calls(large)["strata"] / worst_calls(small)["strata"], ""))
    return [target for size in sizes for target in at(size)] + [growth]


def tool_targets(game):
    frames = {row["name"]: row["median_frame_us"] for row in game["results"]}
    return [Target(work, "median frame over that without", "at most", 1.05,
                   lambda row=row: over(frames, row, "strata")) for row, work in TOOLS.items()]


def trace_targets(results):
    rows = {row["name"]: row for row in results["allocators"]}
    time, footprint, tail = (
        {name: row[metric]["geomean"] for name, row in rows.items() if metric in row}
        for metric in ("time", "footprint", "tail")
    )

    def worst_trace(metric, peer):
        pairs = zip(rows["strata"][metric]["traces"], rows[peer][metric]["traces"], results["traces"])
        return max((ours / theirs, trace["name"]) for ours, theirs, trace in pairs)

    return [
        Target("Traces", "speed over the fastest peer's", "at least", 1.05, lambda: speedup(time, "strata", *PEERS)),
        Target("Traces", "time over that peer's, on the worst trace", "at most", 1.15, lambda: worst_trace("time", best(time, PEERS)[1])),
        Target("Traces", "speed over glibc's", "at least", 2.5, lambda: speedup(time, "strata", "glibc")),
        Target("Traces", "footprint", "at most", 1.17, lambda: (footprint["strata"], "")),
        Target("Traces", "footprint over mimalloc 2's, on the worst trace", "at most", 1, lambda: worst_trace("footprint", "mimalloc")),
        Target("Traces", "footprint over the least of mimalloc's and tcmalloc's", "below", 1,
               lambda: over(footprint, "strata", "tcmalloc", *MIMALLOCS)),
        Target("Traces", "tail over the best peer's", "at most", 0.6, lambda: over(tail, "strata", *PEERS)),
        Target("`libstrata-malloc.so`", "time on the traces over the better of mimalloc 2's and tcmalloc's", "at most", 1,
               lambda: over(time, "strata-malloc", "mimalloc", "tcmalloc")),
        Target("`VariableHeap`", "time on the traces over glibc's", "at most", 1, lambda: over(time, "strata-variable", "glibc")),
        Target("`VariableHeap`", "footprint on the traces", "at most", 1.2, lambda: (footprint["strata-variable"], "")),
        Target("`strata::debug`", "time on the traces over glibc's", "at most", 5, lambda: over(time, "strata-debug", "glibc")),
    ]


def size_targets(sizes):
    """`sizes` is the JSON of bench/sizes/sizes.py, which holds the bounds too."""
    return [Target(size["program"], f"KiB of {size['part']}", "at most", size["most_kib"],
                   lambda kib=size["kib"]: (kib, "")) for size in sizes if size["library"] == "strata.cpp"]


def workload_targets(workloads):
    def column(workload, counter):
        return {row: counters[counter] for row, counters in workloads.get(workload, {}).items()}

    def ratio(how, workload, counter, ours, *names):
        return lambda: how(column(workload, counter), ours, *names)

    def growth(workload, row):
        return lambda: (workloads[workload][row]["late_kib"] / max(workloads[workload][row]["early_kib"], 1), "")

    targets = []
    for work, workload in (("Independent churn", "independent"), ("Producer and consumer", "producer_consumer")):
        targets += [
            Target(work, "time over mimalloc's", "at most", 1.1 if workload == "producer_consumer" else 1, ratio(over, workload, "ns", STRATA, *MIMALLOCS)),
            Target(work, "memory at the end over memory half-way", "at most", 1.1, growth(workload, STRATA)),
        ]
    for work, workload in (("Fragmenting churn", "churn"), ("Free all in random order", "all_then_all"), ("Pool pattern by `Alloc`", "pool")):
        targets.append(Target(work, "time over mimalloc's", "at most", 1.1, ratio(over, workload, "ns", STRATA, *MIMALLOCS)))
    targets += [
        Target("Frame", "`StackAllocator`'s time over `pmr::monotonic`'s", "at most", 1.05,
               ratio(over, "frame", "ns", "StackAllocator", "pmr::monotonic")),
        Target("Pool", "`Pool<T>`'s time over Boost.Pool's", "at most", 1.15, ratio(over, "pool", "ns", "Pool<T>", "Boost.Pool")),
        Target("Level", "unload: speed over freeing each block with mimalloc", "at least", 100,
               ratio(speedup, "level", "unload_us", "Level", *MIMALLOCS)),
        Target("Level", "unload: time for 16 times the objects in the same bytes", "at most", 1.5,
               ratio(over, "level_end", "unload_us", "4000000 x 16 bytes", "250000 x 256 bytes")),
        Target("Level", "memory after 100 million `New`/`Delete` pairs over that after 50 million", "at most", 1.01, growth("pairs", "Level")),
    ]
    for way in ("frame, in a Scope", "stack, in a Scope", "pool, in a Scope", "heap, AllocatorRef", "heap, StlAllocator", "heap, callbacks"):
        targets.append(Target("Ways in", f"{way}: over the direct call", "at most", 2,
                              ratio(over, "way", "ns", way, way.split(",")[0] + ", direct")))
    for fit in ("first fit", "best fit"):
        for few in (100, 1000):
            targets.append(Target("`FreeListAllocator`", f"{fit}: time with {100 * few:,} free blocks over {few:,}", "at most", 4,
                                  ratio(over, "fit", "ns", f"{fit}, {100 * few} free blocks", f"{fit}, {few} free blocks")))
    tracked = ("10000000 live blocks", "1000000 live blocks")
    return targets + [
        Target("`HandleArena`", "a step's time with a million objects over 10,000", "at most", 1.25,
               ratio(over, "compact_step", "us", "1000000 objects", "10000 objects")),
        Target("`HandleArena`", "bulk compaction's speed over `memmove`'s", "at least", 0.5,
               ratio(speedup, "compact_bulk", "ns_per_kib", "HandleArena", "memmove")),
        Target("`strata::debug`", "time a block with ten million live over one million", "at most", 1.5, ratio(over, "tracking", "ns", *tracked)),
        Target("`strata::debug`", "memory a block with ten million live over one million", "at most", 1.5, ratio(over, "tracking", "bytes", *tracked)),
    ]
