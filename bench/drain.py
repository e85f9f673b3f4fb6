from collections.abc import Iterator

from .measure import Usage
from .rig import Figures, Rig
from .workload import bulk, shop


def drain(rig: Rig) -> Iterator[Figures]:
    """A million rows of each workload into Kafka, with `run --until-caught-up`."""
    rows = rig.scaled(1_000_000)
    for workload in (shop(rows), bulk(rows)):
        runs = [rig.publish(rig.database(workload), workload) for _ in range(rig.runs)]
        yield {"workload": workload.name, **Usage.median(runs).figures(workload.rows)}
