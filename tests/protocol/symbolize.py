#!/usr/bin/env python3
"""Prints a trace with functions and lines in place of code addresses. usage: symbolize.py PROGRAM TRACE"""
import itertools
import re
import subprocess
import sys
from pathlib import Path

CODE = re.compile(r"@(0x[0-9a-f]+)")
# Frames that only pass an access on.
WRAPPER = re.compile(r"^/usr/|/sync\.hpp:")


def places(program: str, addresses: set[str]) -> dict[int, str]:
    text = subprocess.run(["addr2line", "-aip", "-e", program], input="\n".join(addresses), capture_output=True,
                          text=True, check=True).stdout
    found = {}
    for address, frames in re.findall(r"^(0x\w+): (.*(?:\n \(inlined by\).*)*)", text, re.MULTILINE):
        lines = re.findall(r"\S+:\d+", frames)
        found[int(address, 16)] = " < ".join(Path(line).name for line in [x for x in lines if not WRAPPER.search(x)] or lines)
    return found


def main() -> None:
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    trace = Path(sys.argv[2]).read_text()
    found = places(sys.argv[1], set(CODE.findall(trace)))
    for line, repeats in itertools.groupby(trace.splitlines()):
        count = len(list(repeats))
        print(CODE.sub(lambda match: found[int(match[1], 16)], line) + f" ({count} times)" * (count > 1))


if __name__ == "__main__":
    main()
