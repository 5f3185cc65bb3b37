"""Runs the benchmark programs of a build and gathers their figures."""

import json
import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

PROGRAMS = ("strata", "ways", "debug", "glibc", "mimalloc", "mimalloc3")
COUNTERS = ("ns", "us", "unload_us", "footprint", "early_kib", "late_kib", "moved_kib", "ns_per_kib", "bytes", "resident_mib", "ms")
FAST_PATHS = {"Alloc(size)": "CountAlloc", "Free": "CountFree", "New<T>": "CountNew", "Delete": "CountDelete"}


def output(*command):
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True, check=False)
    if done.returncode != 0:
        sys.exit(f"{' '.join(map(str, command))} failed with status {done.returncode}:\n{done.stderr}")
    return done.stdout


def strata_bench(programs, chart, *arguments):
    """strata-bench's JSON. Its table and progress go to the terminal."""
    with tempfile.TemporaryDirectory() as folder:
        results = Path(folder) / "results.json"
        command = [programs / "strata-bench", *arguments, "--json", results, "--svg", chart]
        if subprocess.run(command, check=False).returncode != 0:
            sys.exit("strata-bench failed, so the page was not written.")
        return json.loads(results.read_text())


def workloads(programs, rounds):
    """{workload: {row: {counter: figure}}}. Each row has a process of its own; its fastest round is kept."""
    rows = []
    for name in PROGRAMS:
        program = programs / f"strata-workloads-{name}"
        if program.exists():
            rows += [(row, program) for row in output(program, "--benchmark_list_tests").splitlines()]
    rows.sort(key=lambda row: row[0].split("/")[0])

    figures = {}
    for turn in range(rounds):
        print(f"workloads: round {turn + 1} of {rounds}, {len(rows)} rows", file=sys.stderr)
        for name, program in rows:
            pattern = "^" + re.sub(r"[().]", r"\\\g<0>", name) + "$"
            text = output(program, f"--benchmark_filter={pattern}", "--benchmark_min_time=0.05", "--benchmark_format=json")
            (run,) = json.loads(text)["benchmarks"]
            if run.get("error_occurred"):
                sys.exit(f"{name}: {run['error_message']}")
            workload, row = name.split("/")[:2]
            best = figures.setdefault(workload, {}).setdefault(row, {})
            for counter in filter(run.__contains__, COUNTERS):
                # Times keep their best round. Memory keeps the first, so that its figures belong together.
                is_time = counter.startswith("ns") or counter.endswith(("us", "ms"))
                best[counter] = min(best.get(counter, run[counter]), run[counter]) if is_time else best.get(counter, run[counter])
    return figures


def instructions(programs):
    """{call: instructions}, or nothing without Valgrind."""
    if not shutil.which("valgrind"):
        return {}
    counts = {}
    with tempfile.TemporaryDirectory() as folder:
        profile = Path(folder) / "profile"
        ways = output(programs / "strata-fast-paths", "--ways").splitlines()
        for call, function, *way in [*FAST_PATHS.items(), *((way, "*WayRound*", way) for way in ways)]:
            calls = output("valgrind", "--tool=callgrind", f"--toggle-collect={function}",
                           f"--callgrind-out-file={profile}", programs / "strata-fast-paths", *way)
            total = int(re.search(r"^(?:summary|totals): (\d+)", profile.read_text(), re.M)[1])
            if total == 0:
                sys.exit(f"callgrind did not see {function}; is strata-fast-paths stripped?")
            counts[call] = total / int(calls)
    return counts


def machine(build):
    def first(pattern, path):
        found = re.search(pattern, Path(path).read_text(), re.M) if Path(path).exists() else None
        return found[1] if found else "unknown"

    cache = build / "CMakeCache.txt"
    build_type = first(r"^CMAKE_BUILD_TYPE:\w+=(.*)", cache)
    flags = [first(rf"^CMAKE_CXX_FLAGS{suffix}:\w+=(.*)", cache) for suffix in ("", "_" + build_type.upper())]
    is_virtual = first(r"^flags.*\b(hypervisor)\b", "/proc/cpuinfo") != "unknown"
    processor = first(r"^model name\s*: (.*)", "/proc/cpuinfo")
    return {
        "Processor": f"{processor}, {os.cpu_count()} cores, {platform.machine()}" + (", in a virtual machine" if is_virtual else ""),
        "System": first(r'^PRETTY_NAME="(.*)"', "/etc/os-release") + ", Linux " + platform.release().split("-")[0],
        "Transparent huge pages": first(r"\[(\w+)\]", "/sys/kernel/mm/transparent_hugepage/enabled"),
        "Compiler": output(first(r"^CMAKE_CXX_COMPILER:\w+=(.*)", cache), "--version").splitlines()[0],
        "Flags": f"`{' '.join(flags).strip()}` for the library; every measured loop adds `-O2`",
    }
