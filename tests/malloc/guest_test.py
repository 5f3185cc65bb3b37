"""What runs on glibc's malloc runs on Strata's, and the launcher finds the game."""
import ctypes.util
import re
import shutil
import struct
import unittest
from pathlib import Path

from harness import LAUNCHER, PROGRAMS, SUBJECT, SUBJECT_WORDS, Case, leaks_in, place

GUEST = str(PROGRAMS / "malloc_guest")
MODES = ([], ["--profile", "--report", "r.json"], ["--debug", "--report", "r.json"])
THE_ONE = {place("The one"): 777}
THE_GUESTS = {place("The guest's"): 333}
YAMA = Path("/proc/sys/kernel/yama/ptrace_scope")


class Guest(Case):
    def assert_runs(self, *command: str) -> None:
        self.assertEqual(self.plain(*command).returncode, 0)
        for mode in MODES:
            run = self.launch(*mode, "--", *command)
            self.assertEqual(run.returncode, 0, (mode, run.stderr))

    def test_it_needs_and_exports_nothing_of_a_cpp_runtime(self):
        for mode in MODES:
            self.assertIsNone(re.search(r"libstdc\+\+|libc\+\+|libgcc_s", self.launch(*mode, GUEST, "maps").stdout))
        for library in Path(LAUNCHER).parent.glob("libstrata-malloc*.so"):
            self.assertIsNone(re.search(r" (_Z|_Unwind|__gxx)\w+", self.plain("nm", "-D", str(library)).stdout), library)

    def test_a_game_keeps_the_runtime_that_it_bundles(self):
        found = re.search(r"=> (\S*libstdc\+\+\S*)", self.plain("ldd", SUBJECT[0]).stdout)
        if found is None:
            self.skipTest("the tests do not use a shared libstdc++")
        game = shutil.copy(PROGRAMS / "malloc_own_runtime", self.folder)
        shutil.copy(found[1], self.folder)
        for mode in MODES:
            run = self.launch(*mode, game)
            self.assertEqual((run.returncode, Path(run.stdout).parent.resolve()), (0, self.folder.resolve()), run.stderr)

    def test_fork_in_a_signals_handler(self):
        self.assert_runs(GUEST, "fork-in-handler")

    def test_fork_beside_popen(self):
        self.assert_runs(GUEST, "fork-beside-popen")

    def test_no_call_is_a_cancellation_point(self):
        self.assert_runs(GUEST, "cancelled")

    def test_under_an_overlay(self):
        self.environment["LD_PRELOAD"] = str(PROGRAMS / "libmalloc_overlay.so")
        self.assert_runs(GUEST, "churn")
        self.assert_runs("sh", "-c", f'LD_PRELOAD="{self.environment.pop("LD_PRELOAD")} $LD_PRELOAD" exec {GUEST} churn')

    def test_a_library_that_binds_deeply(self):
        self.assert_runs(GUEST, "deepbind", SUBJECT[1])

    def test_exit_on_a_small_stack(self):
        for mode in MODES:
            run = self.launch(*mode, GUEST, "exit-on-small-stack")
            self.assertEqual(run.returncode, 7, run.stderr)
        self.assertEqual((leaks_in(run.stderr), self.leaked_in_report()), (THE_GUESTS, set(THE_GUESTS)))

    def test_a_server_that_gives_up_its_rights(self):
        if self.plain(GUEST, "setuid").returncode != 0:
            self.skipTest("only root can change its user")
        run = self.launch("--debug", "--leak-status", "9", "--report", "r.json", GUEST, "setuid")
        self.assertEqual((run.returncode, self.leaked_in_report()), (9, set(THE_GUESTS)), run.stderr)

    def test_a_crash_reporters_tracer_stays(self):
        if (YAMA.exists() and YAMA.read_text().strip() != "0") or self.plain(GUEST, "tracer").returncode != 0:
            self.skipTest("this needs seccomp, and no Yama")
        run = self.launch("--debug", GUEST, "tracer")
        self.assertEqual((run.returncode, leaks_in(run.stderr)), (0, THE_GUESTS))

    @unittest.skipUnless(ctypes.util.find_library("mimalloc"), "mimalloc is not installed")
    def test_another_allocator_is_named_and_gets_its_blocks_back(self):
        self.environment["LD_PRELOAD"] = mimalloc = ctypes.util.find_library("mimalloc")
        for mode in MODES:
            run = self.launch(*mode, GUEST, "mimalloc", mimalloc)
            self.assertEqual(run.returncode, 0, run.stderr)
            self.assertRegex(run.stderr, "another allocator, .*mimalloc")

    @unittest.skipUnless(shutil.which("vkcube") and shutil.which("xvfb-run"), "vkcube or Xvfb is not installed")
    def test_vulkans_frames_are_counted(self):
        run = self.plain("xvfb-run", "-a", "-s", "-nolisten tcp", LAUNCHER, "--profile", "--report", "r.json", "vkcube", "--c", "12")
        self.assertEqual((run.returncode, self.report()["profile"]["frames"]), (0, 12), run.stderr)


class FindingTheGame(Case):
    def test_behind_a_stores_wrappers(self):
        store = shutil.copy(GUEST, self.folder / "store")
        script = self.script(f"#!/bin/sh\ncd /\n{SUBJECT_WORDS} lose-one fill\n")
        for command in ([*SUBJECT, "lose-one"], [str(store), "wrap", script]):
            run = self.launch("--debug", "--report", "r.json", "--capture", "c", str(store), "wrap", *command)
            self.assertEqual((self.report()["program"], self.leaked_in_report()), (SUBJECT[0], set(THE_ONE)), run.stderr)
            self.assertIn(b"lose-one", (self.folder / "c").read_bytes())

    def test_behind_the_loader(self):
        loader = re.search(r"/\S*/ld-\S*", self.plain("ldd", SUBJECT[0]).stdout)[0]
        words = f"{loader} --library-path . {SUBJECT_WORDS} lose-one"
        for command in (words.split(), [self.script(f"#!/bin/sh\n{words}\n")]):
            run = self.launch("--debug", "--report", "r.json", "--", *command)
            self.assertEqual((leaks_in(run.stderr), self.report()["program"]), (THE_ONE, SUBJECT[0]), run.stderr)

    def program_of_32_bits(self) -> str:
        """It becomes the program that its arguments name, and without any it exits."""
        code = bytes.fromhex("58 8d4c2404 8d548404 8b19 b80b000000 cd80 b801000000 31db cd80")
        header = struct.pack("<4s3B9xHHIIIIIHHH6x", b"\x7fELF", 1, 1, 1, 2, 3, 1, 0x8048054, 52, 0, 0, 52, 32, 1)
        (self.folder / "old").write_bytes(header + struct.pack("<8I", 1, 0, 0x8048000, 0, 84 + len(code), 84 + len(code), 5, 4096) + code)
        (self.folder / "old").chmod(0o755)
        if self.plain("env", "./old").returncode != 0:
            self.skipTest("32-bit x86 programs do not run here")
        return "./old"

    def test_a_32_bit_wrapper_is_let_through_and_such_a_game_is_named(self):
        old = self.program_of_32_bits()
        run = self.launch("--debug", old, *SUBJECT, "lose-one")
        self.assertEqual(leaks_in(run.stderr), THE_ONE)
        self.assertNotIn("32-bit", run.stderr)
        self.assertIn("is a 32-bit program", self.launch("--debug", old).stderr)


class Deaths(Case):
    def test_the_report_is_of_the_last_moment(self):
        for ending in (["raise", "9"], ["raise", "11"], ["_exit"]):
            for mode in (["--report", "r.json"], *MODES[1:]):
                (self.folder / "r.json").write_text("last week's")
                self.launch(*mode, *SUBJECT, "fill", *ending)
                site = self.report()["profile"]["sites"][0]
                self.assertEqual((self.report()["complete"], Path(site["place"]).name), (False, place("The hoard")), (ending, mode))

    def test_the_report_counts_only_the_game(self):
        self.launch("--debug", "--profile", "--report", "r.json", *SUBJECT, "keep")
        self.assertEqual(self.report()["total"]["blocks"], sum(site["blocks"] for site in self.report()["sites"]))


if __name__ == "__main__":
    unittest.main()
