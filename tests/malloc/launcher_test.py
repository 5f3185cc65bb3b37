"""How strata-run starts a program, stands in for it, and picks the game out of a script."""
import os
import shutil
import signal
import unittest
from pathlib import Path

from harness import LAUNCHER, PROGRAMS, SUBJECT, SUBJECT_WORDS, Case, leaks_in, place

THE_ONE = {place("The one"): 777}
HABITS = str(PROGRAMS / "malloc_habits")


class Refusals(Case):
    def assert_refused(self, words: list[str], status: int, reason: str):
        run = self.launch(*words)
        self.assertEqual((run.returncode, run.stdout), (status, ""), words)
        self.assertRegex(run.stderr, rf"\Astrata-run: .*{reason}.*\n\Z")

    def test_help(self):
        run = self.launch("--help")
        self.assertEqual(run.returncode, 0)
        for option in ("--debug", "--profile", "--report FILE", "--capture FILE", "--sample SIZE", "--report-signal", "--budget", "--leak-status", "--suppress"):
            self.assertIn(option, run.stdout)

    def test_bad_options(self):
        for options, reason in (
                ("--debgu", "no option"), ("--report", "needs a value"), ("--report no/r.html", "folder does not exist"),
                ("--budget much", "not a size"), ("--budget 512", "Add a unit"), ("--debug --leak-status 256", "0 to 255"),
                ("--sample 1KiB", "Add --capture"), ("--profile --sample 0", "is 0"), ("--capture c --report c", "one file"),
                ("--report r.pb.gz", "Add --profile"), ("--leak-status 1", "only --debug"), ("--debug --suppress none", "no such file"),
                ("--debug --report-signal 9", "Try USR1"), ("--report-signal USR1", "nothing to report")):
            self.assert_refused([*options.split(), "--", "echo", "ran"], 2, reason)
        self.assert_refused(["--debug", "--"], 2, "name a program")

    def test_programs_that_would_go_unmeasured(self):
        self.assert_refused(["./none"], 127, "not found")
        self.assert_refused(["no-such-game"], 127, "not found in PATH")
        self.assert_refused([self.script("#!/no/shell\n")], 127, "interpreter")
        self.assert_refused(["./tmp"], 126, "cannot be run")
        for mode in (0o4755, 0o2755):
            Path(shutil.copy(SUBJECT[0], self.folder / "game")).chmod(mode)
            self.assert_refused(["./game"], 2, "set-user-ID")
        self.assert_refused(["/sbin/ldconfig", "--version"], 2, "statically linked")

    def test_runs_that_measured_nothing_say_so(self):
        for command, reason in (
                ([str(PROGRAMS / "malloc_own_malloc")], "a malloc of its own"),
                ([self.script("#!/bin/sh\nexec /sbin/ldconfig --version\n")], "nothing was measured"),
                (["bash", "-c", f"LD_PRELOAD= {SUBJECT_WORDS}; true"], "nothing was measured"),
                ([*SUBJECT, "_exit"], "made no report"),
                (["sh", "-c", f"ls; {SUBJECT_WORDS} raise 9; true"], "malloc_subject ended by a signal")):
            run = self.launch("--debug", "--report", "r.json", "--", *command)
            self.assertEqual(run.returncode, 0)
            self.assertIn(reason, run.stderr)
            self.assertEqual((self.folder / "r.json").exists(), reason != "a malloc of its own" and "game.sh" not in command[0], command)
            (self.folder / "r.json").unlink(missing_ok=True)


class StandingIn(Case):
    def start_waiting(self, *words: str):
        process = self.start(LAUNCHER, *words)
        return process, int(process.stdout.readline().split()[1])

    def test_it_ends_the_way_the_program_did_and_leaves_nothing(self):
        for variant in ([], ["--debug"]):
            self.assertEqual(self.launch(*variant, *SUBJECT, "exit", "42").returncode, 42)
            self.assertEqual(self.launch(*variant, *SUBJECT, "raise", "11").returncode, -signal.SIGSEGV)
            self.assertEqual(self.launch(*variant, str(PROGRAMS / "malloc_own_new")).returncode, 0)
        self.assertEqual(self.launch(self.script("exit 3\n")).returncode, 3)
        self.assertEqual(list((self.folder / "tmp").iterdir()), [])

    def test_signals_are_passed_on(self):
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGUSR2, signal.SIGKILL):
            process, _ = self.start_waiting(*SUBJECT, "wait")
            process.send_signal(number)
            self.assertEqual(process.stdout.read(), "")  # It ends only once the program has.
            self.assertEqual(process.wait(), -number)
        process, _ = self.start_waiting("sh", "-c", 'trap "exit 5" TERM; echo ready $$; while :; do sleep 0.01; done')
        process.terminate()
        self.assertEqual(process.wait(), 5)

    def test_a_guard_stops_a_write_after_free(self):
        run = self.launch("--guard", "1", *SUBJECT, "misuse", "write-after-free")
        self.assertEqual(run.returncode, -signal.SIGSEGV)
        self.assertRegex(run.stderr, "(?s)use after free: .*allocated by malloc_subject")

    def test_the_budget_holds(self):
        for variant in ([], ["--debug"]):
            run = self.launch(*variant, "--budget", "32 MiB", *SUBJECT, "fill")
            self.assertIn(int(run.stdout), range(28, 32))
            self.assertIn("--budget of 32 MiB", run.stderr)
        self.assertEqual(self.launch(*SUBJECT, "fill").stdout, "200\n")

    def test_the_fast_variant_reports_its_heap(self):
        run = self.launch("--report", "r.json", *SUBJECT, "fill")
        heap = next(each for each in self.report()["allocators"] if each["name"] == "malloc")
        self.assertEqual((run.stderr, self.report()["tracked"], heap["used"] >> 20), ("", False, 200))

    def test_a_profile_names_lines_and_says_when_it_saw_no_frames(self):
        for variant in ([], ["--debug"]):
            run = self.launch(*variant, "--profile", "--report", "r.json", *SUBJECT, "fill")
            self.assertIn("no frames were seen", run.stderr)
            self.assertRegex(run.stderr, rf"{place('The hoard')}: (19|20).* MiB at the peak")
            site = self.report()["profile"]["sites"][0]
            self.assertEqual((f"{Path(site['file']).name}:{site['line']}", site["allocator"]), (place("The hoard"), "malloc"))

    def test_a_report_on_a_signal_while_the_game_sleeps(self):
        script = self.script(f"#!/bin/sh\n{SUBJECT_WORDS} keep lose-one wait\nexit 4\n")
        process, game = self.start_waiting("--debug", "--report", "r.json", "--report-signal", "USR1", script)
        for receiver in (process.pid, game):
            os.kill(receiver, signal.SIGUSR1)
            self.wait_for("r.json")
            self.assertEqual(self.leaked_in_report(), set(THE_ONE))
            (self.folder / "r.json").unlink()
        run = self.finish(process)
        self.assertEqual((run.returncode, leaks_in(run.stderr)), (4, THE_ONE))

    def test_from_a_folder_with_spaces(self):
        folder = self.folder / "my games"
        folder.mkdir()
        for name in ("strata-run", "libstrata-malloc-debug.so"):
            shutil.copy(Path(LAUNCHER).with_name(name), folder)
        self.assertEqual(leaks_in(self.plain(str(folder / "strata-run"), "--debug", *SUBJECT, "lose-one").stderr), THE_ONE)


class Scripts(Case):
    def test_the_report_is_the_games(self):
        tools = 'cd "$(dirname "$0")/tmp"; ls / | sort >/dev/null\n'
        helper = f"system '{SUBJECT_WORDS} fill'"
        for shell in ("sh", "bash"):
            for last in (f"{SUBJECT_WORDS} lose-one {helper}\nsort /dev/null", f"exec {SUBJECT_WORDS} {helper} lose-one"):
                script = self.script(f"#!/bin/{shell}\nset -e\n{tools}{last}\n")
                run = self.launch("--debug", "--leak-status", "9", "--report", "r.json", script)
                self.assertEqual((run.returncode, run.stdout, leaks_in(run.stderr)), (9, "200\nsystem 0\n", THE_ONE))
                self.assertEqual(self.leaked_in_report(), set(THE_ONE))

    def test_a_clean_game_is_not_blamed_for_its_script(self):
        script = self.script(f"#!/bin/bash\nls / | sort >/dev/null\n(echo)\n{SUBJECT_WORDS} keep\nsort /dev/null\n")
        run = self.launch("--debug", "--leak-status", "9", script)
        self.assertEqual((run.returncode, run.stderr), (0, ""))

    def test_a_game_that_crashes_after_another_program_is_named(self):
        script = self.script(f"#!/bin/sh\n{HABITS} none\n{SUBJECT_WORDS} _exit\ntrue\n")
        said = self.launch("--debug", "--report", "r.json", script).stderr
        self.assertIn("malloc_subject ended by", said)
        self.assertEqual(self.report()["program"], SUBJECT[0])


class Habits(Case):
    def test_a_correct_program_runs_as_it_would_alone(self):
        for habit in ("epoll", "fibers", "switch", "last-thread", "tell-parent"):
            run = self.launch("--debug", "--report", "r.json", "--report-signal", "USR1", HABITS, habit)
            self.assertEqual((run.returncode, run.stderr, self.leaked_in_report()), (0, "", set()), habit)
            (self.folder / "r.json").unlink()
        self.assertEqual(self.launch("--profile", HABITS, "switch").returncode, 0)

    def test_exit_in_the_middle_of_malloc(self):
        for option in ("--debug", "--profile"):
            run = self.launch(option, HABITS, "exit-in-handler")
            self.assertEqual(run.returncode, 0)
            self.assertIn("called exit in the middle of malloc", run.stderr)

    def test_exit_is_known_though_the_program_takes_its_address(self):
        self.assertEqual(leaks_in(self.launch("--debug", HABITS, "lose").stderr), {place("One of many"): 640})

    @unittest.skipUnless((PROGRAMS / "libmalloc_renderer.so").exists(), "SDL is not installed")
    def test_frames_that_a_plugin_shows(self):
        run = self.launch("--profile", "--report", "r.json", HABITS, "present", str(PROGRAMS / "libmalloc_renderer.so"))
        self.assertEqual((run.returncode, self.report()["profile"]["frames"]), (0, 7), run.stderr)


if __name__ == "__main__":
    unittest.main()
