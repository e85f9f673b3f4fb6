"""How the examples tell what they do."""

import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NoReturn

from harness import Binwake, Running


def heading(text: str) -> None:
    print(f"\n\033[1m{text}\033[0m" if sys.stdout.isatty() else f"\n{text}", flush=True)


def say(text: str) -> None:
    print(f"   {text}", flush=True)


def run_main(main: Callable[[], int]) -> NoReturn:
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)


class Shell:
    """Runs binwake on an example's configuration, and shows each command with its output."""

    def __init__(self, binwake: Binwake, directory: Path, env: Mapping[str, str]) -> None:
        self._binwake, self._directory, self._env = binwake, directory, env

    def start(self, *arguments: str, config: str = "binwake.toml") -> Running:
        say(" ".join(["$ binwake", *arguments, *([] if config == "binwake.toml" else ["-c", config])]))
        return self._binwake.spawn(*arguments, "-c", self._directory / config, env=self._env)

    def run(self, *arguments: str, config: str = "binwake.toml", status: int = 0) -> str:
        """Fails on another exit status."""
        output = self.start(*arguments, config=config).wait(status).stdout
        for line in output.splitlines():
            say(f"  {line}")
        return output
