"""Writes orders, shows their events, kills binwake under load, and has the database judge what reached Kafka."""

import json
import sys
import threading
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from examples.narration import heading, run_main, say
from harness import WORKLOADS, Binwake, Database, Kafka, Record, Running

CONFIG = Path(__file__).resolve().with_name("binwake.toml")
ORDERS, ITEMS, OUTBOX = "demo.shop.orders", "demo.shop.order_items", "outbox.event.order"
EVENTS = "order-events"
FIRST_ORDER_UNDER_LOAD = 100


def show_row_event(record: Record, *columns: str) -> None:
    event = record.json
    brief = {"op": event["op"]}
    for image in ("before", "after"):
        if event.get(image):
            brief[image] = {column: event[image][column] for column in columns}
    say(f"{record.topic:<22}{json.dumps(brief, ensure_ascii=False)}")


def show_domain_event(record: Record) -> None:
    event = record.json
    items = event["data"].pop("items", [])
    say(f"{record.topic:<22}{event['type']} {json.dumps(event['data'])}")
    for number, item in enumerate(items):
        say(f"{'':<24}{'' if number else 'items:':<7}{json.dumps(item, ensure_ascii=False)}")


def change_of(record: Record) -> tuple[str, object]:
    """What an event says happened, and to which row."""
    if record.topic == OUTBOX:
        return "c", (record.headers["id"] or b"").decode()
    if record.topic == EVENTS:
        return {"OrderPlaced": "c", "OrderPaid": "u"}[record.json["type"]], record.json["data"]["id"]
    return record.json["op"], record.key_json["id"]


class Demo:
    def __init__(self, database: Database, kafka: Kafka, binwake: Binwake) -> None:
        self.database, self.kafka, self.binwake = database, kafka, binwake

    def start_binwake(self, *options: str) -> Running:
        servers = {"DEMO_DATABASE_URL": self.database.url, "DEMO_KAFKA_BROKERS": self.kafka.brokers}
        return self.binwake.spawn("run", "-c", CONFIG, *options, env=servers)

    def write(self, sql: str) -> None:
        say(f"sql> {sql}")
        self.database.script(sql, schema="shop")

    def show_one_order(self) -> None:
        heading("2. Place an order. One transaction writes the order, three items and an outbox row.")
        self.write("CALL place_orders(1, 1);")
        show_domain_event(self.kafka.wait_for_records(EVENTS, 1)[0])
        show_row_event(self.kafka.wait_for_records(ORDERS, 1)[0], "order_no", "status", "total")
        for item in sorted(self.kafka.wait_for_records(ITEMS, 3), key=lambda record: int(record.key_json["id"])):
            show_row_event(item, "title", "quantity", "price")
        say(f"{OUTBOX:<22}{json.dumps(self.kafka.wait_for_records(OUTBOX, 1)[0].json)}")

        heading("3. Roll back one change and commit another. Only the committed one leaves.")
        self.write("BEGIN; UPDATE orders SET status = 'CLOSED' WHERE id = 1; ROLLBACK;")
        self.write("UPDATE orders SET status = 'PAID' WHERE id = 1;")
        show_domain_event(self.kafka.wait_for_records(EVENTS, 2)[1])
        for update in self.kafka.wait_for_records(ORDERS, 2)[1:]:
            show_row_event(update, "status")

    @contextmanager
    def orders_pouring_in(self) -> Iterator[None]:
        enough = threading.Event()

        def place_orders() -> None:
            with self.database.connect("shop") as session:
                first = FIRST_ORDER_UNDER_LOAD
                while not enough.wait(0.01):
                    session.query("CALL place_orders(%s, %s)", [first, first + 19])
                    first += 20

        with ThreadPoolExecutor() as pool:
            customers = pool.submit(place_orders)
            try:
                yield
            finally:
                enough.set()
            customers.result()

    def report_progress(self, moment: str) -> int:
        published = sum(record.json["op"] == "c" for record in self.kafka.scan(ORDERS, settle=False))
        placed = int(self.database.value("SELECT COUNT(*) FROM shop.orders"))
        say(f"{moment:<22}{placed:>7,} orders in the database, {published:>7,} in Kafka")
        return placed

    def crash_under_load(self, service: Running) -> None:
        heading("4. Pour in orders, and crash binwake in the middle.")
        with self.orders_pouring_in():
            self.kafka.wait_for_records(ORDERS, 2000)
            service.kill()
            self.report_progress(f"kill -9 {service.process.pid}")
            time.sleep(2)
            backlog = self.report_progress("two seconds later")

            heading("5. Start it again, still under load. Its checkpoint was committed with the events, in Kafka.")
            service = self.start_binwake()
            self.kafka.wait_for_records(ORDERS, backlog + 1000)
        service.stop()
        self.start_binwake("--until-caught-up").wait()
        self.report_progress("caught up")

    def count(self) -> bool:
        heading("6. Match every committed change with an event, as a read_committed consumer.")
        say(f"{'topic':<22}{'changes':>9}{'events':>9}{'lost':>9}{'repeated':>10}{'phantom':>9}")
        faults = 0
        for topic, table in ((EVENTS, "orders"), (ORDERS, "orders"), (ITEMS, "order_items"), (OUTBOX, "outbox")):
            changes: set[tuple[str, object]] = {
                ("c", row[0]) for row in self.database.query(f"SELECT id FROM shop.{table}")
            }
            if table == "orders":
                changes |= {
                    ("u", row[0]) for row in self.database.query("SELECT id FROM shop.orders WHERE status = 'PAID'")
                }
            events = Counter(map(change_of, self.kafka.scan(topic)))
            lost, repeated, phantom = (
                len(changes - set(events)),
                events.total() - len(events),
                len(set(events) - changes),
            )
            say(f"{topic:<22}{len(changes):>9,}{events.total():>9,}{lost:>9,}{repeated:>10,}{phantom:>9,}")
            faults += lost + repeated + phantom
        heading("FAILED: Kafka does not match the database." if faults else "None lost, none repeated.")
        return faults == 0


def main() -> int:
    heading("1. Start a database, a Kafka broker and binwake.")
    with Database() as database, Kafka() as kafka, Binwake() as binwake:
        say(f"{database.version} on {database.host}:{database.port}")
        say(f"Apache Kafka on {kafka.brokers}")
        say("binwake run -c examples/demo/binwake.toml")
        database.script(WORKLOADS / "shop.sql", schema="shop")
        demo = Demo(database, kafka, binwake)
        service = demo.start_binwake()
        try:
            demo.show_one_order()
            demo.crash_under_load(service)
        except TimeoutError as error:
            print(f"The demo {error}. binwake's log:\n{binwake.processes[-1].stderr}", file=sys.stderr)
            return 1
        return 0 if demo.count() else 1


if __name__ == "__main__":
    run_main(main)
