from collections.abc import Iterator
from dataclasses import replace

from harness import Database
from harness.binwake import binary_path

from .measure import Usage, measure
from .rig import Figures, Rig, loaded_database
from .workload import Workload, shop

ORDER_PLACED = {
    "type": "OrderPlaced",
    "table": "shop.orders",
    "on": "insert",
    "key": "order_no",
    "include": [{"table": "shop.order_items", "as": "items", "match": {"order_id": "id"}}],
}


def as_order_placed(workload: Workload, orders: int) -> Workload:
    keys = {"{name}.events": "SELECT order_no AS k FROM shop.orders"}
    return replace(workload, rows=orders, publishing={"event": [ORDER_PLACED]}, keys=keys)


def as_row_events(workload: Workload, orders: int) -> Workload:
    """Of the tables that OrderPlaced reads."""
    keys = {topic: select for topic, select in workload.keys.items() if not topic.startswith("outbox.")}
    return replace(workload, rows=orders * 4, publishing={"rows": workload.publishing["rows"]}, keys=keys)


def tail_order_placed(rig: Rig, database: Database, orders: int) -> Usage:
    config = rig.binwake.configure({"name": "bench", "event": [ORDER_PLACED]})
    usage, lines = measure([binary_path(), "tail", "-c", config, "--file", *database.binlog_paths()])
    if lines != orders:
        raise RuntimeError(f"tail printed {lines} events for {orders} orders")
    return usage


def figures(case: str, orders: int, usage: Usage) -> Figures:
    return {
        "case": case,
        "orders": orders,
        "seconds": round(usage.seconds, 3),
        "microseconds_per_order": round(usage.seconds / orders * 1e6, 1),
        "cpu_seconds": round(usage.cpu_seconds, 2),
        "peak_mb": round(usage.peak_mb, 1),
    }


def events(rig: Rig) -> Iterator[Figures]:
    """OrderPlaced: from one large transaction into a pipe, then from the shop into Kafka against its row events."""
    # From a file into a pipe, because connecting to servers would hide how the time grows.
    for orders in map(rig.scaled, (10_000, 100_000)):
        with loaded_database(replace(shop(orders * 5), call=f"CALL import_orders({orders})")) as database:
            runs = [tail_order_placed(rig, database, orders) for _ in range(rig.runs)]
        yield figures("one txn", orders, Usage.median(runs))

    workload = shop(rig.scaled(1_000_000))
    orders, database = workload.rows // 5, rig.database(workload)
    cases = {"events": as_order_placed(workload, orders), "row events": as_row_events(workload, orders)}
    # They take turns, so that a noisy minute falls on both.
    turns = [[rig.publish(database, case) for case in cases.values()] for _ in range(rig.runs)]
    for name, usages in zip(cases, zip(*turns)):
        yield figures(name, orders, Usage.median(usages))
