"""Wall time and peak memory of whole commands."""

import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
LEP = Path(os.environ.get("PROF_BAYES_DATA", ROOT.parent / "shared" / "data")) / "lep"
OURS = [sys.executable, ROOT / "bin" / "prof2-bayes"]

# A child's peak memory starts from its parent's, so a small process in between does the measuring.
_MEASURE = """
import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
print("\\n", time.perf_counter() - start, usage.ru_maxrss / 1024)
sys.exit(bool(status))
"""


@dataclass(frozen=True)
class Timing:
    """`megabytes` is the largest process's. A command that was `stopped` would have taken longer."""

    seconds: float
    megabytes: float = 0.0
    output: str = ""
    stopped: bool = False

    def __str__(self) -> str:
        return f"stopped at {self.seconds:.0f} s" if self.stopped else f"{self.seconds:.2f} s, {self.megabytes:.0f} MB"


def _once(words: list[object], limit: float | None) -> Timing:
    program = Path(str(words[0]))
    environment = os.environ | {"PATH": f"{program.parent}{os.pathsep}{os.environ['PATH']}"}
    with tempfile.TemporaryDirectory() as scratch:
        started = time.perf_counter()
        process = subprocess.Popen(
            [sys.executable, "-S", "-c", _MEASURE, *map(str, words)],
            cwd=scratch, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True,
            start_new_session=True,
        )  # fmt: skip
        timer = threading.Timer(limit or 3600, os.killpg, (process.pid, signal.SIGKILL))
        timer.start()
        output = process.communicate()[0]
        timer.cancel()
    if process.returncode == -signal.SIGKILL:
        return Timing(time.perf_counter() - started, stopped=True)
    if process.returncode:
        sys.exit(f"{' '.join(map(str, words))} failed:\n{output[-2000:]}")
    output, _, last = output.rstrip().rpartition("\n")
    return Timing(*map(float, last.split()), output)


def timed(*words: object, repeats: int = 1, limit: float | None = None) -> Timing:
    """The median of `repeats` runs, each in an empty directory."""
    return sorted((_once(list(words), limit) for _ in range(repeats)), key=lambda found: found.seconds)[repeats // 2]


def row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)
