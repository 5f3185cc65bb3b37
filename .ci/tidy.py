#!/usr/bin/env python3
"""Runs clang-tidy on source files. usage: .ci/tidy.py BUILD FILE...

Most of clang-tidy's time goes to the same system headers in every file, so files of one folder are merged into one
translation unit, as far as their names allow. A merged unit that does not compile is split and tried again.
"""
import functools
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# For files that the build does not compile.
DEFAULT_FLAGS = [f"-I{ROOT / folder}" for folder in ("include", "src", "tests", "examples")] + ["-DSTRATA_DEBUG=1"]
# clang-format starts whatever a namespace declares in the first column.
DECLARATION = re.compile(
    r"^(?!TEST|TYPED_TEST|SCENARIO|INSTANTIATE|STRATA_|namespace|template|requires|static_assert|using (?:namespace )?[\w:]+;)"
    r"(?:\[\[\w+\]\] )?(?=\w)(?:[^\n(={;]*?[ *&])?(\w+)(?:\[\w*\])?(?:\(| =| ?\{| : | final|;)", re.MULTILINE)
INSTANTIATION = re.compile(r"^template [\w*]+ (\w+<)", re.MULTILINE)


@dataclass
class Unit:
    folder: tuple[str, ...]
    files: list[Path] = field(default_factory=list)
    names: set[str] = field(default_factory=set)


@functools.cache
def cross_flags(compiler: str) -> list[str]:
    """clang finds neither MinGW's target nor its C++ headers by itself."""
    if "mingw" not in compiler:
        return []
    search = subprocess.run([compiler, "-xc++", "-E", "-v", os.devnull], capture_output=True, text=True).stderr
    return ["--target=x86_64-w64-mingw32"] + [f"-isystem{path}" for path in re.findall(r"^ (/\S*c\+\+\S*)$", search, re.M)]


def read_flags(build: Path) -> dict[Path, list[str]]:
    """Each file's include folders, macros and dialect; those of the debug variant, if it is built for both."""
    flags: dict[Path, list[str]] = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"].replace("-isystem ", "-isystem"))
        for word in [word for word in words if word.startswith("@")]:
            words += shlex.split((build / word[1:]).read_text().replace("-isystem ", "-isystem"))
        kept = [word for word in words if word.startswith(("-I", "-isystem", "-D", "-fno-exceptions", "-fno-rtti"))] + cross_flags(words[0])
        unit = Path(entry["file"])
        merged = re.findall(r'^#include "(.+)"$', unit.read_text(), re.M) if unit.parent.name == "Unity" else []
        for file in map(Path, merged or [unit]):
            if file not in flags or "-DSTRATA_DEBUG=1" in kept:
                flags[file] = kept
    return flags


def merge(files: list[Path], flags: dict[Path, list[str]]) -> list[Unit]:
    units: list[Unit] = []
    for file in sorted(files):
        text = file.read_text()
        dialect = [flag for flag in ("-DSTRATA_DEBUG=1", "-fno-exceptions") if flag in flags[file]]
        # A host library may be missing, and must not take other files with it.
        apart = flags[file] is DEFAULT_FLAGS and re.search(r"yojimbo\.hpp|tracy\.hpp|<mimalloc|<entt", text)
        # What this one includes first changes the headers that follow.
        apart = apart or file.name == "macros.cpp"
        # These define what other files do too.
        apart = apart or file.name in ("strata.cpp", "untracked.cpp", "portable.cpp", "static_memory.cpp", "functions.cpp")
        folder = (file.relative_to(ROOT).parts[0], *dialect, *[str(file)] * bool(apart))
        # The protocol check replaces parts of the library, the benchmarks have a game/game.hpp of their own, and the
        # tests of malloc know nothing of Strata.
        folder += file.parent.parts[-1:] * any(file.is_relative_to(ROOT / "tests" / each) for each in ("protocol", "bench", "malloc"))
        text = re.sub(r"__attribute__\(\(.*?\)\) |alignas\(\w+\) ", "", text)
        names = set(DECLARATION.findall(text) + INSTANTIATION.findall(text)) - {"main"}
        unit = next((each for each in units if each.folder == folder and not each.names & names), None)
        if unit is None:
            units.append(unit := Unit(folder))
        unit.files.append(file)
        unit.names |= names
    return sorted(units, key=lambda unit: -len(unit.files))


def lint(files: list[Path], flags: dict[Path, list[str]]) -> bool:
    # The benchmarks have a game/game.hpp of their own, which must not hide the example's.
    bench = f"-I{ROOT / 'bench'}"
    joint = sorted(dict.fromkeys(flag for file in files for flag in flags[file]), key=lambda flag: flag == bench)
    joint = [bench] * files[0].is_relative_to(ROOT / "bench") + joint
    with tempfile.NamedTemporaryFile("w", suffix=".cpp") as merged:
        for index, file in enumerate(files):
            merged.write(f'#define main Main{index}  // NOLINT\n#include "{file}"  // NOLINT\n#undef main\n')
        merged.flush()
        run = subprocess.run(
            ["clang-tidy", "--quiet", f"--config-file={ROOT / '.clang-tidy'}",
             f"--header-filter=^{re.escape(str(ROOT))}/(include|src|tests|bench|examples)/",
             merged.name if len(files) > 1 else str(files[0]), "--", "-std=c++20", "-w", "-fsized-deallocation",
             *joint],
            capture_output=True, text=True)
    errors = re.findall(r"^.*\[clang-diagnostic-error\]$", run.stdout, re.MULTILINE)
    if errors and len(files) > 1:
        print(f"Splitting a unit of {len(files)} files: {errors[0]}", flush=True)
        blamed = [file for file in files if any(error.startswith(f"{file}:") for error in errors)]
        first = blamed if 0 < len(blamed) < len(files) else files[:len(files) // 2]
        return all([lint(first, flags), lint([file for file in files if file not in first], flags)])
    if errors and flags[files[0]] is DEFAULT_FLAGS and "file not found" in errors[0]:
        print(f"Left out, for want of its host library: {errors[0]}", flush=True)
        return True
    if run.returncode != 0:
        print(run.stdout + run.stderr, flush=True)
    return run.returncode == 0


def main() -> int:
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    files = [Path(name).resolve() for name in sys.argv[2:]]
    flags = dict.fromkeys(files, DEFAULT_FLAGS) | read_flags(Path(sys.argv[1]))
    units = merge(files, flags)
    print(f"clang-tidy: {len(files)} files in {len(units)} units", flush=True)
    with ThreadPoolExecutor(int(os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL", os.cpu_count()))) as pool:
        return 0 if all(list(pool.map(lambda unit: lint(unit.files, flags), units))) else 1


if __name__ == "__main__":
    sys.exit(main())
