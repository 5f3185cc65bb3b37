"""Runs each bug of examples/bugs in each build, and compares with the manual's table. usage: PAGE FAST DEBUG ASAN"""
import re
import subprocess
import sys
from pathlib import Path


def says(command: list[str]) -> bool:
    run = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=60, check=False)
    return "not tracked" not in run.stderr and "strata: " in run.stderr or ": leaked " in run.stderr


def main(page: str, fast: str, debug: str, asan: str) -> int:
    rows = re.findall(r"^\| .*\(`([a-z-]+)`\) \|(.*)\|$", Path(page).read_text(encoding="utf-8"), re.MULTILINE)
    bugs = subprocess.run([fast], capture_output=True, text=True, check=False).stderr.splitlines()[1:]
    faults = [f"the table lacks {bug}" for bug in {bug.strip() for bug in bugs} - {bug for bug, _ in rows}]
    for bug, cells in rows:
        commands = [[fast, bug], [fast, bug, "guarded"], [debug, bug], [asan, bug]]
        for command, cell in zip(commands, cells.split("|"), strict=True):
            if bug == "two-threads" and command[0] == fast:
                continue  # It is a data race that never ends.
            if says(command) == (cell.strip() == "No"):
                faults.append(f"{' '.join(command)}: the table wrongly says {cell.strip()}")
    print(*faults, sep="\n")
    return 1 if faults or not bugs else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
