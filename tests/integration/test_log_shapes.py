"""Logs under other server settings: no checksums, no GTIDs, compressed events."""

import pytest
from tailing import Tail

from harness import Database

TABLE = "CREATE TABLE entry (id INT PRIMARY KEY, body TEXT)"


@pytest.fixture(scope="module", params=["mysql8.0", "mysql8.4", "mariadb"])
def own_database(request):
    """MySQL has no GTIDs here; MariaDB cannot be without."""
    with Database(request.param, **({} if request.param == "mariadb" else {"gtid_mode": "OFF"})) as database:
        yield database


def write_rows(tail, first):
    """Makes five changes in three transactions."""
    tail.script(
        f"""
        INSERT INTO entry VALUES ({first}, REPEAT('ebb ', 200));
        BEGIN;
        INSERT INTO entry VALUES ({first + 1}, REPEAT('flow ', 200));
        SAVEPOINT undone;
        DELETE FROM entry;
        ROLLBACK TO undone;
        UPDATE entry SET body = REPEAT('tide ', 200) WHERE id = {first};
        DELETE FROM entry WHERE id = {first + 1};
        COMMIT;
        XA START 'x';
        INSERT INTO entry VALUES ({first + 2}, REPEAT('neap ', 200));
        XA END 'x';
        XA PREPARE 'x';
        XA COMMIT 'x';
        """
    )


def event_types(database, log_file):
    return {event[2] for event in database.query(f"SHOW BINLOG EVENTS IN '{log_file.name}'")}


def test_checksums_may_be_off_and_change_between_files(own_database, binwake, schema):
    tail = Tail(binwake, own_database, schema)
    tail.script(TABLE)
    files, starts = [], []
    with binwake.spawn("tail", "-c", tail.config_file(), "--from", tail.start) as live:
        for number, algorithm in enumerate(["NONE", "CRC32", "NONE", "CRC32"]):
            own_database.query(f"SET GLOBAL binlog_checksum = {algorithm}")  # begins a new file
            files.append(own_database.binlog_paths()[-1])
            starts.append(own_database.position())
            write_rows(tail, 10 * number)
            # A reader that connects under either setting must read the files written under the other.
            out = tail.run()
            assert tail.assert_folds_to_select(out.records).changes == 5 * (number + 1)
            assert live.wait_for_records(len(out.records)) == out.result.records
    assert len(set(files)) == 4
    assert binwake.run("tail", "--file", *files).stdout == out.result.stdout
    for number, start in enumerate(starts):
        assert tail.run("--from", start).records == out.records[6 * number :]


def test_file_positions_give_the_same_records_from_wherever_they_start(own_database, binwake, schema):
    tail = Tail(binwake, own_database, schema)
    tail.script(TABLE)
    starts, resumed = [], []
    for number, interruption in enumerate([own_database.rotate, lambda: None, own_database.restart, lambda: None]):
        starts.append(own_database.position())
        write_rows(tail, 10 * number)
        interruption()
        resumed += tail.run("--checkpoint", "checkpoint.json").records

    whole = tail.run()
    assert tail.assert_folds_to_select(whole.records).changes == 20
    assert resumed == whole.records
    assert len({event["transaction"]["id"] for event in whole.events}) == 12
    if not own_database.is_mariadb:
        assert {event["source"].get("gtid") for event in whole.events} == {None}
    for number, start in enumerate(starts):
        assert tail.run("--from", start).records == whole.records[6 * number :]
        source = whole.records[6 * number]["value"]["source"]
        file, offset = start.split(":")
        assert source["file"] == file and source["pos"] >= int(offset)
    assert tail.run("--from", starts[1], "--to", starts[3]).records == whole.records[6:18]


def test_compressed_events_read_like_plain_ones(own_database, binwake, schema):
    setting = "log_bin_compress" if own_database.is_mariadb else "binlog_transaction_compression"
    log_file = own_database.rotate()
    tail = Tail(binwake, own_database, schema)
    tail.script(TABLE)
    own_database.query(f"SET GLOBAL {setting} = ON")
    try:
        write_rows(tail, 0)
        # Long enough for MariaDB to compress the statement, and to need three bytes for the length of the row.
        tail.script(f"TRUNCATE /* {'padding ' * 100} */ TABLE entry")
        tail.script("CREATE TABLE wide (id INT PRIMARY KEY, body LONGTEXT) SELECT 1 id, REPEAT('kelp', 99999) body")
        write_rows(tail, 10)
    finally:
        own_database.query(f"SET GLOBAL {setting} = OFF")

    rows = {f"{change}_rows_compressed_v1" for change in ("Write", "Update", "Delete")}
    compressed = rows | {"Query_compressed"} if own_database.is_mariadb else {"Transaction_payload"}
    assert compressed <= event_types(own_database, log_file)
    out = tail.run()
    fold = tail.assert_folds_to_select(out.records)
    assert (fold.changes, fold.truncates) == (11, 1)
    assert binwake.run("tail", "--file", log_file).stdout == out.result.stdout
