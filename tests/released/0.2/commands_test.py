"""The command lines that are new in Strata 0.2, against a later build. Never edit it.

usage: commands_test.py run STRATA_RUN
       commands_test.py bench STRATA_BENCH

The 0.2 build wrote data/, by the commands that write the same files here.
"""
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
TRACE = HERE.parent / "0.1/data/game.trace"


def must(holds, what):
    if not holds:
        sys.exit(f"Unlike Strata 0.2: {what}")


def run(tool, words, *more, statuses=(0,)):
    done = subprocess.run([tool, *words.split(), *more], capture_output=True, text=True, errors="replace", timeout=120)
    must(done.returncode in statuses, f"{words} gave {done.returncode}\n{done.stdout}{done.stderr}")


def load(name):
    return json.loads(Path(name).read_text(encoding="utf-8"))


def members(value, where=""):
    """The path and type of all that is not null in a JSON value. The entries of a list share a path."""
    if isinstance(value, dict):
        return {member for key in value for member in members(value[key], f"{where}/{key}")}
    if isinstance(value, list):
        return {f"{where}: list", *(member for entry in value for member in members(entry, f"{where}/*"))}
    return set() if value is None else {f"{where}: {type(value).__name__}"}


def keeps_its_members(name):
    old, new = load(HERE / "data" / name), load(name)
    must((new["format"], new["version"]) == (old["format"], old["version"]), f"the format of {name}")
    must(members(old) <= members(new), f"{name} lacks {sorted(members(old) - members(new))}")


def launcher(tool):
    run(tool, "--help")
    run(tool, "--version")
    run(tool, "-- sh -c", "exit 7", statuses=(7,))
    run(tool, "--no-such-option -- ls", statuses=(2,))
    Path("all.supp").write_text("leak:*\n")
    run(tool, "--debug --leak-status 9 --suppress all.supp --budget 64MiB --report debug.json -- ls")
    report = load("debug.json")
    budgets = {each["name"]: each["budget"] for each in report["allocators"]}
    must(report["tracked"] and budgets.get("malloc") == 64 << 20, "the report of --debug")
    run(tool, "--profile --report-signal USR1 --report profile.json -- ls")
    must("profile" in load("profile.json"), "the report of --profile")
    run(tool, "--debug --profile --report profile.json -- ls")
    keeps_its_members("profile.json")


def bench(tool):
    # It is missing, which gives 1, where the malloc replacement is not built. An unknown name gives 2.
    run(tool, "-a strata-malloc -m time --rounds 1", str(TRACE), statuses=(0, 1))
    run(tool, "game --quick -a strata -m frames --sizes 8 --runs 1 --json game.json --svg game.svg")
    results = load("game.json")
    must(results["format"] == "strata-bench-game" and results["results"][0]["level_mib"] == 8, "game.json")
    keeps_its_members("game.json")
    run(tool, "game --quick --allocators strata --metrics calls,system-calls --sizes 8 --runs 1")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    executable = os.path.abspath(sys.argv[2])
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        {"run": launcher, "bench": bench}[sys.argv[1]](executable)
