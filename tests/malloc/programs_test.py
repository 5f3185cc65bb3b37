"""Programs from the distribution do the same under strata-run as without it."""
import os
import re
import shutil
import unittest

from harness import Case

PYTHON = """
import concurrent.futures, hashlib, json, subprocess, zlib
def work(n): return zlib.compress(json.dumps({str(i): list(range(i % 50)) for i in range(n)}).encode())
with concurrent.futures.ThreadPoolExecutor(4) as pool: parts = list(pool.map(work, range(0, 2000, 100)))
print(hashlib.sha1(b"".join(parts)).hexdigest(), subprocess.check_output(["echo", "child"]))
"""
LUA = """
local t = {}
for i = 1, 100000 do t[i % 5000 + 1] = {i, tostring(i):rep(i % 40), coroutine.wrap(print)} end
table.sort(t, function(a, b) return a[2] < b[2] end)
print(#t, t[1000][1], t[5000][2])
"""
GIT = """
rm -rf repository; git init -q -b main repository; cd repository
export GIT_AUTHOR_DATE='2020-01-01 0:0 +0' GIT_COMMITTER_DATE='2020-01-01 0:0 +0'
for i in 1 2 3; do seq $i 20000 >numbers; git add .; git -c user.name=a -c user.email=a@b commit -qm $i; done
git gc -q; git log -p
"""
FREEDOOM = "/usr/share/games/doom/freedoom1.wad"


class Programs(Case):
    def need(self, name: str) -> str:
        path = shutil.which(name, path=f"/usr/bin:/usr/games:{os.environ['PATH']}")
        if path is None:
            self.skipTest(f"{name} is not installed")
        return path

    def assert_same(self, *command: str, clean: bool = False):
        expected = self.plain(*command)
        self.assertEqual(expected.returncode, 0, expected.stderr)
        self.assertNotEqual(expected.stdout, "")
        for variant in ([], ["--debug", "--report", "tmp/r.json"]):
            run = self.launch(*variant, "--", *command)
            self.assertEqual((run.returncode, run.stdout), (0, expected.stdout), run.stderr)
            if clean or not variant:
                self.assertEqual(run.stderr, expected.stderr)
        self.assertGreater(self.report("tmp/r.json")["total"]["peak"], 0)

    def test_ls_which_closes_its_standard_error(self):
        self.assert_same("ls", "-lR", os.path.dirname(__file__))

    def test_sort_on_threads(self):
        (self.folder / "lines").write_text("".join(f"{n * 7919 % 200003}\n" for n in range(200000)))
        self.assert_same("sort", "--parallel=2", "lines")

    def test_lua(self):
        self.assert_same(self.need("lua5.4"), "-e", LUA, clean=True)

    def test_python(self):
        self.assert_same(self.need("python3"), "-c", PYTHON)

    def test_git(self):
        self.need("git")
        self.assert_same("sh", "-ec", GIT)

    def doom(self, *options: str) -> list[str]:
        doom = self.need("chocolate-doom")
        if not os.path.exists(FREEDOOM):
            self.skipTest("freedoom is not installed")
        self.environment |= {"SDL_VIDEODRIVER": "dummy", "SDL_AUDIODRIVER": "dummy"}
        return [doom, "-iwad", FREEDOOM, "-nogui", "-nomusic", *options]

    def test_dooms_timedemo(self):
        command = self.doom("-timedemo", "demo1", "-nodraw")

        def outcome(run):  # It ends by way of its error exit, and the rest of that line is a time.
            return run.returncode, re.sub("0x[0-9a-f]+", "", run.stdout), re.search(r"timed \d+ gametics", run.stderr)[0]

        expected = outcome(self.plain(*command))
        for variant in ([], ["--debug", "--report", "r.json"]):
            self.assertEqual(outcome(self.launch(*variant, "--", *command)), expected)
        self.assertGreater(self.report()["total"]["peak"], 16 << 20)  # Its zone.

    def test_dooms_frames_are_counted_once_each(self):
        command = self.doom("-timedemo", "short")
        # A player who stands still for 50 tics in the first map.
        (self.folder / "short.lmp").write_bytes(bytes([109, 2, 1, 1, 0, 0, 0, 0, 0, 1, 0, 0, 0]) + bytes(4 * 50) + b"\x80")
        run = self.launch("--profile", "--report", "r.json", "--", *command)
        self.assertIn("timed 50 gametics", run.stderr)
        self.assertIn(self.report()["profile"]["frames"], range(50, 100))
        self.assertNotIn("no frames", run.stderr)


if __name__ == "__main__":
    unittest.main()
