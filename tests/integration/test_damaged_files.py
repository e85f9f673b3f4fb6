"""`tail --file` on damaged logs: exit 1 with the file and the position, after the whole transactions before it."""

import re
import struct
import zlib
from dataclasses import dataclass
from random import Random

import pytest
from tailing import Tail

HEADER_BYTES = 19
LENGTH_AT = 9
CHECKSUM_BYTES = 4


@dataclass
class Event:
    start: int
    type: str
    end: int


@dataclass
class Log:
    """Three transactions of one insert each."""

    data: bytes
    events: list[Event]

    def second(self, event_type):
        """The event of this type in the second transaction."""
        return [event for event in self.events if event.type.startswith(event_type)][1]

    def patched(self, event, offset, replacement, fix_checksum=True):
        damaged = bytearray(self.data)
        damaged[event.start + offset : event.start + offset + len(replacement)] = replacement
        if fix_checksum:
            body_end = event.end - CHECKSUM_BYTES
            damaged[body_end : event.end] = struct.pack("<I", zlib.crc32(damaged[event.start : body_end]))
        return bytes(damaged)


@pytest.fixture(params=["mysql8.4", "mariadb"])
def log(request, databases, binwake, schema):
    database = databases.get(request.param)
    tail = Tail(binwake, database, schema)
    tail.script("CREATE TABLE entry (id INT PRIMARY KEY, at DATETIME(3), doc JSON, tag ENUM('a', 'b'), body BLOB)")
    path = database.rotate()
    for row_id in (1, 2, 3):
        tail.script(f"""INSERT INTO entry VALUES ({row_id}, NOW(), '{{"k": [1, "two"]}}', 'b', 'blob {row_id}')""")
    database.rotate()
    listed = database.query(f"SHOW BINLOG EVENTS IN '{path.name}'")
    events = [Event(start, event_type, end) for _, start, event_type, _, end, _ in listed]
    assert row_ids(read(binwake, path.read_bytes(), status=0)) == [1, 2, 3]
    return Log(path.read_bytes(), events)


def read(binwake, data, status=1):
    path = binwake.directory / "damaged.000001"
    path.write_bytes(data)
    return binwake.run("tail", "--file", path, status=status, timeout=30)


def row_ids(result):
    return [record["key"]["id"] for record in result.records]


def assert_stops_in_second_transaction(result, log, event):
    assert row_ids(result) == [1]
    # A fault inside a row shows only when its transaction is decoded, and may be reported at the start of that.
    first_end = next(event.end for event in log.events if event.type == "Xid")
    positions = [int(position) for position in re.findall(r"damaged\.000001:(\d+)", result.stderr)]
    assert any(first_end <= position <= event.start for position in positions), result.stderr


@pytest.mark.parametrize("event_type", ["Table_map", "Write_rows", "Xid"])
def test_a_bad_checksum(binwake, log, event_type):
    event = log.second(event_type)
    last_byte = event.end - CHECKSUM_BYTES - 1
    flipped = bytes([log.data[last_byte] ^ 1])
    result = read(binwake, log.patched(event, last_byte - event.start, flipped, fix_checksum=False))
    assert row_ids(result) == [1]
    assert f"damaged.000001:{event.start}" in result.stderr and "checksum" in result.stderr


def test_a_cut_file(binwake, log):
    rows, commit = log.second("Write_rows"), log.second("Xid")
    for event, size in [
        (rows, rows.start + 5),
        (rows, rows.start + 25),
        (rows, rows.end - 1),
        (commit, commit.end - 1),
    ]:
        assert_stops_in_second_transaction(read(binwake, log.data[:size]), log, event)


def test_a_file_that_ends_between_the_events_of_a_transaction(binwake, log):
    commit = log.second("Xid")
    assert_stops_in_second_transaction(read(binwake, log.data[: commit.start]), log, commit)
    assert row_ids(read(binwake, log.data[: commit.end], status=0)) == [1, 2]


def test_impossible_event_lengths(binwake, log):
    event = log.second("Write_rows")
    for length in (0, 1, HEADER_BYTES - 1, HEADER_BYTES, HEADER_BYTES + CHECKSUM_BYTES, 2**30, 2**31, 2**32 - 1):
        result = read(binwake, log.patched(event, LENGTH_AT, struct.pack("<I", length)))
        assert_stops_in_second_transaction(result, log, event)


def test_impossible_lengths_under_a_good_checksum(binwake, log):
    table_map, rows = log.second("Table_map"), log.second("Write_rows")
    schema_length_at = HEADER_BYTES + 8
    column_count_at = log.data.index(b"\x05entry\0", table_map.start) + 7 - table_map.start
    blob_length_at = log.data.index(b"blob 2", rows.start + HEADER_BYTES) - 2 - rows.start
    for event, offset, replacement in [
        (table_map, schema_length_at, b"\xff"),
        (table_map, column_count_at, b"\xfe" + b"\xff" * 8),
        (table_map, column_count_at + 1, b"\x70"),  # no such column type
        (rows, HEADER_BYTES, b"\xee" * 5),  # no such table id
        (rows, blob_length_at, b"\xff\xff"),
    ]:
        assert_stops_in_second_transaction(read(binwake, log.patched(event, offset, replacement)), log, event)


def test_an_unknown_event_is_not_skipped(binwake, log):
    event = log.second("Write_rows")
    assert_stops_in_second_transaction(read(binwake, log.patched(event, 4, bytes([120]))), log, event)


def test_random_damage_under_a_good_checksum_never_crashes(binwake, log):
    random = Random(1)
    statuses = set()
    for _ in range(40):
        event = log.second(random.choice(["Table_map", "Write_rows"]))
        offset = random.randrange(HEADER_BYTES, event.end - event.start - CHECKSUM_BYTES)
        result = read(binwake, log.patched(event, offset, bytes([random.choice([0, 0x7F, 0xFC, 0xFF])])), status=None)
        assert result.records[0]["key"] == {"id": 1}
        assert result.status == 0 or re.search(r"damaged\.000001:\d+", result.stderr), result.stderr
        statuses.add(result.status)
    assert statuses == {0, 1}


@pytest.mark.parametrize(
    "data",
    [b"", b"\xfeb", b"SELECT 'this is no binlog';\n", b"\xfebin" + bytes(200), b"\xfebin" + b"\xff" * 200],
    ids=["empty", "half a magic number", "text", "zeros", "ones"],
)
def test_a_file_that_is_no_binlog(binwake, data):
    result = read(binwake, data)
    assert result.stdout == "" and "damaged.000001" in result.stderr


def test_a_missing_file(binwake):
    result = binwake.run("tail", "--file", "absent.000001", status=None)
    assert result.status in (1, 2) and "absent.000001" in result.stderr
