"""Measures a build and writes performance.md and its charts. scripts/bench runs it."""

import argparse
import json
import shutil
from pathlib import Path

import measure
import targets

METRICS = {
    "time": ("Time", "Nanoseconds per event, the loop included.", 2),
    "footprint": ("Footprint", "Peak growth of resident memory over the trace's peak live bytes.", 3),
    "tail": ("Tail", "Nanoseconds for the 99.99th percentile of one call, the clock included.", 0),
    "threads": ("Time on real threads", "Nanoseconds of wall time per event, for the traces with several threads.", 2),
}

NS = {"ns": "ns per object"}
MEMORY = {"ns": "ns per pair", "early_kib": "KiB half-way", "late_kib": "KiB at the end"}
UNLOAD = {"ns": "ns per object", "unload_us": "Unload alone, µs"}
WORKLOADS = {
    "frame": ("Frame", "4,096 blocks of 8 to 128 bytes, then all are released.", NS),
    "pool": ("Pool", "One of 4,096 blocks of 64 bytes, picked at random, is freed and allocated again.", NS),
    "way": ("Ways in", "200 blocks of 64 bytes are allocated and then freed, by each way into an allocator.", NS),
    "level": ("Level", "A million blocks of 8 to 128 bytes are loaded, then unloaded. Rows that name only a malloc, "
              "and `Alloc and Free`, free them one by one.", UNLOAD),
    "level_end": ("Ending a level", "The same, with one size of block. The last two rows hold the same bytes.", UNLOAD),
    "pairs": ("A long level", "A hundred million `New`/`Delete` pairs inside one level.", MEMORY),
    "all_then_all": ("Allocate all, then free all", "100,000 blocks of 8 to 512 bytes, freed in random order.", NS),
    "churn": ("Fragmenting churn", "20,000 live blocks are replaced at random while their sizes drift from 16 bytes to "
              "8 KiB, twice. Footprint is resident memory at the end over peak live bytes.", {"ns": "ns per pair", "footprint": "Footprint"}),
    "sparse": ("Sparse blocks", "After 64 MiB of textures come 1,000 fiber stacks of 1 MiB with 16 KiB written in each, 100 zeroed "
               "tables of 4 MiB with a byte written in each 256 KiB, and a zeroed one of 1 GiB that is freed and taken again. "
               "86 MiB are written.", {"resident_mib": "Resident MiB", "ms": "ms"}),
    "fit": ("First against best fit", "A random block of a `FreeListAllocator` is freed and allocated again, among free "
            "blocks of 32 to 512 bytes that live neighbours keep apart.", {"ns": "ns per call"}),
    "compact_step": ("Compaction steps", "Eight steps of 16 KiB on a `HandleArena` of 64-byte objects, every other one "
                     "deleted. The caches are cold.", {"us": "µs", "moved_kib": "KiB moved"}),
    "compact_bulk": ("Bulk compaction", "65,536 objects of 1 KiB, every other one deleted, beside one `memmove` of "
                     "32 MiB. The caches are cold.", {"ns_per_kib": "ns per KiB", "moved_kib": "KiB moved"}),
    "independent": ("Two threads: independent churn", "Each thread replaces blocks of 8 to 512 bytes among 4,096 of its "
                    "own. Time is for a pair on both threads at once.", MEMORY),
    "producer_consumer": ("Two threads: producer and consumer", "One thread allocates blocks of 8 to 512 bytes and the "
                          "other frees them, at most 4,096 behind.", MEMORY),
    "tracking": ("Tracking in `strata::debug`", "Blocks of 32 bytes are all allocated, then all freed.",
                 {"ns": "ns per block", "bytes": "Resident bytes per block"}),
}

INTRODUCTION = """# Performance

`scripts/bench` measures everything on this page and writes it; change `bench/page/`, not this file. Every figure is from
one run on a shared machine, so a result near its target can fall on either side. Only ratios carry over to another machine.

![Speed against footprint on the traces](performance.svg)"""

METHOD = """The traces are the `malloc` calls of real programs, replayed in {rounds} turns of up to {passes} passes. [traces.md](traces.md#compare)
explains the rows, the metrics and the method. Strata has its default configuration, and is linked statically but for `strata-shared` and `strata-malloc`. The peers are shared
libraries, as they are packaged. `strata-debug` records no call stacks."""

GAME_METHOD = """[The game](traces.md#the-game-benchmark) loads a level, plays it on several threads and streams in the next; the least time of {runs} runs counts.
Strata has its default configuration, and uses a `Level` for each level, `Frame()` and `EndFrame()`. The peers `malloc` and `free`
the same objects, so for them the end of a frame is the freeing of its blocks. Lower is better.

![Frame time over frames for each allocator](frames.svg)"""

GAME_FIGURES = {
    "load_ms": ("Cold load, ms", 0),
    "prefaulted_load_ms": ("Load after `Prefault`, ms", 0),
    "next_load_ms": ("Next level's load, ms", 0),
    "load_floor_ms": ("Floor of a load, ms", 0),
    "worst_load_call_us": ("Worst call of the next load, µs", 1),
    "median_frame_us": ("Median steady frame, µs", 0),
    "worst_frame_us": ("Worst frame, µs", 0),
    "worst_end_frame_us": ("Worst end of a frame, µs", 1),
    "worst_call_us": ("Worst call, µs", 1),
    "worst_faulting_call_us": ("Worst call with a page fault, µs", 1),
    "worst_call_of_a_run_us": ("Worst call of the best run, µs", 1),
    "level_end_ms": ("End of the old level, ms", 2),
    "faults_per_frame": ("Page faults per steady frame", 3),
    "system_calls_per_frame": ("System calls per steady frame", 3),
    "footprint": ("Footprint in steady play", 3),
    "final_footprint": ("Footprint at the end", 3),
}


def table(head, rows, text_columns=1):
    rule = ["---"] * text_columns + ["---:"] * (len(head) - text_columns)
    first, *rest = ("| " + " | ".join(cells) + " |" for cells in [head, *rows])
    return "\n".join([first, "|" + "|".join(rule) + "|", *rest])


def number(value):
    return f"{value:,.0f}" if value >= 100 else f"{value:.2f}"


def not_installed(names):
    return ["Not installed, so not measured: " + ", ".join(names) + "."] if names else []


def target_section(figures):
    groups = (targets.game_targets(figures["game"]), targets.tool_targets(figures["tools"]), targets.trace_targets(figures["traces"]),
              targets.workload_targets(figures["workloads"]), targets.size_targets(figures["sizes"]))
    rows = [target.cells() for group in groups for target in group]
    met = sum(row[-1] == "met" for row in rows)
    return ["## Targets", f"{met} of {len(rows)} are met. The better version of mimalloc counts. `EndFrame` counts as a call. The fast peers are the fastest and "
            "those within 5% of Strata's frame. The profile, capture and guards have their default rates.",
            table(["Work", "Figure", "Target", "Measured", "Result"], rows, 5)]


def game_section(game):
    parts = ["## The game", GAME_METHOD.format(runs=game["runs"])]
    sizes = targets.game_sizes(game)
    for size, rows in sizes.items():
        body = [[title, *(f"{row[key]:,.{digits}f}" if key in row else "-" for row in rows.values())]
                for key, (title, digits) in GAME_FIGURES.items()]
        parts += [f"### Levels of {size:,} MiB", f"A level has {rows['strata']['objects']:,} objects.", table(["", *rows], body)]
    return parts + not_installed(game["missing"])


def trace_section(results):
    traces = results["traces"]
    parts = ["## Traces", METHOD.format(**results)]
    peaks = [trace["peak_live_bytes"] / 2**20 for trace in traces]
    parts.append(f"They hold {min(peaks):.0f} to {max(peaks):.0f} MiB at their peaks.")
    parts.append("The peers that answered: " + "; ".join(row["answered"] for row in results["allocators"] if row["name"] in targets.PEERS) + ".")
    parts += not_installed(results["missing"])
    if not results["footprint_is_exact"]:
        parts.append("This system refuses `ptrace`, so footprints are the kernel's estimate.")
    for metric, (title, meaning, digits) in METRICS.items():
        rows = {row["name"]: row[metric] for row in results["allocators"] if metric in row}
        if metric in ("tail", "threads"):
            shown = [name for name in rows if name == "strata" or name in targets.PEERS]
            parts += [f"### {title}", meaning + " These are geometric means, and lower is better.",
                      table(shown, [[f"{rows[name]['geomean']:,.{digits}f}" for name in shown]], 0)]
            continue
        body = [[name, *(f"{value:,.{digits}f}" for value in [*row["traces"], row["geomean"]]),
                 f"{row['geomean'] / rows['strata']['geomean']:.2f}"] for name, row in rows.items()]
        parts += [f"### {title}", meaning + " Lower is better.", table(["", *(t["name"] for t in traces), "Geometric mean", "Over Strata's"], body)]
    return parts


def workload_section(workloads, counts):
    parts = ["## Workloads"]
    if not workloads:
        return parts + ["Google Benchmark (`libbenchmark-dev`) is not installed, so these were not measured."]
    parts.append("These are Google Benchmark rows of the `strata-workloads-*` programs. Each runs in a process of its own, in turns, and its best "
                 "iteration counts. A byte is written to each new block. Memory is the growth of resident memory.")
    parts += not_installed([peer for peer in ("mimalloc", "mimalloc3", "Boost.Pool", "foonathan") if peer not in workloads["pool"]])
    for workload, rows in sorted(workloads.items(), key=lambda item: list(WORKLOADS).index(item[0])):
        title, meaning, columns = WORKLOADS[workload]
        head, body = ["", *columns.values()], [[f"`{name}`", *(number(row[counter]) for counter in columns)] for name, row in rows.items()]
        if workload == "way" and counts:
            head, body = [*head, "Instructions"], [[*cells, f"{counts[name]:.0f}"] for cells, name in zip(body, rows)]
        parts += [f"### {title}", meaning, table(head, body)]
    return parts


def instruction_section(counts):
    if not counts:
        return ["## Fast paths", "Valgrind is not installed, so instructions were not counted."]
    return ["## Fast paths",
            "Instructions that callgrind counts for a block of 64 bytes. Each call is alone in a function, whose entry and return are included.",
            table([f"`{call}`" for call in measure.FAST_PATHS], [[f"{counts[call]:.0f}" for call in measure.FAST_PATHS]], 0)]


def size_section():
    return ["## Sizes",
            "The programs in `bench/sizes/` are built from `strata.cpp` with `-O2 -ffunction-sections -fdata-sections -Wl,--gc-sections`, and `size` "
            "measures them. The C and C++ libraries are shared, so they do not count. "
            "A buffer is a choice at run time, so even the first program links the whole page source."]


def page(figures):
    machine = ["## Machine", table(["", ""], [list(item) for item in figures["machine"].items()], 2)]
    parts = [INTRODUCTION, *target_section(figures), *machine, *game_section(figures["game"]), *trace_section(figures["traces"]),
             *workload_section(figures["workloads"], figures["instructions"]), *instruction_section(figures["instructions"]), *size_section()]
    return "\n\n".join(parts) + "\n"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a CMake build folder with the benchmarks built, and the sizes.json of bench/sizes/sizes.py")
    parser.add_argument("output", type=Path, help="the folder for the page and the charts")
    parser.add_argument("--rounds", type=int, required=True)
    options = parser.parse_args()
    options.output.mkdir(parents=True, exist_ok=True)
    programs = options.build.resolve() / "bench"
    trace_chart, game_chart = options.build / "performance.svg", options.build / "frames.svg"
    figures = {
        "machine": measure.machine(options.build),
        "sizes": json.loads((options.build / "sizes.json").read_text(encoding="utf-8")),
        "instructions": measure.instructions(programs),
        "game": measure.strata_bench(programs, game_chart, "game", "--runs", "4"),
        "tools": measure.strata_bench(programs, options.build / "tools.svg", "game", "-a", ",".join(["strata", *targets.TOOLS]),
                                      "-m", "frames", "--sizes", "256", "--runs", "12"),
        "traces": measure.strata_bench(programs, trace_chart, "--rounds", str(options.rounds)),
        "workloads": measure.workloads(programs, options.rounds),
    }
    (options.build / "performance.json").write_text(json.dumps(figures, indent=1), encoding="utf-8")
    (options.output / "performance.md").write_text(page(figures), encoding="utf-8")
    for chart in (trace_chart, game_chart):
        shutil.move(chart, options.output / chart.name)
    print("\n\n".join(target_section(figures)[1:]))
    print(f"\nWrote {options.output / 'performance.md'} and its charts.")


if __name__ == "__main__":
    main()
