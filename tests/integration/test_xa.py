"""XA transactions that are open when `tail` starts or stops. The servers are this file's own, as it purges logs."""

import re

import pytest
from tailing import Tail

from harness import KINDS, Database, wait_until

XID = "'leg', 'a', 7"
XID_AS_LOGGED = "X'6c6567',X'61',7"


@pytest.fixture(scope="module", params=KINDS)
def own_database(request):
    # MySQL 8.0 goes by file positions here, and the others by GTID.
    with Database(request.param, **({"gtid_mode": "OFF"} if request.param == "mysql8.0" else {})) as database:
        yield database


@pytest.fixture
def tail(own_database, binwake, schema):
    tail = Tail(binwake, own_database, schema)
    tail.script("CREATE TABLE entry (id INT PRIMARY KEY)")
    yield tail
    for format_id, length, _, xid in own_database.query("XA RECOVER"):
        parts = (xid.encode() if isinstance(xid, str) else xid).hex()
        own_database.query(f"XA ROLLBACK x'{parts[: 2 * length]}', x'{parts[2 * length :]}', {format_id}")


def prepare(tail, row_id, xid=XID):
    """Leaves the transaction attached to no connection, so that any other can end it."""
    detach = "pseudo_slave_mode = 1" if tail.database.is_mariadb else "xa_detach_on_prepare = ON"
    tail.script(f"SET {detach}; XA START {xid}; INSERT INTO entry VALUES ({row_id}); XA END {xid}; XA PREPARE {xid}")


def insert(tail, row_id):
    tail.script(f"INSERT INTO entry VALUES ({row_id})")


def purge_logs_before(database, newest):
    def purged():
        # A file stays while a reader that has just left is still attached, or MariaDB needs it for recovery.
        database.query(f"PURGE BINARY LOGS TO '{newest.name}'")
        return database.binlog_paths() == [newest]

    wait_until(purged, "the old logs to be purged")


def test_a_prepared_transaction_survives_restarts_and_is_published_once(tail):
    def resume():
        out = tail.run("--checkpoint", "checkpoint.json")
        published.extend(out.records)
        return out.ids

    published = []
    insert(tail, 1)
    prepare(tail, 2)
    prepare(tail, 3, "'undone'")
    insert(tail, 4)
    assert resume() == [1, 4]
    tail.database.rotate()
    insert(tail, 5)
    assert resume() == [5]
    assert resume() == []
    tail.script("XA ROLLBACK 'undone'")
    prepare(tail, 6, "'undone'")
    tail.script(f"XA COMMIT {XID}")
    assert resume() == [2]
    tail.script("XA COMMIT 'undone'")
    insert(tail, 7)
    assert resume() == [6, 7]
    assert resume() == []
    tail.assert_folds_to_select(published)
    assert tail.run().records == published


def test_a_prepared_transaction_survives_a_restart_of_the_server(tail):
    prepare(tail, 1)
    insert(tail, 2)
    before = tail.run("--checkpoint", "checkpoint.json")
    tail.database.restart()
    # The restart hands out table ids afresh, so this table may take the one that the prepared rows were logged with.
    tail.script(f"CREATE TABLE other (id CHAR(3) PRIMARY KEY); INSERT INTO other VALUES ('new'); XA COMMIT {XID}")
    after = tail.run("--checkpoint", "checkpoint.json")
    assert (before.ids, after.ids) == ([2], ["new", 1])
    tail.assert_folds_to_select(before.records + after.records)


def test_a_prepare_whose_rollback_was_never_logged_gives_way_to_the_next_with_its_id(tail):
    """MySQL's crash recovery can drop a prepared transaction like this."""
    prepare(tail, 1)
    tail.script(f"SET sql_log_bin = 0; XA ROLLBACK {XID}")
    assert tail.run("--checkpoint", "checkpoint.json").ids == []
    prepare(tail, 2)
    tail.script(f"XA COMMIT {XID}")
    assert tail.run("--checkpoint", "checkpoint.json").ids == tail.run().ids == [2]


def test_events_take_their_place_and_time_from_the_commit(tail):
    prepare(tail, 1)
    insert(tail, 2)
    tail.script(f"DO SLEEP(1.1); XA COMMIT {XID}")
    plain, xa = tail.run().events
    assert xa["after"] == {"id": 1}
    assert int(xa["transaction"]["seq"]) > int(plain["transaction"]["seq"])
    assert xa["ts_ms"] >= plain["ts_ms"] + 1000
    if executed := tail.database.gtids():
        assert re.split("[-:]", xa["source"]["gtid"])[-1] == re.split("[-:]", executed)[-1]


@pytest.mark.parametrize("rotations", [0, 2])
def test_a_commit_finds_its_prepare_before_the_starting_point(tail, rotations):
    # Earlier uses of the same id, which the search must not settle for.
    prepare(tail, 1)
    tail.script(f"XA COMMIT {XID}")
    prepare(tail, 2)
    tail.script(f"XA ROLLBACK {XID}")
    prepare(tail, 3)
    prepare(tail, 4, "'leg', 'b', 7")
    for _ in range(rotations):
        tail.database.rotate()
    starts = [tail.database.position(), tail.database.gtids()]
    insert(tail, 5)
    tail.script(f"XA COMMIT {XID}; XA ROLLBACK 'leg', 'b', 7")
    # And a later one.
    prepare(tail, 6)
    insert(tail, 7)

    whole = tail.run()
    assert whole.ids == [1, 5, 3, 7]
    for start in filter(None, starts):
        assert tail.run("--from", start).records == whole.records[1:]


def test_a_commit_whose_prepare_is_purged_stops_until_the_operator_passes_it(tail):
    prepare(tail, 1)
    prepare(tail, 2, "'undone'")
    purge_logs_before(tail.database, tail.database.rotate())
    tail.start = tail.database.position()
    tail.script(f"XA ROLLBACK 'undone'; INSERT INTO entry VALUES (3); XA COMMIT {XID}; INSERT INTO entry VALUES (4)")

    stopped = tail.run("--checkpoint", "checkpoint.json", status=1)
    assert stopped.ids == [3]
    assert "source.skip_xa" in stopped.result.stderr and XID_AS_LOGGED in stopped.result.stderr

    tail.config["source"]["skip_xa"] = ["X'6c6567',X'62',7"]
    assert tail.run("--checkpoint", "checkpoint.json", status=1).ids == []

    tail.config["source"]["skip_xa"] = [XID_AS_LOGGED]
    passed = tail.run("--checkpoint", "checkpoint.json")
    assert passed.ids == [4]
    assert any(XID_AS_LOGGED in warning for warning in passed.warnings)


def test_skip_xa_does_not_drop_a_transaction_whose_prepare_is_there(tail):
    tail.config["source"]["skip_xa"] = [XID_AS_LOGGED]
    prepare(tail, 1)
    tail.script(f"XA COMMIT {XID}")
    assert tail.run().ids == [1]


def test_a_prepare_purged_after_the_checkpoint_stops_the_pipeline(tail):
    prepare(tail, 1)
    insert(tail, 2)
    assert tail.run("--checkpoint", "checkpoint.json").ids == [2]
    newest = tail.database.rotate()
    insert(tail, 3)
    assert tail.run("--checkpoint", "checkpoint.json").ids == [3]
    purge_logs_before(tail.database, newest)
    tail.script(f"XA COMMIT {XID}; INSERT INTO entry VALUES (4)")
    stopped = tail.run("--checkpoint", "checkpoint.json", status=1)
    assert stopped.ids == []
    assert "source.skip_xa" in stopped.result.stderr
    tail.config["source"]["skip_xa"] = [XID_AS_LOGGED]
    assert tail.run("--checkpoint", "checkpoint.json").ids == [4]


def test_tail_file_needs_the_file_with_the_prepare(tail):
    first = tail.database.rotate()
    prepare(tail, 1)
    second = tail.database.rotate()
    tail.script(f"XA COMMIT {XID}")
    assert tail.binwake.run("tail", "--file", first).stdout == ""
    assert tail.binwake.run("tail", "--file", first, second).stdout == tail.run().result.stdout != ""
    alone = tail.binwake.run("tail", "--file", second, status=1)
    assert alone.stdout == "" and XID_AS_LOGGED in alone.stderr
