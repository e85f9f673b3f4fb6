from collections.abc import Iterator

from .rig import Figures, Rig, loaded_database
from .workload import bulk


def big_transaction(rig: Rig) -> Iterator[Figures]:
    """One transaction of 1, 3 and 10 million bulk rows into Kafka, one run each."""
    for millions in (1, 3, 10):
        rows = rig.scaled(millions * 1_000_000)
        workload = bulk(rows, rows_per_transaction=rows)
        with loaded_database(workload) as database:
            yield rig.publish(database, workload).figures(rows)
