"""Random tables and transactions, folded and compared with SELECT.

BINWAKE_FUZZ_ROWS=1000000 goes on until that many row changes were checked on each server, and BINWAKE_SEED chooses
other tables. Round N of a run is the first round of a run whose seed is N higher.
"""

import gc
import os
from contextlib import closing

import pytest
from fold import Fold
from random_workload import MARKS, RandomWorkload
from snapshotting import assert_snapshot_matches
from tailing import Tail

ROWS = int(os.environ.get("BINWAKE_FUZZ_ROWS", 3000))
SEED = int(os.environ.get("BINWAKE_SEED", 1))
STEPS_PER_ROUND = 200
BULKS = (6000, 50, 1000)  # rounds of many rows take turns with quick ones, which get through more kinds of table


@pytest.fixture(autouse=True)
def without_cycle_collector():
    """Rows hold no cycles, and looking for some among so many is slow."""
    gc.disable()
    yield
    gc.enable()


def check_round(records, marks):
    """Returns the number of row changes."""
    fold, seen = Fold(), []
    for record in records:
        if record["value"] is None or record["value"]["source"]["table"] != MARKS:
            fold.apply(record)
            continue
        seen.append(record["value"]["after"]["id"])
        for table in marks[seen[-1]].compare:
            fold.assert_equals(table)
        for table in marks[seen[-1]].adopt:
            fold.adopt(table)
    fold.assert_complete()
    assert seen == list(marks)
    return fold.changes


def check_snapshot(tail, tables):
    """Updates every row first, so that the log has its image in the table's last shape."""
    keyed = [table for table in tables if table.key]
    tail.start = tail.database.position()
    for table in keyed:
        tail.script(f"SET sql_mode = 'ALLOW_INVALID_DATES'; UPDATE {table.name} SET n = -1 - n")
    chunk_rows = max([3] + [len(table.rows) // 100 for table in keyed])
    assert_snapshot_matches(tail, tail.run().result.stdout, (table.name for table in keyed), chunk_rows)


def test_random_changes_fold_to_what_select_shows(any_database, binwake, schema, capsys):
    tail = Tail(binwake, any_database, schema)
    checked, seed = 0, SEED
    with closing(RandomWorkload(any_database, schema)) as workload:
        while checked < ROWS:
            # Every other round spills its larger transactions.
            tail.config["limits"] = {"transaction_memory": "64KB" if seed % 2 == 0 else "8MB"}
            tail.start = any_database.position()
            try:
                marks = workload.run_round(seed, STEPS_PER_ROUND, BULKS[seed % len(BULKS)])
                checked += check_round(tail.run().records, marks)
                check_snapshot(tail, marks[max(marks)].compare)
            except Exception as error:
                error.add_note(f"To repeat: BINWAKE_SEED={seed} BINWAKE_FUZZ_ROWS=1 on {any_database.kind}")
                raise
            binwake.processes[-1].stdout_path.unlink()
            seed += 1
    if "BINWAKE_FUZZ_ROWS" in os.environ:
        with capsys.disabled():
            print(f"\n{any_database.kind}: {checked} row changes checked, seeds {SEED} to {seed - 1}")
