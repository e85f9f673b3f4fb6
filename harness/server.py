"""The life cycle that every throwaway server shares."""

import subprocess
from abc import ABC, abstractmethod
from pathlib import Path

from .process import Workspace, kill_group, reserved_port, spawn, wait_until


class Server(Workspace, ABC):
    """Runs from entry to exit on a loopback port. Its port and its data survive `stop`, `kill` and `start`."""

    host = "127.0.0.1"
    port: int
    _process: "subprocess.Popen[bytes] | None" = None

    @abstractmethod
    def _prepare(self) -> None:
        """Fills the directory before the first start."""

    @abstractmethod
    def _command(self) -> list[str | Path]:
        """The command line that runs the server in the foreground."""

    @abstractmethod
    def _is_ready(self) -> bool:
        """Whether the server answers requests."""

    def _set_up(self) -> None:
        self.port = self._cleanup.enter_context(reserved_port())
        self._prepare()
        self._cleanup.callback(self.kill)
        self.start()

    @property
    def log(self) -> str:
        return (self.directory / "server.log").read_text(errors="replace")

    @property
    def pid(self) -> int:
        assert self._process is not None
        return self._process.pid

    @property
    def running(self) -> bool:
        return self._process is not None and self._process.poll() is None

    def start(self) -> None:
        """Starts the server unless it is running, and returns once it answers."""
        if not self.running:
            with open(self.directory / "server.log", "ab") as log:
                self._process = spawn(self._command(), stdout=log, stderr=log, cwd=self.directory)
        try:
            wait_until(lambda: not self.running or self._is_ready(), f"{self._name} to start", timeout=180)
        except TimeoutError as error:
            error.add_note(self.log[-4000:])
            raise
        if not self.running:
            raise RuntimeError(f"{self._name} ended while starting:\n{self.log[-4000:]}")

    def stop(self) -> None:
        """Shuts down cleanly."""
        if self._process is not None:
            self._process.terminate()
            self._process.wait(timeout=180)

    def kill(self) -> None:
        """Crashes, as by kill -9. The process that was started may be only a launcher, as Elasticsearch 8's is."""
        if self._process is not None:
            kill_group(self._process)

    def restart(self) -> None:
        self.stop()
        self.start()
