"""What `strata-run --debug` finds."""
import re
import shutil
import signal
import unittest
from pathlib import Path

from harness import LAUNCHER, SUBJECT, Case, leaks_in, place

PLANTED = {place(comment): size for comment, size in {
    "By malloc": 300, "By realloc": 101, "By new": 102, "By the C library": 103, "By a container": 104 + 24,
    "The wrapper": 105 + 106, "The head": 32, "The tail": 32, "Of an exited thread": 107, "On a thread": 108,
    "A thread's argument": 109, "In the plugin": 110, "The owner": 111, "The owned": 112}.items()}


class Leaks(Case):
    def test_what_can_be_reached_is_no_leak(self):
        for ending in ([], ["exit", "0"]):
            run = self.launch("--debug", "--leak-status", "9", "--report", "r.json", "--", *SUBJECT, "keep", *ending)
            self.assertEqual((run.returncode, run.stderr), (0, ""))
            self.assertEqual(self.leaked_in_report(), set())
            self.assertIn(32000, [site["bytes"] for site in self.report()["sites"]])

    def test_every_lost_block_is_named_by_its_line(self):
        for steps in (["lose"], ["keep", "lose"]):
            run = self.launch("--debug", "--leak-status=9", "--report=r.json", *SUBJECT, *steps)
            self.assertEqual((run.returncode, leaks_in(run.stderr)), (9, PLANTED), run.stderr)
            self.assertEqual(self.leaked_in_report(), set(PLANTED))
            self.assertNotIn("strata::", run.stderr)

    def test_a_wrappers_callers_are_named(self):
        said = self.launch("--debug", *SUBJECT, "lose").stderr
        self.assertRegex(said, rf"leaked 211 bytes.*\n.*{place('The wrapper')}.*\n.*{place('The second caller')}:")
        self.assertRegex(said, rf"also by way of .*{place('The first caller')}:")

    def test_what_only_a_lost_block_holds_stands_under_it(self):
        said = self.launch("--debug", "--report", "r.json", *SUBJECT, "lose").stderr
        order = list(leaks_in(said))
        self.assertEqual(order.index(place("The owned")), order.index(place("The owner")) + 1)
        self.assertIn(place("The owner"), [Path(site["held_by"]).name for site in self.report()["sites"]])

    def test_findings_arrive_though_the_program_closed_everything(self):
        run = self.launch("--debug", *SUBJECT, "lose-one", "close")
        self.assertEqual((run.returncode, leaks_in(run.stderr)), (0, {place("The one"): 777}))

    def test_a_child_is_blamed_only_for_its_own(self):
        run = self.launch("--debug", "--report", "r.json", *SUBJECT, "lose", "fork", "lose-one")
        self.assertEqual(leaks_in(run.stderr), PLANTED | {place("The one"): 777})
        self.assertEqual(self.leaked_in_report(), set(PLANTED))

    def test_preloaded_by_hand_it_starts_the_symboliser_without_itself(self):
        self.environment["PATH"] = str(self.folder)
        self.script(f'#!/bin/sh\necho "[$LD_PRELOAD]" >>started\nunset LD_PRELOAD\nexec {shutil.which("addr2line")} "$@"\n', "addr2line")
        library = Path(LAUNCHER).with_name("libstrata-malloc-debug.so")
        run = self.plain(shutil.which("env"), f"LD_PRELOAD={library}", *SUBJECT, "lose-one")
        self.assertEqual(leaks_in(run.stderr), {place("The one"): 777})
        self.assertEqual((self.folder / "started").read_text(), "[]\n")

    def test_misuse_names_its_lines(self):
        for how, lines in (("double-free", ["The second free", "The misused block", "The first free"]),
                           ("overrun", ["The misused block"]), ("write-after-free", ["The misused block", "The first free"])):
            run = self.launch("--debug", *SUBJECT, "misuse", how)
            self.assertEqual(run.returncode, -signal.SIGABRT)
            self.assertRegex(run.stderr, ".*".join([how.replace("-", " ")] + [place(line) + r"\b" for line in lines]))


class Suppressions(Case):
    def suppressed_by(self, contents: bytes) -> set[str]:
        (self.folder / "s.txt").write_bytes(contents)
        run = self.launch("--debug", "--suppress", "s.txt", "--leak-status", "9", "--report", "r.json", *SUBJECT, "lose")
        left = set(leaks_in(run.stderr))
        self.assertEqual((run.returncode, self.leaked_in_report()), (9 if left else 0, left), run.stderr)
        return set(PLANTED) - left

    def test_patterns(self):
        for pattern, comments in {
                "Wrapper": ["The wrapper"], "libmalloc_plugin.so": ["In the plugin"], "plugin.c$": ["In the plugin"],
                "^strdup$": ["By the C library"], "^subject::*::LoseAL*t(": ["The head", "The tail"],
                "^Wrapper": [], "Wrap$": [], "wrapper": []}.items():
            self.assertEqual(self.suppressed_by(f"leak:{pattern}\n".encode()), {place(each) for each in comments}, pattern)
        self.assertEqual(self.suppressed_by(b"leak:*"), set(PLANTED))

    def test_the_names_that_real_files_use(self):
        by_malloc = self.suppressed_by(b"leak:^malloc$")
        self.assertLessEqual({place("By malloc"), place("The wrapper")}, by_malloc)
        self.assertFalse({place("By realloc"), place("By new")} & by_malloc)
        self.assertIn(place("By new"), self.suppressed_by(b"leak:operator new"))
        self.assertEqual(self.suppressed_by(b"leak:^realloc$"), {place("By realloc")})

    def test_an_unknown_module_is_one_that_was_unloaded(self):
        (self.folder / "s.txt").write_text("leak:<unknown module>\nleak:NoSuchFunction\n")
        run = self.launch("--debug", "--suppress", "s.txt", *SUBJECT, "lose-one", "unload")
        self.assertEqual(leaks_in(run.stderr), {place("The one"): 777})
        self.assertIn("NoSuchFunction", run.stderr)
        self.assertNotIn("unknown module", run.stderr)

    def test_what_a_suppressed_block_holds_is_no_leak(self):
        self.assertEqual(self.suppressed_by(b"leak:MakeOwner"), {place("The owner"), place("The owned")})

    def test_as_people_type_and_save_it(self):
        text = '# Ours\r\n\r\n  Leak : Wrapper  # why\r\n\tleak:"strdup"'
        for encoding in ("utf-8", "utf-8-sig", "utf-16"):
            self.assertEqual(self.suppressed_by(text.encode(encoding)), {place("The wrapper"), place("By the C library")})

    def test_a_fault_is_named_by_its_line_and_nothing_runs(self):
        for line in ("Wrapper", "race:Wrapper", "leak:", 'leak:"Wrapper'):
            (self.folder / "s.txt").write_text(f"leak:x\n{line}\n")
            run = self.launch("--debug", "--suppress", "s.txt", *SUBJECT, "fill")
            self.assertEqual((run.returncode, run.stdout), (2, ""))
            self.assertTrue(re.match(r"strata-run: --suppress: s\.txt:2: .*\.\n", run.stderr), run.stderr)


if __name__ == "__main__":
    unittest.main()
