"""Services that are nothing but a database and a binwake configuration, and the killing of their processes."""

import os
import random
from collections.abc import Mapping
from pathlib import Path

from harness import Binwake, Database, Kafka, Running

from .narration import say

OUTBOX = Path(__file__).with_name("outbox.sql")


def seeded_choices() -> random.Random:
    seed = int(os.environ.get("BINWAKE_SEED") or random.randrange(1 << 32))
    say(f"BINWAKE_SEED={seed}")
    return random.Random(seed)


class Services:
    def __init__(self, binwake: Binwake, database: Database, kafka: Kafka, directory: Path) -> None:
        self.kills = 0
        self._binwake, self._database, self._directory = binwake, database, directory
        # So that a killed process's partitions move on sooner than a broker allows by default.
        self._env = {"KAFKA_BROKERS": kafka.brokers, "SESSION_TIMEOUT_MS": "1500"}
        self._configs: dict[str, tuple[Path, dict[str, str]]] = {}
        self._running: dict[tuple[str, str], Running] = {}
        database.query("SET GLOBAL event_scheduler = ON")

    def add(self, name: str, files: str | None = None, env: Mapping[str, str] | None = None) -> None:
        """Loads FILES.sql into a database of this name, and starts the processes that FILES.toml has work for."""
        config = self._directory / f"{files or name}.toml"
        publishes = "[source]" in config.read_text()
        if publishes:
            self._database.script(OUTBOX, schema=name)
        self._database.script(config.with_suffix(".sql"), schema=name)
        urls = {"BINLOG_URL": self._database.url, "DATABASE_URL": self._database.owner_url(name)}
        self._configs[name] = config, {**self._env, **urls, "SERVICE": name, **(env or {})}
        for command in ["run", "deliver"] if publishes else ["deliver"]:
            self.start(name, command).wait_for_log("publishes from|delivers from")

    def start(self, name: str, command: str) -> Running:
        self._running[name, command] = self._spawn(name, command)
        return self._running[name, command]

    def kill(self, name: str, command: str) -> None:
        running = self._running[name, command]
        if not running.running:
            raise RuntimeError(f"`binwake {command}` of {name} has ended:\n{running.stderr}")
        running.kill()
        self.kills += 1

    def crash_one(self, choices: random.Random) -> None:
        name, command = choices.choice(sorted(self._running))
        self.kill(name, command)
        self.start(name, command)

    def replay(self, name: str) -> None:
        self._spawn(name, "replay", "--from", "earliest", "--live").wait()

    def settle(self, rounds: int) -> None:
        """Waits until what is committed now has gone from service to service this many times."""
        for _ in range(rounds):
            for command in ("run", "deliver"):
                names = [name for name, its_command in self._running if its_command == command]
                for waiting in [self._spawn(name, command, "--until-caught-up") for name in names]:
                    waiting.wait()

    def _spawn(self, name: str, *arguments: str) -> Running:
        config, env = self._configs[name]
        return self._binwake.spawn(*arguments, "-c", config, env=env)


def report(invariants: Mapping[str, bool]) -> bool:
    for invariant, holds in invariants.items():
        say(f"{'holds' if holds else 'BROKEN'}: {invariant}")
    return all(invariants.values())
