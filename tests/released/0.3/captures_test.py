"""The captures that Strata 0.3 wrote, and its command lines for them, against a later build. Never edit it.

usage: captures_test.py report STRATA_REPORT
       captures_test.py run STRATA_RUN

api.cpp wrote data/*.capture in each variant of the 0.3 build, and its strata-report wrote data/comparison.json.
"""
import importlib.util
import os
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
DATA = HERE / "data"
spec = importlib.util.spec_from_file_location("earlier", HERE.parent / "0.2/commands_test.py")
earlier = importlib.util.module_from_spec(spec)
spec.loader.exec_module(earlier)
earlier.HERE = HERE
load, must, run = earlier.load, earlier.must, earlier.run


def report(tool):
    for variant in ("fast", "debug"):
        capture = str(DATA / f"{variant}.capture")
        run(tool, "--symbols . -o whole.json", capture)
        whole = load("whole.json")
        profile = whole["profile"]
        must(whole["complete"] and whole["tracked"] == (variant == "debug") and profile["frames"] == 20, "the run")
        must(profile["levels"] == [{"name": "cave", "peak_bytes": 1_000_000}] and profile["live_bytes"] == 777, "the peaks")
        must([tag["total_bytes"] for tag in profile["tags"] if tag["name"] == "rocks"] == [1_000_000], "the tags")
        must([each["used"] for each in whole["allocators"] if each["name"] == "gpu"] == [600], "external memory")
        run(tool, "--from half --to cave:end -o part.json", capture)
        must(load("part.json")["profile"]["total_bytes"] == 500_000, "the time between two moments")
        run(tool, "--from 3 --to 19 -o page.html", capture)
        run(tool, "--from 0s -o profile.pb.gz", capture)
    run(tool, "--fail-above 1KiB -o comparison.json", str(DATA / "debug.capture"), "--against", str(DATA / "fast.capture"))
    earlier.keeps_its_members("comparison.json")
    run(tool, "absent.capture", statuses=(2,))


def launcher(tool):
    run(tool, "--guard 10 --capture ls.capture --sample 4KiB -- ls")
    must(Path("ls.capture").read_bytes()[:12] == (DATA / "fast.capture").read_bytes()[:12], "the capture of --capture")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    executable = os.path.abspath(sys.argv[2])
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        {"report": report, "run": launcher}[sys.argv[1]](executable)
