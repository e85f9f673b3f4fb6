"""Snapshots beside writers, crashes, and commits that are logged but not yet visible."""

import os
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from pipeline import Pipeline

from harness import Database, wait_until

ROWS = 4000
KILLS = 6
SERVERS = {
    "gtids": ("mysql8.4", {}),
    "files": ("mysql8.4", {"gtid_mode": "OFF"}),
    "mariadb": ("mariadb", {}),
}


@pytest.fixture(scope="module", params=SERVERS)
def source(request):
    kind, options = SERVERS[request.param]
    with Database(kind, **options) as database:
        if request.param == "files":
            database.query(f"GRANT PROCESS ON *.* TO {database.user}")
        if not database.is_mariadb:
            database.query("INSTALL PLUGIN rpl_semi_sync_source SONAME 'semisync_source.so'")
        yield database


@contextmanager
def writing(pipeline, write):
    """Calls write(session, number) again and again."""
    done = threading.Event()

    def repeat():
        with pipeline.database.connect(pipeline.name) as session:
            number = 0
            while not done.wait(0.002):
                write(session, number := number + 1)

    with ThreadPoolExecutor(1) as executor:
        writer = executor.submit(repeat)
        try:
            yield
        finally:
            done.set()
        writer.result()


def test_the_topic_folds_to_the_table_through_writes_and_crashes(source, kafka, binwake, schema):
    seed = int(os.environ.get("BINWAKE_SEED") or random.randrange(1 << 32))
    print(f"BINWAKE_SEED={seed}")
    choices, pauses = random.Random(seed), random.Random(seed)
    pipeline = Pipeline(binwake, source, kafka, schema)
    pipeline.insert(*range(0, 2 * ROWS, 2), note="0")
    pipeline.configure(
        source={"start": source.position()},
        kafka={"commit_interval_ms": 20},
        rows=[{"tables": [f"{schema}.entries"], "snapshot": True}],
        snapshot={"chunk_rows": 20, "rows_per_second": 1000},
    )

    def write(session, number):
        one, other = choices.randrange(2 * ROWS), choices.randrange(2 * ROWS)
        statement = choices.choice(
            [
                f"INSERT IGNORE INTO entries VALUES ({one}, {number})",
                f"UPDATE entries SET note = {number} WHERE id BETWEEN {one} AND {one + 3}",
                f"DELETE FROM entries WHERE id = {one}",
                f"UPDATE IGNORE entries SET id = {other}, note = {number} WHERE id = {one}",
            ]
        )
        if choices.random() < 0.3:
            outcome = choices.choice(["COMMIT", "COMMIT", "ROLLBACK"])
            statement = f"XA START 'x'; {statement}; XA END 'x'; XA PREPARE 'x'; DO SLEEP(0.005); XA {outcome} 'x'"
        session.script(statement)

    with writing(pipeline, write):
        for _ in range(KILLS):
            running = binwake.spawn("run")
            running.wait_for_log("snapshot .* (reads|goes on with) table")
            time.sleep(pauses.uniform(0.05, 0.4))
            assert running.running, running.stderr
            running.kill()
        pipeline.configure(snapshot={"rows_per_second": 4000})
        pipeline.catch_up()
    pipeline.catch_up()

    folded, read, versions, deleted = {}, [], {}, set()
    for record in pipeline.records():
        key, event = record.key_json["id"], record.json
        if event is None or event["op"] == "d":
            folded.pop(key, None)
            deleted.add(key)
            continue
        folded[key] = event["after"]["note"]
        if event["op"] == "r":
            read.append(key)
            # Each write has a higher number than the last, so one that was published bounds what a chunk may show.
            assert int(folded[key]) >= versions.get(key, 0) + (key in deleted), f"row {key} went back in time"
        else:
            versions[key] = int(folded[key])
            deleted.discard(key)
    assert folded == dict(source.query(f"SELECT id, note FROM {schema}.entries"))
    assert len(read) == len(set(read)) > ROWS / 2 and versions
    assert any("goes on with" in process.stderr for process in binwake.processes)


@contextmanager
def logged_but_invisible(database, session, statement):
    """Holds the statement's commit for a semi-synchronous replica that never answers."""
    prefix = "SET GLOBAL rpl_semi_sync_" + ("master" if database.is_mariadb else "source")
    database.script(f"{prefix}_wait_point = AFTER_SYNC; {prefix}_timeout = 600000; {prefix}_enabled = ON")
    with ThreadPoolExecutor(1) as executor:
        commit = executor.submit(session.query, statement)
        try:
            yield
        finally:
            database.query(f"{prefix}_enabled = OFF")
        commit.result()


@pytest.mark.parametrize("xa", [False, True], ids=["plain", "xa"])
def test_a_chunk_waits_for_a_published_commit_to_become_visible(source, binwake, schema, xa):
    pipeline = Pipeline(binwake, source, None, schema)
    pipeline.insert(1, 2, note="'old'")
    pipeline.configure(source={"start": source.position()})
    with source.connect(schema) as session:
        changes = "UPDATE entries SET note = 'new' WHERE id = 1; DELETE FROM entries WHERE id = 2"
        session.script(f"XA START 'v'; {changes}; XA END 'v'; XA PREPARE 'v'" if xa else f"BEGIN; {changes}")
        with logged_but_invisible(source, session, "XA COMMIT 'v'" if xa else "COMMIT"):
            first = binwake.spawn("tail", "--checkpoint", "checkpoint.json")
            first.wait_for_records(3)
            first.stop()
            assert source.query(f"SELECT note FROM {schema}.entries") == [("old",), ("old",)]

            pipeline.configure(rows=[{"tables": [f"{schema}.entries"], "snapshot": True}])
            second = binwake.spawn("tail", "--checkpoint", "checkpoint.json", "--until-caught-up")
            wait_until(lambda: not second.running or "cannot show yet" in second.stderr, "the snapshot to wait")
            assert second.records == []
    events = [record["value"] for record in second.wait().records]
    assert [(event["op"], event["after"]) for event in events] == [("r", {"id": 1, "note": "new"})]


def test_existing_outbox_rows_leave_once_while_inserts_go_on(source, kafka, binwake, schema):
    pipeline = Pipeline(binwake, source, kafka, schema)
    row = "('{}', 'order', 'one', 'Placed', '{{}}')"
    existing = [f"{number:03}" for number in range(600)]
    pipeline.sql("INSERT INTO outbox VALUES " + ", ".join(map(row.format, existing)))
    pipeline.configure(
        source={"start": None},
        kafka={"commit_interval_ms": 20},
        rows=None,
        outbox=[{"table": f"{schema}.outbox", "topic": schema, "snapshot": True}],
        snapshot={"chunk_rows": 20, "rows_per_second": 1000},
    )

    def write(session, number):
        session.query("INSERT INTO outbox VALUES " + row.format(f"{number * 37 % 600:03}-{number}"))

    with writing(pipeline, write):
        running = binwake.spawn("run")
        running.wait_for_log("reads table")
        time.sleep(0.3)
        running.kill()
        pipeline.catch_up()
    pipeline.catch_up()
    published = [record.headers["id"].decode() for record in kafka.read(schema)]
    assert sorted(published) == sorted(id for (id,) in source.query(f"SELECT id FROM {schema}.outbox"))
    assert len(published) > len(existing)


def test_only_mysql_without_gtids_needs_the_process_privilege(source, binwake, schema):
    pipeline = Pipeline(binwake, source, None, schema)
    pipeline.sql(
        f"""
        CREATE USER {schema} IDENTIFIED BY '{source.password}';
        GRANT REPLICATION SLAVE, REPLICATION CLIENT, SELECT ON *.* TO {schema};
        """
    )
    pipeline.configure(
        source={"url": source.url.replace(source.user, schema, 1)},
        rows=[{"tables": [f"{schema}.entries"], "snapshot": True}],
    )
    needs_it = source.options.get("gtid_mode") == "OFF"
    assert ("GRANT PROCESS" in pipeline.tail(status=int(needs_it)).stderr) == needs_it
