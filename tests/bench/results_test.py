"""Results in version 1 of the JSON, as Strata 0.2 wrote them. usage: results_test.py STRATA_BENCH

The strata-bench of Strata 0.2 wrote data/bench.json, with the arguments and the traces below.
"""

import json
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parents[1] / "bench/page"))
import targets
import write_page

ARGUMENTS = "-a strata,glibc,loop --rounds 1 --passes 2 --json bench.json one two".split()
TRACES = {"one": "a 0 64\na 1 5000\nf 0\n", "two": "a 0 64\nt 1\nr 0 200\nf 0\n"}


def types(value, where=""):
    """The type at each path of a JSON document."""
    found = {(where, type(value))}
    if isinstance(value, (dict, list)):
        for key, member in value.items() if isinstance(value, dict) else enumerate(value):
            found |= types(member, f"{where}/{key}")
    return found


class Version1(unittest.TestCase):
    def setUp(self):
        self.old = json.loads((HERE / "data/bench.json").read_text(encoding="utf-8"))

    def test_the_page_opens_an_old_file(self):
        time = {row["name"]: row["time"]["geomean"] for row in self.old["allocators"]}
        page = "\n".join(write_page.trace_section(self.old))
        self.assertIn(f"| {time['glibc']:,.2f} | {time['glibc'] / time['strata']:.2f} |", page)
        figures = {target.what: target.cells()[3] for target in targets.trace_targets(self.old)}
        self.assertAlmostEqual(float(figures["speed over glibc's"]), time["glibc"] / time["strata"], delta=0.01)

    def test_a_new_file_keeps_the_version_and_every_member(self):
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            for trace, text in TRACES.items():
                (folder / trace).write_text(text)
            subprocess.run([Path(sys.argv[1]).resolve(), *ARGUMENTS], cwd=folder, stdout=subprocess.DEVNULL, check=True)
            new = json.loads((folder / "bench.json").read_text(encoding="utf-8"))
        self.assertEqual(types(self.old) - types(new), set())
        for member in ("format", "version", "rounds", "passes", "traces"):
            self.assertEqual(new[member], self.old[member])


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    unittest.main(argv=sys.argv[:1])
