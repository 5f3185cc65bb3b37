"""strata-report on the captures of game.cpp."""
import gzip
import json
import os
import re
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

TOOL = os.environ["STRATA_TEST_TOOL"]
PROGRAMS = Path(os.environ["STRATA_TEST_PROGRAMS"])
SOURCE = Path(__file__).with_name("game.cpp").read_text().splitlines()


def place(comment: str, shift: int = 0) -> str:
    return f"game.cpp:{next(n for n, line in enumerate(SOURCE, 1) if line.endswith(f'// {comment}')) + shift}:"


EDIT = 1015 - SOURCE.index("#line 1015") - 2
needs_lines = unittest.skipUnless(shutil.which("llvm-symbolizer") or shutil.which("addr2line"), "there is no symboliser")


class Case(unittest.TestCase):
    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def do(self, *command: str | Path, status: int = 0, **environment: str) -> str:
        run = subprocess.run(command, cwd=self.folder, env=os.environ | environment, capture_output=True, text=True, timeout=100)
        self.assertEqual(run.returncode, status, run.stdout + run.stderr)
        return run.stdout + run.stderr

    def play(self, capture: str, mebibytes: int, game: str | Path = "captured_game") -> None:
        self.do(PROGRAMS / game, capture, str(mebibytes))


@needs_lines
class Explaining(Case):
    def test_a_summary_names_the_lines_of_each_level(self):
        for game in ("captured_game", "captured_game_debug"):
            self.play("c", 8, game)
            said = self.do(TOOL, "c")
            self.assertRegex(said, rf"{game} c 8.*\d\d:\d\d UTC")
            self.assertRegex(said, rf'level "cave" held 1[12].* MiB at its own peak.\n.*{place("The textures")} [78]')
            self.assertRegex(said, "were resident at most|live at the peak")
            self.assertEqual(f"{place('The leak')} leaked 555 bytes" in said, "debug" in game, said)

    def test_a_game_that_died(self):
        self.do(PROGRAMS / "captured_game", "c", "60", "crash", status=3)
        self.assertRegex(self.do(TOOL, "c", "-o", "r.json"), rf"(?s)has no end.*{place('The textures')} (59|60|61).* at the peak")
        report = json.loads((self.folder / "r.json").read_text())
        self.assertFalse(report["complete"])
        self.assertGreater(next(each for each in report["allocators"] if each["name"] == "cave")["committed"], 60 << 20)

    def test_between_two_moments(self):
        self.play("c", 8)
        said = self.do(TOOL, "c", "--from", "terrain loaded", "--to=75")
        self.assertRegex(said, rf"{place('The textures')} [78].* more at the end of that time")
        self.assertNotIn(place("The terrain"), said)

    def test_pprof_gets_addresses_and_build_ids(self):
        self.play("c", 8)
        self.do(TOOL, "c", "-o", "p.pb.gz")
        build_id = re.search(r"Build ID: (\w+)", self.do("readelf", "-n", PROGRAMS / "captured_game"))[1]
        self.assertIn(build_id.encode(), gzip.decompress((self.folder / "p.pb.gz").read_bytes()))


@needs_lines
class Comparing(Case):
    def test_equal_runs_pass_though_the_source_was_edited(self):
        self.play("old", 8)
        self.play("new", 8, "captured_game_edited")
        self.assertNotIn("grew by", self.do(TOOL, "new", "--against", "old", "--fail-above", "0"))

    def test_a_level_that_grew_fails_though_the_peak_is_elsewhere(self):
        self.play("old", 8)
        self.play("new", 12, "captured_game_edited")
        said = self.do(TOOL, "new", "--against", "old", "--fail-above", "2MiB", "-o", "r.json", status=1)
        self.assertRegex(said, rf'level "cave" holds .* more than before.*\n.*{place("The textures", EDIT)} grew by [34]')
        self.assertNotIn(place("The terrain", EDIT), said)
        peaks = json.loads((self.folder / "r.json").read_text())["comparison"]["peaks"]
        self.assertEqual([peak["level"] for peak in peaks], [None, "cave", "city"])
        self.do(TOOL, "new", "--against", "old", "--fail-above", "5MiB")
        self.do(TOOL, "old", "--against", "new", "--fail-above", "0")


class Names(Case):
    def ship(self, game: str = "captured_game") -> None:
        """Captures a stripped game. Its debug file goes to symbols/deep."""
        (self.folder / "symbols/deep").mkdir(parents=True)
        self.do("objcopy", "--only-keep-debug", PROGRAMS / game, "symbols/deep/any name")
        self.do("strip", "-o", "game", PROGRAMS / game)
        self.play("c", 8, self.folder / "game")

    @needs_lines
    def test_a_stripped_game_is_named_later(self):
        self.ship()
        self.assertRegex(self.do(TOOL, "c"), "no lines for game .*--symbols")
        (self.folder / "game").unlink()
        self.assertIn(place("The textures"), self.do(TOOL, "c", "--symbols", "symbols"))

    @needs_lines
    def test_a_debug_file_beside_the_game(self):
        self.ship()
        (self.folder / "symbols/deep/any name").rename(self.folder / "game.debug")
        self.assertIn(place("The textures"), self.do(TOOL, "c"))

    @unittest.skipUnless(shutil.which("llvm-symbolizer") and shutil.which("dwp"), "there is no llvm-symbolizer or no dwp")
    def test_split_dwarf(self):
        self.ship("captured_game_edited")
        self.do("dwp", "-o", "game.dwp", *PROGRAMS.glob("CMakeFiles/captured_game_edited.dir/**/*.dwo"))
        self.assertIn(place("The textures", EDIT), self.do(TOOL, "c", "--symbols", "symbols"))

    def test_another_build_is_never_used(self):
        self.ship()
        for name in ("game", "game.debug"):
            shutil.copy(PROGRAMS / "captured_game_edited", self.folder / name)
        said = self.do(TOOL, "c")
        self.assertIn("of another build", said)
        self.assertNotIn("game.cpp", said)

    def test_without_a_symboliser_the_symbol_table_serves(self):
        self.play("c", 8)
        said = self.do(TOOL, "c", PATH=str(self.folder))
        self.assertRegex(said, "(?s)Install llvm.*LoadTextures")

    def test_the_symboliser_is_told_of_no_server(self):
        self.play("c", 8)
        tool = self.folder / "llvm-symbolizer"
        tool.write_text('#!/bin/sh\necho "[$DEBUGINFOD_URLS]" >seen\n')
        tool.chmod(0o755)
        self.do(TOOL, "c", PATH=str(self.folder), DEBUGINFOD_URLS="http://127.0.0.1:9")
        self.assertEqual((self.folder / "seen").read_text(), "[]\n")

    def test_a_game_that_only_captures_links_no_tool(self):
        symbols = self.do("nm", "-C", PROGRAMS / "captured_game")
        self.assertIn("StartCapture", symbols)
        self.assertIsNone(re.search(r"Symbolize|RunTool|report::", symbols))


class Refusals(Case):
    def test_bad_input_gives_2_and_says_what_to_do(self):
        self.play("c", 1)
        (self.folder / "text").write_text("no capture at all, but long enough")
        (self.folder / "empty").touch()
        for words, reason in (("", "name a capture"), ("none", "no such file"), ("text", "no capture"), ("empty", "no capture"), (".", "folder"),
                              ("c c", "only one"), ("c --form 1", "no option"), ("c -o", "needs a value"), ("c -o c", "would be lost"),
                              ("c -o no/r.html", "folder does not exist"), ("c --symbols none", "no folder"), ("c --from cafe", "cave"),
                              ("c --fail-above 1MiB", "Add --against"), ("c --against c --fail-above much", "not a size")):
            self.assertRegex(self.do(TOOL, *words.split(), status=2), rf"\Astrata-report: .*{reason}.*\n\Z")
        self.assertIn("--fail-above", self.do(TOOL, "--help"))


if __name__ == "__main__":
    unittest.main()
