#!/usr/bin/env python3
"""Copies the library to FOLDER with every fault in it, switched off. usage: plant.py FOLDER

Prints each fault's number, name and scenario. One build then serves for all: see planted.hpp.
"""
import shutil
import sys
from pathlib import Path

from faults import FAULTS

ROOT = Path(__file__).resolve().parents[2]


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    copy = Path(sys.argv[1])
    for folder in ("include", "src"):
        shutil.rmtree(copy / folder, ignore_errors=True)
        shutil.copytree(ROOT / folder, copy / folder)
    for number, fault in enumerate(FAULTS, 1):
        text = (copy / fault.file).read_text()
        if text.count(fault.old) != 1:
            sys.exit(f"Update {fault.name} in faults.py: {fault.file} must have this exactly once:\n{fault.old}")
        (copy / fault.file).write_text(text.replace(fault.old, fault.new.replace("FAULT", f"protocol::IsPlanted({number})")))
        print(number, fault.name, fault.scenario)


if __name__ == "__main__":
    main()
