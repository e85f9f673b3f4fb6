"""Twenty minutes of writes, scrapes and lost connections, over which memory and descriptors must stay flat."""

import itertools
import os
import re
import statistics
import time
from pathlib import Path

from harness import WORKLOADS, Binwake, Database, Kafka, Monitor, Proxy

MINUTES = float(os.environ.get("BINWAKE_MINUTES") or 20)


def usage_of(running):
    process = Path(f"/proc/{running.process.pid}")
    status = (process / "status").read_text()
    megabytes, threads = (int(re.search(rf"{name}:\s+(\d+)", status)[1]) for name in ("VmRSS", "Threads"))
    return round(megabytes / 1024, 1), len(list((process / "fd").iterdir())), threads


def test_memory_and_descriptors_stay_flat():
    with Database() as database, Kafka() as kafka, Proxy(database.port) as source, kafka.proxy() as broker:
        database.script(WORKLOADS / "shop.sql", schema="shop")
        database.script("CREATE TABLE counts (n INT); INSERT INTO counts VALUES (0)", schema="ledger")
        handler = {"type": "OrderPlaced", "run": "UPDATE counts SET n = n + 1"}
        ledger = {"url": database.owner_url("ledger"), "on": [handler]}
        config = {
            "name": "shop",
            "source": {"url": database.url_through(source), "start": "earliest"},
            "kafka": {"brokers": broker.address},
            "rows": [{"tables": ["shop.orders", "shop.order_items"]}],
            "outbox": [{"table": "shop.outbox"}],
            "event": [{"type": "OrderPlaced", "table": "shop.orders", "on": "insert", "key": "order_no"}],
            "deliver": [{"name": "count", "topics": ["shop.events"], "sql": ledger}],
        }
        with Binwake() as binwake:
            binwake.configure(config)
            processes = {}
            for role, command in (("publishing", "run"), ("standby", "run"), ("delivering", "deliver")):
                monitor = Monitor()
                processes[role] = binwake.spawn(command, "--listen", monitor.address), monitor
                monitor.wait_for_state(role)

            samples, end = [], time.monotonic() + MINUTES * 60
            for second in itertools.takewhile(lambda _: time.monotonic() < end, itertools.count()):
                database.query(f"CALL place_orders({second * 50 + 1}, {second * 50 + 50})", schema="shop")
                for _, monitor in processes.values():
                    monitor.get(("/", "/metrics", "/status")[second % 3])
                if second % 15 == 7:
                    (source if second % 2 else broker).cut()
                samples.append({role: usage_of(running) for role, (running, _) in processes.items()})
                time.sleep(1)
            binwake.run("run", "--until-caught-up")
            binwake.run("deliver", "--until-caught-up")
        assert database.value("SELECT n FROM ledger.counts") == len(samples) * 50

    quarter = len(samples) // 4
    for role in processes:
        early, late = (
            [statistics.median(values) for values in zip(*(sample[role] for sample in samples[start:][:quarter]))]
            for start in (quarter, 3 * quarter)
        )
        print(f"{role}: MB, descriptors and threads were {early} in the second quarter, and {late} in the last")
        assert late[0] <= early[0] + 2 and late[1] <= early[1] + 2 and late[2] <= early[2] + 1
