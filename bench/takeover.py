"""How long publishing pauses when the publishing process goes."""

import signal
import statistics
import time
from collections.abc import Iterator

from harness import Database, Kafka, Monitor, Running

from .rig import Figures, Rig

# The signal, and whether a standby is waiting.
CASES = {
    "kill": (signal.SIGKILL, True),
    "freeze": (signal.SIGSTOP, True),
    "stop": (signal.SIGTERM, True),
    "restart": (signal.SIGKILL, False),
}


def takeover(rig: Rig) -> Iterator[Figures]:
    """From a signal to the publisher until a standby, or a restart, has committed the next event."""

    def start(state: str) -> tuple[Running, Monitor]:
        monitor = Monitor()
        running = rig.binwake.spawn("run", "--listen", monitor.address)
        monitor.wait_for_state(state)
        return running, monitor

    # The broker's own defaults, which the harness otherwise shortens.
    group_timing = {"group.initial.rebalance.delay.ms": 3000, "group.min.session.timeout.ms": 6000}
    with Database() as database, Kafka(group_timing) as kafka:
        database.script("CREATE TABLE t (id SERIAL)", schema="shop")
        servers = {"source": {"url": database.url}, "kafka": {"brokers": kafka.brokers}}
        for case, (number, has_standby) in CASES.items():
            seconds = []
            for run in range(rig.runs):
                rig.binwake.configure({"name": f"{case}{run}", **servers, "rows": [{"tables": ["shop.t"]}]})
                leader, _ = start("publishing")
                standby = start("standby") if has_standby else None
                time.sleep(7)  # For the group to settle.
                began = time.perf_counter()
                leader.signal(number)
                database.query("INSERT INTO shop.t VALUES ()")
                successor, monitor = standby or start("publishing")
                monitor.wait_for_state("publishing")
                database.query("INSERT INTO shop.t VALUES ()")
                monitor.wait_for(lambda status: status["events"] > 0)
                seconds.append(time.perf_counter() - began)
                leader.kill()
                successor.kill()
            yield {"case": case, "seconds": round(statistics.median(seconds), 1), "longest": round(max(seconds), 1)}
