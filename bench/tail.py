import os
from collections.abc import Iterator

from harness import Database
from harness.binwake import binary_path

from .measure import Usage, measure
from .rig import Figures, Rig
from .workload import bulk, shop


def run_tail(database: Database, rows: int) -> Usage:
    usage, lines = measure([binary_path(), "tail", "--source", database.url, "--from", "earliest", "--until-caught-up"])
    if lines != rows:
        raise RuntimeError(f"tail printed {lines} records for {rows} rows")
    return usage


def run_mysqlbinlog(database: Database, rows: int) -> Usage:
    login = [f"--host={database.host}", f"--port={database.port}", f"--user={database.user}"]
    whole_log = ["--read-from-remote-server", "--to-last-log", database.binlog_paths()[0].name]
    environment = {**os.environ, "MYSQL_PWD": database.password}
    usage, lines = measure([database.mysqlbinlog, "--no-defaults", "-v", *login, *whole_log], environment)
    if lines < rows * 6:  # Two lines for a row, and one for each of at least four columns.
        raise RuntimeError(f"mysqlbinlog printed only {lines} lines for {rows} rows")
    return usage


def tail(rig: Rig) -> Iterator[Figures]:
    """`tail` against `mysqlbinlog -v`, each reading a million rows from the server into a pipe."""
    rows = rig.scaled(1_000_000)
    for workload in (shop(rows), bulk(rows)):
        database = rig.database(workload)
        # They take turns, so that a noisy minute falls on both.
        turns = [(run_tail(database, workload.rows), run_mysqlbinlog(database, workload.rows)) for _ in range(rig.runs)]
        ours, theirs = map(Usage.median, zip(*turns))
        yield {
            "workload": workload.name,
            **ours.figures(workload.rows),
            "mysqlbinlog_seconds": round(theirs.seconds, 2),
            "times_as_fast": round(theirs.seconds / ours.seconds, 1),
        }
