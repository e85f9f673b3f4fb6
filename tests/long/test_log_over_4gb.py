"""A log file over 4 GB, in which the 32-bit positions of event headers wrap.

It needs about 15 GB in the temporary directory, so it runs only by name:

    python3 -m pytest tests/long/test_log_over_4gb.py
"""

import struct
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import Binwake, Database, wait_until

WRAP_BYTES = 2**32
ROW_BYTES = 2**24
TIMEOUT_SECONDS = 1800
XID_EVENT = 16


def commit_ends(path):
    """Where each transaction ends, by adding up event lengths rather than trusting the headers' positions."""
    ends, at = [], 4
    with open(path, "rb") as file:
        while file.seek(at) and (header := file.read(13)):
            _, event_type, _, length = struct.unpack("<IBII", header)
            at += length
            if event_type == XID_EVENT:
                ends.append(at)
    return ends


def write_past_the_wrap(database, log_file):
    """Rows 2 and 3 enclose the ballast in one transaction, and rows 4 and 5 follow in two of their own.

    The server begins a new file as soon as it can after the large one, so the small ones must commit together with it.
    """
    with database.connect("big") as session, ThreadPoolExecutor() as threads:
        session.script("BEGIN; INSERT INTO entry VALUES (2)")
        for _ in range(WRAP_BYTES // ROW_BYTES + 2):
            session.query(f"INSERT INTO ballast VALUES (REPEAT('x', {ROW_BYTES}))")
        session.query("INSERT INTO entry VALUES (3)")
        if database.is_mariadb:
            database.query("SET GLOBAL binlog_commit_wait_count = 3, GLOBAL binlog_commit_wait_usec = 600000000")
            commits = [threads.submit(session.query, "COMMIT")]
            time.sleep(5)
        else:
            database.query("SET GLOBAL sync_binlog = 1, GLOBAL binlog_group_commit_sync_delay = 1000000")
            commits = [threads.submit(session.query, "COMMIT")]
            wait_until(lambda: log_file.stat().st_size > ROW_BYTES, "the commit to begin", TIMEOUT_SECONDS)
        for row_id in (4, 5):
            commits.append(threads.submit(database.query, f"INSERT INTO big.entry VALUES ({row_id})"))
            time.sleep(0.2)
        for commit in commits:
            commit.result()
    if database.is_mariadb:
        database.query("SET GLOBAL binlog_commit_wait_count = 0")


@pytest.mark.parametrize("kind, options", [("mysql8.4", {"gtid_mode": "OFF"}), ("mariadb", {})])
def test_positions_past_4gb_are_right_and_resumable(kind, options):
    with Database(kind, **options) as database, Binwake() as binwake:
        tables = "CREATE TABLE entry (id INT PRIMARY KEY); CREATE TABLE ballast (body LONGBLOB)"
        database.script(tables, schema="big")
        log_file = database.rotate()
        source = {"url": database.url, "start": database.position()}
        binwake.configure({"name": "binwake", "source": source, "rows": [{"tables": ["big.entry"]}]})
        database.query("INSERT INTO big.entry VALUES (1)")
        write_past_the_wrap(database, log_file)
        database.query("INSERT INTO big.entry VALUES (6)")
        ends = commit_ends(log_file)
        assert [end > WRAP_BYTES for end in ends] == [False, True, True, True], "the server began a new file too soon"

        def tail(*arguments):
            return binwake.run("tail", *arguments, "--until-caught-up", timeout=TIMEOUT_SECONDS).records

        whole = tail("--from", source["start"])
        assert [record["key"]["id"] for record in whole] == [1, 2, 3, 4, 5, 6]
        for record, start, end in zip(whole[3:5], ends[1:], ends[2:]):
            assert record["value"]["source"]["file"] == log_file.name
            assert start <= record["value"]["source"]["pos"] < end
        assert whole[5]["value"]["source"]["file"] != log_file.name
        seqs = [record["value"]["transaction"]["seq"] for record in whole]
        assert seqs == sorted(seqs) and len(set(seqs)) == 5
        assert len({record["value"]["id"] for record in whole}) == 6

        after_row_4 = f"{log_file.name}:{ends[2]}"
        assert tail("--from", after_row_4) == whole[4:]
        assert tail("--checkpoint", "checkpoint.json", "--to", after_row_4) == whole[:4]
        assert tail("--checkpoint", "checkpoint.json") == whole[4:]
        assert tail("--checkpoint", "checkpoint.json") == []
