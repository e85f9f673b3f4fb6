"""Kills binwake again and again under the shop workload, crashes both servers too, and counts the events."""

import os
import random
import threading
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress

import pymysql
from confluent_kafka import KafkaException, TopicPartition

from harness import WORKLOADS, Database

KILLS = 50
KILLS_WHILE_STARTING = 8
HOT_ORDERS = 10


def write_orders(database, schema, seed, done):
    """Places orders and revises them, a few of them very often. Carries on wherever a crash left the tables."""
    choices = random.Random(seed)
    while not done.wait(0.05):
        with suppress(pymysql.OperationalError), database.connect(schema) as session:
            last = session.value("SELECT MAX(id) FROM orders") or 0
            while not done.wait(0.01):
                session.query(f"CALL place_orders({last + 1}, {last + 1})")
                last += 1
                order = choices.randint(1, choices.choice([min(last, HOT_ORDERS), last]))
                session.script(
                    f"""
                    BEGIN;
                    UPDATE orders SET version = version + 1, status = 'PAID' WHERE id = {order};
                    INSERT INTO outbox SELECT CONCAT(id, '/', version), 'order', id, 'OrderRevised',
                      JSON_OBJECT('version', version) FROM orders WHERE id = {order};
                    COMMIT;
                    """
                )


@contextmanager
def orders_being_written(database, schema, seed):
    done = threading.Event()
    with ThreadPoolExecutor(1) as executor:
        writer = executor.submit(write_orders, database, schema, seed, done)
        try:
            yield
        finally:
            done.set()
        writer.result()


def wait_until_publishing(running, watcher, topic):
    """Returns as soon as the process is seen to send an order, committed or not."""

    def end():
        with suppress(KafkaException):
            return watcher.get_watermark_offsets(TopicPartition(topic, 0), timeout=5)[1]

    running.wait_for_log("publishes from")
    deadline, first = time.monotonic() + 120, None
    while (now := end()) is None or now == (first := now if first is None else first):
        assert running.running and time.monotonic() < deadline, running.stderr
        time.sleep(0.005)


def compare(records, number_of, expected):
    """Counts the events, and how they differ from the numbers that each key should have had, in that order."""
    found = defaultdict(list)
    for record in records:
        found[record.key.decode()].append(number_of(record.json))
    return {
        "lost": sum(len(set(numbers) - set(found[key])) for key, numbers in expected.items()),
        "repeated": sum(len(numbers) - len(set(numbers)) for numbers in found.values()),
        "phantom": sum(len(set(numbers) - set(expected.get(key, ()))) for key, numbers in found.items()),
        "keys out of order": sum(numbers != sorted(numbers) for numbers in found.values()),
    }


def test_every_event_arrives_once_and_in_order_through_crashes(kafka, binwake, schema):
    seed = int(os.environ.get("BINWAKE_SEED") or random.randrange(1 << 32))
    print(f"BINWAKE_SEED={seed}")
    choices = random.Random(seed)
    orders, items, outbox = (f"{schema}.{table}" for table in ("orders", "order_items", "outbox"))
    for topic in (orders, items, outbox):
        kafka.create_topic(topic)

    with Database() as database, closing(kafka.consumer({"isolation.level": "read_uncommitted"})) as watcher:
        database.script(WORKLOADS / "shop.sql", schema=schema)
        binwake.configure(
            {
                "name": schema,
                "source": {"url": database.url, "start": "earliest"},
                "kafka": {"brokers": kafka.brokers, "commit_interval_ms": 20},
                "rows": [{"tables": [orders, items], "topic": "{db}.{table}"}],
                "outbox": [{"table": outbox, "topic": outbox}],
            }
        )
        server_ends = [(database, database.kill), (kafka, kafka.kill)]
        lives = ["starting"] * KILLS_WHILE_STARTING + server_ends
        lives += ["publishing"] * (KILLS - len(lives))
        choices.shuffle(lives)

        with orders_being_written(database, schema, seed):
            for life in lives:
                running = binwake.spawn("run")
                if life != "starting":
                    wait_until_publishing(running, watcher, orders)
                if life in server_ends:
                    server, end = life
                    end()
                    server.start()
                    wait_until_publishing(running, watcher, orders)
                time.sleep(choices.uniform(0, 0.5 if life == "starting" else 0.15))
                assert running.running, running.stderr
                running.kill()
        binwake.run("run", "--until-caught-up")

        versions = {order: range(last + 1) for order, last in database.query(f"SELECT id, version FROM {orders}")}
        item_ids = [item for (item,) in database.query(f"SELECT id FROM {items}")]

    expected = {
        orders: (lambda event: event["after"]["version"], {f'{{"id":{n}}}': it for n, it in versions.items()}),
        items: (lambda event: event["after"]["id"], {f'{{"id":{n}}}': [n] for n in item_ids}),
        outbox: (lambda event: event.get("version", 0), {str(n): it for n, it in versions.items()}),
    }
    faults, aborted = {}, 0
    for topic, (number_of, numbers) in expected.items():
        records = kafka.read(topic)
        faults[topic] = compare(records, number_of, numbers)
        aborted += sum(1 for _ in kafka.scan(topic, committed=False)) - len(records)
        print(f"{topic}: {len(records)} events, {faults[topic]}")
    print(f"{KILLS} kills, {aborted} records aborted")
    assert not any(count for counts in faults.values() for count in counts.values()), faults
    assert aborted > 0, "no kill hit an open transaction, so the test proved little"
