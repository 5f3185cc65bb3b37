"""What Strata 0.1 stored, and its strata-bench command lines, against a later build. Never edit it.

usage: data_test.py fast|debug WRITE_DATA
       data_test.py bench STRATA_BENCH

The 0.1 build wrote data/: the reports and the trace by write_data.cpp, and bench.json by the command in `bench`.
"""
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

DATA = Path(__file__).resolve().parent / "data"
TRACE_SIZE = "51 events on 2 threads, 176288 bytes live at the peak"


def must(holds, what):
    if not holds:
        sys.exit(f"Unlike Strata 0.1: {what}")


def run(*command, statuses=(0,)):
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=120)
    must(done.returncode in statuses, f"{command} gave {done.returncode}\n{done.stdout}{done.stderr}")
    return done.stdout


def differences(old, new, varying, where=""):
    """`new` may have more members, and more named entries. Where a path matches `varying`, only the type counts."""
    if type(new) is not type(old):
        yield f"{where} was {old!r}, and is {new!r}"
    elif isinstance(old, dict):
        for key in old:
            if key in new:
                yield from differences(old[key], new[key], varying, f"{where}/{key}")
            else:
                yield f"{where}/{key} is gone"
    elif isinstance(old, list) and where.endswith("/cells"):
        if len(new) > 256 or not all(cell is None or (type(cell) is int and 0 <= cell <= 100) for cell in new):
            yield f"{where} is not up to 256 percentages"
    elif isinstance(old, list):
        if old and isinstance(old[0], dict) and "name" in old[0]:
            new = [entry for entry in new if entry.get("name") in [each["name"] for each in old]]
        if len(new) != len(old):
            yield f"{where} had {len(old)} entries, and has {len(new)}"
        for index, pair in enumerate(zip(old, new)):
            yield from differences(*pair, varying, f"{where}/{index}")
    elif new != old and not re.search(varying, where):
        yield f"{where} was {old!r}, and is {new!r}"


def compare(name, varying):
    old, new = (json.loads(path.read_text(encoding="utf-8")) for path in (DATA / name, Path(name)))
    for site in new.get("sites") or []:
        site["file"] = Path(site["file"]).name
    found = list(differences(old, new, varying))
    must(not found, "\n".join([name, *found]))


def reports(variant, program):
    run(program)
    # These follow from where blocks are placed and, in the fast variant, from how sizes are rounded.
    compare(f"report_{variant}.json", "/(committed|peak|cell_bytes" + ("|used)" if variant == "fast" else ")"))
    if variant == "debug":
        # A level's end frees its blocks in no promised order.
        old, new = (sorted(path.read_text().splitlines()) for path in (DATA / "game.trace", Path("game.trace")))
        must(new == old, "game.trace has other events")


def bench(tool):
    shutil.copy(DATA / "game.trace", ".")
    must(run(tool, "check", "game.trace", "game.trace").splitlines() == [TRACE_SIZE] * 2, "the size of game.trace")
    run(tool, *"-a strata,strata-bucket,glibc,loop --rounds 1 --passes 2 --json bench.json game.trace".split())
    compare("bench.json", r"^/footprint_is_exact|^/allocators/\d+/(?!name)")

    run(tool, "compare", "--allocators", "strata-shared,strata-debug,strata-variable,strata-freelist",
        "--metrics=time,footprint", "--rounds=1", "--passes=1", "--svg", "chart.svg", "--", "game.trace")
    must("<svg" in Path("chart.svg").read_text(encoding="utf-8"), "--svg wrote no chart")
    run(tool, "--quick", "-a", "strata", "-m", "tail,threads", "game.trace")
    # A peer may be missing, which gives 1. An unknown name gives 2.
    run(tool, *"-a mimalloc,jemalloc,tcmalloc,mimalloc3 -m time --rounds 1 game.trace".split(), statuses=(0, 1))
    run(tool, "-a", "nobody", "game.trace", statuses=(2,))
    run(tool, "check", "absent.trace", statuses=(1,))
    must(run(tool, "--help") == run(tool, "-h") != "", "--help")

    run(tool, "record", "-o", "shell.trace", "--", "sh", "-c", "exit 7", statuses=(7,))
    run(tool, "record", "-o", "ls.trace", "--process", "ls", "--", "sh", "-c", "ls; true")
    run(tool, "check", "shell.trace", "ls.trace")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    subject, executable = sys.argv[1], os.path.abspath(sys.argv[2])
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        if subject == "bench":
            bench(executable)
        else:
            reports(subject, executable)
        os.chdir(DATA)  # Windows cannot remove the working folder.
