#!/usr/bin/env python3
"""Checks that each layer uses only itself and those below it. usage: layers.py BUILD

It checks the includes of the sources, and the symbols of the units that BUILD has compiled. It also checks that only
the platform and the tools include the system's headers or test for a system.
"""
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
# Lowest first, as docs/architecture.md draws them.
LAYERS = ["base", "platform", "threads", "pages", "core", "faults", "files", "leak_reports", "stacks", "symbols", "guards", "tracking",
          "heap", "allocators", "runtime", "snapshots", "budget_files", "capture", "reports", "adapters", "c_api", "tools"]
# Public headers keep their paths, so some lie outside their layer's folder.
PUBLIC = {"platform.hpp": "platform", "strata.h": "c_api", "strata.hpp": "adapters", "core/platform.hpp": "base",
          "allocators/snapshot_heap.hpp": "snapshots", "debug/checks.hpp": "leak_reports", "debug/leaks.hpp": "leak_reports",
          "debug/trace.hpp": "leak_reports", "debug/guards.hpp": "guards", "debug/profile.hpp": "capture", "debug/report.hpp": "reports"}
UNITS = {"platform_tools": "platform", "platform_processes": "platform", "malloc": "tools"}
SYSTEM = re.compile(r"^#\s*(include <(windows\.h|unistd\.h|pthread\.h|sys/)|(el)?if.*"
                    r"(_WIN32|__linux__|__APPLE__|__EMSCRIPTEN__|__ANDROID__|__ELF__))", re.MULTILINE)


def layer_of(path: Path) -> int:
    public = path.is_relative_to(ROOT / "include")
    inside = path.relative_to(ROOT / ("include/strata" if public else "src"))
    return LAYERS.index(PUBLIC.get(str(inside), inside.parts[0]) if public else inside.parts[0])


def crossing_includes() -> Iterator[str]:
    for path in [*ROOT.glob("include/strata/*/**/*.hpp"), *ROOT.glob("src/*/**/*.[ch]pp")]:
        if path.parent.name == "units":
            continue
        text = path.read_text()
        for name in re.findall(r'^#include "(.*)"', text, re.MULTILINE):
            included = ROOT / "include" / name if name.startswith("strata/") else (path.parent / name).resolve()
            if layer_of(included) > layer_of(path):
                yield f"{path.relative_to(ROOT)} includes {name}"
        if LAYERS[layer_of(path)] not in ("platform", "tools") and path.name != "compiler.hpp" and SYSTEM.search(text):
            yield f"{path.relative_to(ROOT)} depends on a system"


def symbols(unit: Path, kinds: str) -> set[str]:
    lines = subprocess.run(["nm", "--demangle", unit], check=True, capture_output=True, text=True).stdout
    return set(re.findall(rf"^[0-9a-f ]+ [{kinds}] (.*)$", lines, re.MULTILINE))


def crossing_symbols(folder: Path) -> Iterator[str]:
    units = {unit: LAYERS.index(UNITS.get(name := unit.name.split(".")[0], name)) for unit in folder.glob("*.o")}
    if set(units.values()) != set(range(len(LAYERS))):
        yield f"{folder} lacks some units: build the library first"
    defined = {symbol: layer for unit, layer in units.items() for symbol in symbols(unit, "BDRT")}
    for unit, layer in units.items():
        for symbol in sorted(symbols(unit, "U")):
            if defined.get(symbol, 0) > layer:
                yield f"{LAYERS[layer]} refers to {symbol}, of {LAYERS[defined[symbol]]}"


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    faults = list(crossing_includes())
    for variant in ("strata", "strata_debug"):
        faults += crossing_symbols(Path(sys.argv[1]) / f"src/CMakeFiles/{variant}.dir/units")
    if faults:
        sys.exit("These cross the layers:\n" + "\n".join(sorted(set(faults))))


if __name__ == "__main__":
    main()
