"""A pipeline of one small table, for tests of how records travel rather than of what is in them."""

import json
from collections.abc import Mapping
from typing import Any

from harness import Binwake, Database, Kafka, Proxy, Record, Result, Running, wait_until


class Pipeline:
    """Publishes `entries (id, note)` from the moment it is made. Without a broker, it is configured for `tail`.

    The pipeline and its schema share the name. There is an `outbox` table too, which `outbox_rule` publishes.
    """

    def __init__(self, binwake: Binwake, database: Database, kafka: Kafka | None, name: str) -> None:
        self.binwake, self.database, self.name = binwake, database, name
        self._kafka = kafka
        self.topic = f"{name}.{name}.entries"
        self.checkpoint_topic = f"binwake.{name}.checkpoints"
        self.dead_letter_topic = f"binwake.{name}.dead-letters"
        self.outbox_rule = [{"table": f"{name}.outbox"}]
        self.create_tables()
        self.start_position = database.position()
        self._config: dict[str, Any] = {
            "name": name,
            "source": {"url": database.url, "start": self.start_position},
            "kafka": kafka and {"brokers": kafka.brokers},
            "rows": [{"tables": [f"{name}.entries"]}],
        }
        self.configure()

    @property
    def kafka(self) -> Kafka:
        assert self._kafka is not None
        return self._kafka

    def create_tables(self) -> None:
        self.sql(
            """
            CREATE TABLE entries (id INT PRIMARY KEY, note LONGTEXT);
            CREATE TABLE outbox (
              id VARCHAR(36) PRIMARY KEY, aggregatetype VARCHAR(99), aggregateid VARCHAR(99), type TEXT, payload TEXT
            );
            """
        )

    def configure(self, **changes: Any) -> None:
        """Changes the configuration: a dict is merged into the block of that name, and None removes a key."""
        for key, change in changes.items():
            merges = isinstance(change, Mapping)
            self._config[key] = {**(self._config.get(key) or {}), **change} if merges else change
        self.binwake.configure(self._config)

    def connect_through(self, proxy: Proxy) -> None:
        self.configure(source={"url": self.database.url_through(proxy)})

    def sql(self, script: str) -> None:
        self.database.script(script, schema=self.name)

    def insert(self, *ids: int, note: str = "NULL") -> None:
        """In one transaction. `note` is an SQL expression."""
        self.sql("INSERT INTO entries VALUES " + ", ".join(f"({number}, {note})" for number in ids))

    def start(self, *arguments: str) -> Running:
        """Returns once `run` has stored its position and is publishing."""
        running = self.binwake.spawn("run", *arguments)
        running.wait_for_log("publishes from")
        return running

    def catch_up(self, status: int = 0) -> Result:
        return self.binwake.run("run", "--until-caught-up", status=status)

    def tail(self, *arguments: str, status: int = 0) -> Result:
        return self.binwake.run("tail", "--until-caught-up", *arguments, status=status)

    def checkpoint(self) -> Any:
        return json.loads(self.binwake.run("checkpoint", "show", "--json").stdout)

    def records(self, *, committed: bool = True, settle: bool = True) -> list[Record]:
        exists = self.topic in self.kafka.topics()
        return self.kafka.read(self.topic, committed=committed, settle=settle) if exists else []

    def published(self, *, committed: bool = True, settle: bool = True) -> list[int]:
        """The id in each record's key, sorted, and as often as it is there."""
        return sorted(record.key_json["id"] for record in self.records(committed=committed, settle=settle))

    def wait_for(self, number: int, running: Running) -> None:
        """Waits until this id is committed to Kafka, and fails if the process ends first."""
        wait_until(lambda: not running.running or number in self.published(settle=False), f"entry {number}")
        assert running.running, running.stderr


def ids_of(printed: list[Any]) -> list[int]:
    """The id in the key of each record that `tail` printed."""
    return [record["key"]["id"] for record in printed]


def error_of(result: Result) -> str:
    """The last line of the log, which says why the process ended."""
    return result.stderr.splitlines()[-1]
