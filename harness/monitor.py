"""A client of binwake's own HTTP routes."""

import http.client
import json
from collections.abc import Callable
from contextlib import closing, suppress
from typing import Any

from .process import free_port, wait_until


class Monitor:
    """Chooses a loopback address, for `--listen`."""

    host = "127.0.0.1"

    def __init__(self) -> None:
        self.port = free_port()
        self.address = f"{self.host}:{self.port}"

    def get(self, path: str, method: str = "GET") -> tuple[int, str]:
        with closing(http.client.HTTPConnection(self.host, self.port, timeout=30)) as connection:
            connection.request(method, path)
            response = connection.getresponse()
            return response.status, response.read().decode()

    def status(self) -> Any:
        return json.loads(self.get("/status")[1])

    def metrics(self) -> dict[str, float]:
        """By name and labels, as printed."""
        samples = (line.rsplit(" ", 1) for line in self.get("/metrics")[1].splitlines() if not line.startswith("#"))
        return {name: float(value) for name, value in samples}

    def wait_for(self, condition: Callable[[Any], object], timeout: float = 60) -> Any:
        """Returns the first status that meets the condition."""
        seen: list[Any] = [None]

        def holds() -> object:
            with suppress(ConnectionError):
                seen[0] = self.status()
                return condition(seen[0])
            return False

        try:
            wait_until(holds, "a status", timeout)
        except TimeoutError as error:
            error.add_note(f"the last was {seen[0]}")
            raise
        return seen[0]

    def wait_for_state(self, state: str) -> Any:
        return self.wait_for(lambda status: status["state"] == state)
