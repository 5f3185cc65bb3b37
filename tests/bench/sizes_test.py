"""bench/sizes/sizes.py, on a stand-in for the library whose size is known."""

import contextlib
import io
import json
import os
import shlex
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from unittest import mock

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "bench/sizes"))
import sizes

LIBRARY = """
char data[100 << 10] = {1}, zeros[200 << 10], unused[400 << 10] = {1};
int Use(int i) { return data[i]++ + zeros[i]++; }
"""


class Sizes(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        self.source = self.folder / "strata.cpp"
        self.source.write_text(LIBRARY)
        (self.folder / "main.cpp").write_text("int Use(int); int main(int argc, char**) { return Use(argc); }")
        (self.folder / "lib").mkdir()
        compiler = shlex.split(os.environ.get("CXX") or "c++")
        subprocess.run([*compiler, "-fdata-sections", "-c", "strata.cpp"], cwd=self.folder, check=True)
        subprocess.run(["ar", "rc", "lib/libstrata.a", "strata.o"], cwd=self.folder, check=True)
        self.printed = io.StringIO()

    def status(self, most_code_kib, most_bss_kib, *arguments):
        program = sizes.Program("stand-in", self.folder / "main.cpp", most_code_kib, most_bss_kib)
        stand_ins = mock.patch.multiple(sizes, PROGRAMS=[program], ONE_FILE=sizes.Library(self.source, self.folder))
        with stand_ins, contextlib.redirect_stdout(self.printed):
            return sizes.main([str(self.folder), *map(str, arguments)])

    def kib(self):
        self.assertEqual(self.status(1, 1, "--json", self.folder / "sizes.json"), 0)
        return {(size["library"], size["part"]): size["kib"] for size in json.loads((self.folder / "sizes.json").read_text())}

    def test_counts_only_what_the_program_uses(self):
        kib = self.kib()
        for library in ("libstrata.a", "strata.cpp"):
            self.assertAlmostEqual(kib[library, "code and data"], 104, delta=4)
            self.assertAlmostEqual(kib[library, "BSS"], 200, delta=1)

    def test_check_fails_on_either_limit(self):
        self.assertEqual(self.status(110, 210, "--check"), 0)
        self.assertEqual(self.status(100, 210, "--check"), 1)
        self.assertEqual(self.status(110, 199, "--check"), 1)

    def test_check_fails_if_only_the_source_file_is_too_large(self):
        self.source.write_text(LIBRARY.replace("200 << 10", "300 << 10"))
        self.assertEqual(self.status(110, 210, "--check"), 1)

    def test_says_what_to_name_in_place_of_a_missing_library(self):
        done = subprocess.run([sys.executable, sizes.__file__, self.folder / "absent"], capture_output=True, text=True, check=False)
        self.assertEqual(done.returncode, 2)
        self.assertIn("has no libstrata.a. Name the prefix", done.stderr)


if __name__ == "__main__":
    unittest.main()
