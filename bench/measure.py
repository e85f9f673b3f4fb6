"""The time, CPU and memory that one process uses."""

import statistics
import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass
from pathlib import Path

from harness.process import DIE_WITH_PARENT, kill_group, spawn


@dataclass(frozen=True)
class Usage:
    seconds: float
    cpu_seconds: float
    peak_mb: float  # Resident, in units of 2^20 bytes.

    @staticmethod
    def median(runs: Sequence["Usage"]) -> "Usage":
        return Usage(*(statistics.median(values) for values in zip(*map(astuple, runs))))

    @staticmethod
    def best(runs: Sequence["Usage"]) -> "Usage":
        return Usage(*(min(values) for values in zip(*map(astuple, runs))))

    def figures(self, rows: int) -> dict[str, float]:
        return {
            "rows": rows,
            "seconds": round(self.seconds, 2),
            "rows_per_second": round(rows / self.seconds),
            "cpu_seconds": round(self.cpu_seconds, 2),
            "peak_mb": round(self.peak_mb, 1),
        }


def measure(command: Sequence[str | Path], env: Mapping[str, str] | None = None) -> tuple[Usage, int]:
    """Runs a command, from start to exit, into a pipe. Returns its usage and the number of lines it printed."""
    with tempfile.NamedTemporaryFile("r") as report, tempfile.NamedTemporaryFile("r") as log:
        # A direct child's peak would include this interpreter's, which survives exec. GNU time is small.
        timed = ["/usr/bin/time", "--format=%U %S %M", f"--output={report.name}", *DIE_WITH_PARENT, *command]
        with spawn(["wc", "-l"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as counter:
            started = time.perf_counter()
            with spawn(timed, stdout=counter.stdin, stderr=log, env=env) as process:
                try:
                    process.wait()
                finally:
                    kill_group(process)
            seconds = time.perf_counter() - started
            lines = int(counter.communicate()[0])
        if process.returncode != 0:
            raise RuntimeError(f"{command[0]} exited with {process.returncode}:\n{Path(log.name).read_text()[-4000:]}")
        user, system, peak_kb = map(float, report.read().split())
    return Usage(seconds, user + system, peak_kb / 1024), lines
