#!/usr/bin/env python3
"""Builds two small programs on an installed Strata and on src/strata.cpp, and prints their KiB of code and data, and of BSS."""

import argparse
import json
import os
import shlex
import subprocess
import sys
import tempfile
from dataclasses import asdict, dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
FLAGS = ("-std=c++20", "-O2", "-ffunction-sections", "-fdata-sections")
LINK_FLAGS = ("-Wl,--gc-sections",)


@dataclass
class Program:
    title: str
    source: Path
    most_code_kib: int
    most_bss_kib: int


PROGRAMS = (
    Program("A StackAllocator on a buffer", HERE / "stack.cpp", 50, 32),
    Program("A level, Alloc, Free and EndFrame", HERE / "level.cpp", 110, 64),
)


@dataclass
class Library:
    """One form of the library: an archive or a source file, and the folder of its headers."""

    file: Path
    include: Path


ONE_FILE = Library(ROOT / "src/strata.cpp", ROOT / "include")


@dataclass
class Size:
    """One figure of one program on one form of the library, with its target."""

    program: str
    library: str
    part: str
    kib: float
    most_kib: int

    def is_met(self):
        return self.kib <= self.most_kib


def output(*command):
    words = [str(word) for word in command]
    try:
        return subprocess.run(words, stdout=subprocess.PIPE, text=True, check=True).stdout
    except FileNotFoundError:
        sys.exit(f"sizes.py needs {words[0]}. Install a C++ compiler and binutils, or set CXX.")
    except subprocess.CalledProcessError as error:
        sys.exit(f"This failed with status {error.returncode}: {shlex.join(words)}\n"
                 "The library must be the fast variant of this tree, built with the default options.")


def measure(library, folder):
    """The sizes of every program on `library`. Each program has to run, too."""
    compiler = [*shlex.split(os.environ.get("CXX") or "c++"), *FLAGS, f"-I{library.include}"]
    linked = library.file
    if linked.suffix == ".cpp":
        linked = folder / "library.o"
        output(*compiler, "-c", library.file, "-o", linked)
    executable = folder / "program"
    for program in PROGRAMS:
        output(*compiler, program.source, linked, *LINK_FLAGS, "-o", executable)
        output(executable)
        code, data, bss = map(int, output("size", "--format=berkeley", executable).splitlines()[1].split()[:3])
        yield Size(program.title, library.file.name, "code and data", (code + data) / 1024, program.most_code_kib)
        yield Size(program.title, library.file.name, "BSS", bss / 1024, program.most_bss_kib)


def installed_library(word):
    prefix = Path(word).resolve()
    archives = sorted(prefix.glob("lib*/**/libstrata.a"))
    if not archives:
        raise argparse.ArgumentTypeError(f"{word} has no libstrata.a. Name the prefix to which a static build was installed.")
    return Library(archives[0], prefix / "include")


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__, epilog="CXX names the compiler.")
    parser.add_argument("installed", metavar="PREFIX", type=installed_library, help="where a static build of Strata is installed")
    parser.add_argument("--check", action="store_true", help="exit with 1 if a target is missed")
    parser.add_argument("--json", metavar="FILE", type=Path, help="also write the figures as JSON")
    options = parser.parse_args(arguments)
    libraries = [options.installed, ONE_FILE]
    with tempfile.TemporaryDirectory() as folder:
        sizes = [size for library in libraries for size in measure(library, Path(folder))]
    print(f"{'Program':35}{'Library':14}{'Part':14}{'KiB':>7}{'At most':>9}")
    for size in sizes:
        print(f"{size.program:35}{size.library:14}{size.part:14}{size.kib:7.1f}{size.most_kib:9}  {'met' if size.is_met() else 'MISSED'}")
    if options.json:
        options.json.write_text(json.dumps([asdict(size) for size in sizes], indent=1), encoding="utf-8")
    return int(options.check and not all(size.is_met() for size in sizes))


if __name__ == "__main__":
    sys.exit(main())
