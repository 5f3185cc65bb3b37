"""What the tests of strata-run share."""
import json
import os
import re
import resource
import shlex
import signal
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

LAUNCHER = os.environ["STRATA_TEST_LAUNCHER"]
PROGRAMS = Path(os.environ["STRATA_TEST_PROGRAMS"])
SUBJECT = [str(PROGRAMS / "malloc_subject"), str(PROGRAMS / "libmalloc_plugin.so")]
SUBJECT_WORDS = shlex.join(SUBJECT)
PATIENCE = 100


def place(comment: str) -> str:
    """The "file:line" that ends in this comment."""
    for source in Path(__file__).parent.glob("*.c*"):
        for number, line in enumerate(source.read_text().splitlines(), 1):
            if line.endswith(f"// {comment}") or f"/* {comment} */" in line:
                return f"{source.name}:{number}"
    raise LookupError(comment)


def leaks_in(text: str) -> dict[str, int]:
    """Bytes by "file:line", of sites of less than 1 KiB."""
    leaks: dict[str, int] = {}
    for site, size in re.findall(r"^(?!strata:) *(?:\S*/)?(.*): leaked (\S+) ", text, re.MULTILINE):
        leaks[site] = leaks.get(site, 0) + int(float(size))
    return leaks


def limit() -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_DATA, (8 << 30, 8 << 30))


class Case(unittest.TestCase):
    """Each test has a folder of its own as the working folder, and every process that it starts ends with it."""

    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        (self.folder / "tmp").mkdir()
        self.environment = os.environ | {"TMPDIR": str(self.folder / "tmp"), "HOME": folder.name, "LC_ALL": "C"}

    def start(self, *command: str) -> subprocess.Popen:
        process = subprocess.Popen(command, cwd=self.folder, env=self.environment, text=True, errors="replace",
                                   stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE,
                                   start_new_session=True, preexec_fn=limit)
        self.addCleanup(self.end, process)
        return process

    @staticmethod
    def end(process: subprocess.Popen) -> None:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
        with process:
            pass

    @staticmethod
    def finish(process: subprocess.Popen) -> subprocess.CompletedProcess:
        out, said = process.communicate(timeout=PATIENCE)
        return subprocess.CompletedProcess(process.args, process.returncode, out, said)

    def plain(self, *command: str) -> subprocess.CompletedProcess:
        return self.finish(self.start(*command))

    def launch(self, *words: str) -> subprocess.CompletedProcess:
        return self.plain(LAUNCHER, *words)

    def script(self, text: str, name: str = "game.sh") -> str:
        (self.folder / name).write_text(text)
        (self.folder / name).chmod(0o755)
        return f"./{name}"

    def wait_for(self, name: str) -> None:
        deadline = time.monotonic() + PATIENCE
        while not (self.folder / name).exists():
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.01)

    def report(self, name: str = "r.json") -> dict:
        return json.loads((self.folder / name).read_text())

    def leaked_in_report(self) -> set[str]:
        return {f"{Path(site['file']).name}:{site['line']}" for site in self.report()["sites"] if site["state"] == "leaked"}
