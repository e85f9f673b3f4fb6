"""Child processes, ports and directories that do not outlive the program that made them."""

import os
import random
import signal
import socket
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, Self, TypeVar

T = TypeVar("T")

DIE_WITH_PARENT = ("setpriv", "--pdeathsig", "KILL", "--")
# The kernel sends the parent-death signal when the parent *thread* ends, so one lasting thread starts every child.
_launcher = ThreadPoolExecutor(max_workers=1, thread_name_prefix="launcher")


def spawn(command: Sequence[str | Path], **popen_options: Any) -> "subprocess.Popen[bytes]":
    """Starts a child that is killed when this process dies, and that Ctrl-C leaves for its owner to stop."""
    arguments = [*DIE_WITH_PARENT, *map(str, command)]
    options: dict[str, Any] = {"stdin": subprocess.DEVNULL, "start_new_session": True, **popen_options}
    return _launcher.submit(lambda: subprocess.Popen(arguments, **options)).result()


def kill_group(process: "subprocess.Popen[bytes]") -> None:
    """Kills a running child of `spawn` with what it has forked, and returns once none of them can write a file."""
    if process.poll() is None:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        wait_until(lambda: not _group_runs(process.pid), f"the children of process {process.pid} to end")


def _group_runs(group: int) -> bool:
    # A zombie does not count, since a container's first process may never reap it.
    for pid in filter(str.isdigit, os.listdir("/proc")):
        with suppress(ProcessLookupError, FileNotFoundError, PermissionError):
            if os.getpgid(int(pid)) == group:
                status = Path("/proc", pid, "status").read_bytes()
                if b"State:\tZ" not in status or b"Threads:\t1\n" not in status:
                    return True
    return False


def run_tool(command: Sequence[str | Path]) -> None:
    """Runs a set-up command, showing its output only if it fails."""
    with spawn(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
        try:
            output = process.communicate()[0].decode(errors="replace")
        finally:
            kill_group(process)
    if process.returncode != 0:
        raise RuntimeError(f"{' '.join(map(str, command))} exited with {process.returncode}:\n{output[-4000:]}")


def wait_until(condition: Callable[[], T | None], what: str, timeout: float = 60) -> T:
    """Polls until `condition` returns something true, and returns that."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout:g} s for {what}")
        time.sleep(0.05)
    return value


@contextmanager
def reserved_port() -> Iterator[int]:
    """A free loopback port that stays its owner's even while the server on it is down.

    It lies below the range that outgoing connections use, and an abstract socket keeps other harnesses off it.
    """
    for port in random.SystemRandom().sample(range(15000, 32000), 200):
        with socket.socket(socket.AF_UNIX) as reservation:
            try:
                reservation.bind(f"\0binwake-port-{port}")
                with socket.socket() as probe:
                    probe.bind(("127.0.0.1", port))
            except OSError:
                continue
            yield port
            return
    raise RuntimeError("found no free loopback port")


def free_port() -> int:
    """A loopback port on which nothing listens now."""
    with reserved_port() as port:
        return port


def _unwind_on_termination() -> None:
    """Makes SIGTERM and SIGHUP leave `with` blocks the way Ctrl-C does."""
    if threading.current_thread() is threading.main_thread():
        for number in (signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(number) == signal.SIG_DFL:
                signal.signal(number, signal.default_int_handler)


class Workspace:
    """A context manager with a temporary directory. Leaving it undoes everything pushed on `_cleanup`."""

    directory: Path

    def __init__(self, name: str) -> None:
        self._name = name

    def __enter__(self) -> Self:
        _unwind_on_termination()
        self._cleanup = ExitStack()
        try:
            self.directory = Path(self._cleanup.enter_context(tempfile.TemporaryDirectory(prefix=f"{self._name}-")))
            self._set_up()
        except BaseException:
            self._cleanup.close()
            raise
        return self

    def __exit__(self, *exception: object) -> None:
        self._cleanup.close()

    def _set_up(self) -> None:
        """Runs on entry, once the directory exists."""
