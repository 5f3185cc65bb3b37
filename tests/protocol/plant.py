#!/usr/bin/env python3
"""Copies the library to FOLDER with every fault in it, switched off. usage: plant.py FOLDER

Prints each fault's number, name and scenario. One build then serves for all: see planted.hpp.
"""
import re
import shutil
import sys
from pathlib import Path

from faults import FAULTS, Fault

ROOT = Path(__file__).resolve().parents[2]

# A run has few pages and few frees. In the copy batches displace each other, and a thread that only frees soon has some.
# That hides the race of single frees by which one fault shows, so under that fault it batches as late as ever.
SMALLER = [
    Fault("", "", "kBatchPlaces = 32", "kBatchPlaces = 1"),
    Fault("", "", "% tune::kFreesBeforeBatching", "% (FAULT ? tune::kFreesBeforeBatching : 2)"),
]
BATCHES_LATE = 1 + [fault.name for fault in FAULTS].index("no_second_look_at_page")


def pattern(code: str) -> re.Pattern[str]:
    """Matches the tokens of `code`, whatever spaces and comments lie between them."""
    return re.compile(r"(?:\s|//[^\n]*\n)*".join(map(re.escape, re.findall(r"\w+|\S", code))))


def plant(fault: Fault, number: int, sources: dict[Path, str]) -> None:
    landmark = fault.after or fault.old
    found = [(path, match.start()) for path, text in sources.items() for match in pattern(landmark).finditer(text)]
    if len(found) != 1:
        sys.exit(f"Update {fault.name} in faults.py: the library has this {len(found)} times, not once:\n{landmark}")
    path, start = found[0]
    old = pattern(fault.old).search(sources[path], start)
    if old is None:
        sys.exit(f"Update {fault.name} in faults.py: {path} lacks this:\n{fault.old}")
    new = fault.new.replace("FAULT", f"protocol::IsPlanted({number})")
    sources[path] = sources[path][:old.start()] + new + sources[path][old.end():]


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    copy = Path(sys.argv[1])
    for folder in ("include", "src"):
        shutil.rmtree(copy / folder, ignore_errors=True)
        shutil.copytree(ROOT / folder, copy / folder)
    sources = {path: path.read_text() for path in copy.rglob("*.[ch]pp")}
    for setting in SMALLER:
        plant(setting, BATCHES_LATE, sources)
    for number, fault in enumerate(FAULTS, 1):
        plant(fault, number, sources)
        print(number, fault.name, fault.scenario)
    for path, text in sources.items():
        path.write_text(text)


if __name__ == "__main__":
    main()
