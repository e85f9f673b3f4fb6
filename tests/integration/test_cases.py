"""Every script in tests/cases/, on each server that its header names.

All are checked for their number of changes, against SELECT and against `tail --file`. A function marked @expectation
adds what the header of the file with its name promises beyond that.
"""

import base64
import json
import re
from collections.abc import Callable
from datetime import datetime
from itertools import groupby

import pytest
from fold import Fold
from oracle import read_database
from pipeline import error_of
from snapshotting import assert_snapshot_matches
from tailing import Tail, Tailed, in_topic

from harness import KINDS, NEW_MARIADB, ROOT

CASES = ROOT / "tests" / "cases"

# Tables that statements with no row events have changed, or removed. Their expectations list the events instead.
NOT_IN_THE_LOG = {
    "foreign-key-cascade-unlogged": {"child"},
    "partitioned-table": {"sample"},
    "schema-changes-between-rows": {"job"},
    "shadow-table-swap": {"stock"},
    "statement-format-writes": {"entry"},
    "system-versioned-table": {"tariff"},
}
NOT_WHOLE_IN_THE_LOG = {"partial-row-images"}
WARNED_OF = {
    "partitioned-table": ["sample"],
    "schema-changes-between-rows": ["job"],
    "statement-format-writes": ["entry"],
}
EXPECTATIONS: dict[str, Callable[[Tailed, Tail], None]] = {}


def header(case, field):
    match = re.search(rf"^-- {field}: (.*)$", (CASES / f"{case}.sql").read_text(encoding="utf-8"), re.MULTILINE)
    assert match, f"{case}.sql has no {field} header"
    return match[1]


def cases_on_their_servers():
    pairs = [(kind, path.stem) for path in CASES.glob("*.sql") for kind in header(path.stem, "servers").split()]
    return [pytest.param(*pair, id=f"{pair[1]}-{pair[0]}") for pair in sorted(pairs, key=lambda pair: pair[::-1])]


def expectation(function):
    EXPECTATIONS[function.__name__.replace("_", "-")] = function
    return function


@pytest.mark.parametrize("any_database, case", cases_on_their_servers(), indirect=["any_database"])
def test_case(any_database, case, binwake, schema):
    log_file = any_database.rotate()
    tail = Tail(binwake, any_database, schema)
    has_statement_writes = case == "statement-format-writes"
    if has_statement_writes:
        tail.config["errors"] = {"statement_writes": "warn"}
    tail.script(CASES / f"{case}.sql")
    out = tail.run()

    unlogged = NOT_IN_THE_LOG.get(case, set())
    # After the swap, `before` has the shadow table's columns and its rows were written under the other name.
    fold = Fold(partial_images=case in ("partial-row-images", "shadow-table-swap")).apply_all(out.records)
    assert fold.changes == int(header(case, "changes"))
    with any_database.connect() as session:
        tables = {name: table for name, table in read_database(session, schema).items() if name not in unlogged}
    assert fold.table_names() <= set(tables) | unlogged
    for table in tables.values():
        fold.assert_equals(table)

    for record in out.records:
        if event := record["value"]:
            source = event["source"]
            assert (source["name"], source["db"], source["server_id"]) == ("binwake", schema, 1)
            assert source["file"] == log_file.name
            assert record["topic"] == f"binwake.{schema}.{in_topic(source['table'])}"
            if source["table"] in tables and event["op"] != "t":
                assert list(record["key"] or ()) == tables[source["table"]].key

    for name in WARNED_OF.get(case, []):
        assert any(f"{schema}.{name}" in warning.replace("`", "") for warning in out.warnings), f"no warning of {name}"
    if case not in WARNED_OF and case != "partial-row-images":
        assert out.warnings == []
    if case in EXPECTATIONS:
        EXPECTATIONS[case](out, tail)

    if case not in NOT_WHOLE_IN_THE_LOG:
        assert_snapshot_matches(tail, out.result.stdout, (name for name, table in tables.items() if table.key))

    records, remedy = len(out.records), None
    if has_statement_writes:
        records, remedy = 1, "statement"
    elif (case, any_database.kind) == ("partial-row-images", NEW_MARIADB):
        # Only the server can tell a NOBLOB image from a whole one that lacks a generated column.
        records, remedy = 3, "read from the server"
    offline = binwake.run("tail", "--file", log_file, status=1 if remedy else 0)
    assert offline.stdout.split("\n")[:-1] == out.result.stdout.split("\n")[:records]
    assert not remedy or remedy in error_of(offline)


def test_the_lists_in_this_file_name_existing_cases_and_servers():
    cases = {path.stem for path in CASES.glob("*.sql")}
    assert {*NOT_IN_THE_LOG, *WARNED_OF, *EXPECTATIONS} <= cases
    assert {kind for case in cases for kind in header(case, "servers").split()} == {*KINDS, NEW_MARIADB}
    assert set(NOT_IN_THE_LOG) <= set(EXPECTATIONS)


def outline(out):
    """Such as "c entry 1, d entry 1"."""
    rows = zip(out.events, out.ids)
    return ", ".join(f"{event['op']} {event['source']['table']} {row_id}" for event, row_id in rows)


def images(out, table=None):
    return [
        (event.get("before"), event.get("after")) for event in out.events if table in (None, event["source"]["table"])
    ]


def afters(out):
    return [event["after"] for event in out.events if event.get("after")]


def keys(out):
    return [record["key"] for record in out.records if record["value"]]


def transaction_sizes(out):
    groups = groupby(out.events, lambda event: (event["transaction"]["id"], event["transaction"]["seq"]))
    return [len(list(events)) for _, events in groups]


def binary(hex_digits):
    return base64.b64encode(bytes.fromhex(hex_digits)).decode()


@expectation
def binary_trailing_zeros(out, tail):
    token = binary("7c1e55aa90b34d0f8e21c4d5e6f70000")
    assert afters(out)[0] == {"id": token, "fixed": binary("c3ff000000"), "loose": binary("c3ff000000")}
    assert afters(out)[1] == {"id": binary("00" * 16), "fixed": binary("00" * 5), "loose": ""}


@expectation
def bit_widths(out, tail):
    assert list(afters(out)[0].values()) == [1, 1, 85, 129, 258, 65794, 9295995896645158664]


@expectation
def composite_and_prefix_keys(out, tail):
    assert list(keys(out)[0].items()) == [("seat_no", 1), ("hall", "east")]
    assert list(keys(out)[-1].items()) == [("lang", "en"), ("title", "tidal flats")]


@expectation
def compressed_transaction(out, tail):
    assert outline(out) == "c page 1, c page 2, u page 2, d page 1, c page 3, c page 6, c page 4"
    assert transaction_sizes(out) == [4, 1, 1, 1]
    assert afters(out)[0]["body"] == "kelp " * 100000


@expectation
def create_table_as_select(out, tail):
    assert outline(out) == "c entry 1, c entry 2, c entry 3, c entry_copy 1, c entry_copy 2, u entry_copy 2"
    assert transaction_sizes(out) == [3, 2, 1]


@expectation
def datetime_range_and_time_zones(out, tail):
    assert [row["ts"] for row in afters(out)[:2]] == ["2022-08-09T10:00:00.000120Z"] * 2
    assert [row["dt1"] for row in afters(out)[:2]] == ["2022-08-09T15:45:00.1", "2022-08-09T00:30:00.1"]
    assert tail.run(env={"TZ": "NPT-5:45"}).records == out.records


@expectation
def float_shortest_form(out, tail):
    assert '"f":0.07,"d":0.30000000000000004}' in out.result.stdout


@expectation
def foreign_key_cascade_logged(out, tail):
    assert outline(out).endswith("d child 10, d child 11, d parent 1, u child 20, d parent 2, c parent 3")
    assert transaction_sizes(out) == [2, 3, 3, 3]


@expectation
def foreign_key_cascade_unlogged(out, tail):
    assert outline(out).endswith("c child 20, d parent 1, d parent 2, c parent 3")
    children = [(10, 1), (11, 1), (20, 2)]
    assert images(out, "child") == [(None, {"id": child, "parent_id": parent}) for child, parent in children]


@expectation
def functional_index_hidden_column(out, tail):
    assert images(out, "member")[1] == ({"id": 1, "handle": "Heron"}, {"id": 1, "handle": "Égret"})
    assert images(out, "shelf")[1] == (
        {"id": 1, "doc": {"codes": [3, 5], "tags": ["oak"]}, "tail": "é", "n": 4000000000},
        {"id": 1, "doc": {"codes": [8], "tags": ["ash", "elm"]}, "tail": "é", "n": 4000000000},
    )


@expectation
def generated_and_invisible_columns(out, tail):
    assert afters(out) == [
        {"id": 1, "side": 6, "area": 36, "hidden": 41, "rim": 24, "tail": 77},
        {"id": 1, "side": 7, "area": 49, "hidden": 41, "rim": 28, "tail": 77},
    ]


@expectation
def geometry_with_srid(out, tail):
    assert [row["shape"]["srid"] for row in afters(out)] == [0, 3857, 0, 0]
    assert afters(out)[3]["shape"]["wkb"] == binary("010700000000000000")


def assert_checkpoint_covers(out, tail, parts):
    checkpoint = tail.binwake.directory / "checkpoint.json"
    assert tail.run("--checkpoint", checkpoint).records == out.records
    assert tail.run("--checkpoint", checkpoint).records == []
    assert tail.run("--from", tail.database.gtids()).records == []
    saved = json.dumps(json.loads(checkpoint.read_text()))
    assert [part for part in parts if part not in saved] == []


@expectation
def gtid_domains(out, tail):
    gtids = [event["source"]["gtid"] for event in out.events]
    assert [gtid.split("-")[0] for gtid in gtids] == ["0", "7", "4000000000", "0"]
    assert_checkpoint_covers(out, tail, gtids[1:])


@expectation
def invisible_primary_key(out, tail):
    assert [event["op"] for event in out.events] == ["c", "c", "u", "d"]
    assert keys(out) == [{"my_row_id": row_id} for row_id in (1, 2, 1, 2)]


@expectation
def json_opaque_values(out, tail):
    for digits in ('"tax":0.40', '"total":31415926535897932384.626433', '"doc":-12.500'):
        assert digits in out.result.stdout


@expectation
def json_partial_updates(out, tail):
    assert out.ids == [1, 2, 1, 2, 1, 1, 1, 2]
    padding = {"pad": "p" * 300, "qty": 9}
    assert [afters(out)[index]["a"] for index in (2, 4, 5)] == [
        {**padding, "odd key": "long enough", "list": ["one", "two", "three"]},
        {**padding, "odd key": "tiny", "list": ["two", "three"]},
        {**padding, "odd key": "tiny", "list": ["two", "three", "last"], "added": "new"},
    ]


@expectation
def long_unique_hash_column(out, tail):
    assert afters(out) == [{"id": 1, "address": f"{nth} entry", "tail": 5} for nth in ("first", "second")]


@expectation
def myisam_mixed_with_innodb(out, tail):
    assert outline(out) == "c trail 1, c trail 2, c trail 3, c entry 2, d trail 1"


@expectation
def negative_fractional_time(out, tail):
    assert list(afters(out)[0].values())[1:4] == ["-00:00:02", "-00:00:00.3", "-00:00:00.07"]
    assert afters(out)[2]["t3"] == "-838:59:59.000"


@expectation
def partial_row_images(out, tail):
    insert, first, second, no_blob, delete = images(out)
    assert insert == (None, {"id": 1, "body": binary("ff"), "s": -1})
    assert first == ({"id": 1}, {"u": 4000000001, "latin": "ö"})
    assert second == ({"id": 1}, {"c7": None})
    rest = {**{f"c{number}": None for number in range(1, 8)}, "id": 1, "u": 4000000001, "latin": "ö"}
    assert no_blob == ({**rest, "s": -1}, {**rest, "s": -2})
    assert delete == ({"id": 1}, None)
    assert keys(out) == [{"id": 1}] * 5


@expectation
def partitioned_table(out, tail):
    # The move between partitions changes the key too.
    assert outline(out) == "c sample 1, c sample 101, u sample 1, d sample 1, c sample 102, d sample 101"
    assert [row["n"] for row in afters(out)] == [10, 20, 11, 11]


@expectation
def primary_key_update(out, tail):
    moves = [(record["value"] and record["value"]["op"], record["key"]["id"]) for record in out.records]
    assert moves[2:8] == [("d", 2), (None, 2), ("c", 3), ("d", 1), (None, 1), ("c", 2)]
    assert moves[8:] == [("c", "fir"), ("d", "fir"), (None, "fir"), ("c", "FIR")]


@expectation
def rollback_with_temporary_table(out, tail):
    assert outline(out) == "c entry 2, c entry 4, c entry 5"


@expectation
def savepoint_rollback_kept_in_log(out, tail):
    assert outline(out) == "c trail 1, c entry 1, c entry 4, c trail 2, c entry 5, c entry 6"


@expectation
def savepoints(out, tail):
    assert out.ids == [1, 3, 5, 7]
    assert transaction_sizes(out) == [3, 1]


@expectation
def schema_changes_between_rows(out, tail):
    assert afters(out) == [
        {"id": 1, "n": 5, "state": "new", "note": "é"},
        {"id": 2, "tries": 6, "state": "new", "note": "é"},
        {"id": 3, "tries": 4000000000, "state": "new", "note": "é"},
        {"due": "2020-06-07", "id": 4, "tries": 7, "note": "é"},
        {"id": "j5", "ratio": b"0.5"},
        {"id": "j6", "ratio": b"1.5"},
    ]


@expectation
def shadow_table_swap(out, tail):
    assert images(out, "stock") == [
        (None, {"id": 1, "qty": 5}),
        (None, {"id": 2, "qty": 6}),
        ({"id": 2, "qty": 6}, {"id": 2, "qty": 7}),
        ({"id": 1, "site": "dock", "qty": 5}, {"id": 1, "site": "dock", "qty": 10**19}),
        (None, {"id": 3, "site": "yard", "qty": 8}),
    ]
    assert images(out, "_stock_new") == []


@expectation
def statement_format_writes(out, tail):
    assert afters(out) == [{"id": 1, "n": 10}, {"id": 3, "n": 30}]
    assert len([warning for warning in out.warnings if "binlog_format" in warning]) == 2


@expectation
def statement_spanning_row_events(out, tail):
    assert transaction_sizes(out) == [10, 3000]
    assert [event["op"] for event in out.events[10:]] == ["c"] * 1000 + ["u"] * 1000 + ["d"] * 1000
    assert out.ids[10:] == list(range(1000)) * 3
    assert [event["transaction"]["index"] for event in out.events[10:]] == list(range(3000))


@expectation
def system_versioned_table(out, tail):
    forever = ("2106-02-07T06:28:15" if tail.database.kind == NEW_MARIADB else "2038-01-19T03:14:07") + ".999999Z"
    # The update that stands for the delete changes row_end, which is in the key.
    assert [event["op"] for event in out.events] == ["c", "u", "c", "d", "c"]
    assert [list(key) for key in keys(out)] == [["id", "row_end"]] * 5
    assert [key["row_end"] == forever for key in keys(out)] == [True, True, False, True, False]
    history = tail.database.query(
        f"SELECT cents, UNIX_TIMESTAMP(row_end) FROM {tail.schema}.tariff FOR SYSTEM_TIME ALL ORDER BY row_end"
    )
    folded = Fold().apply_all(out.records).rows(tail.schema, "tariff")
    assert [(row["cents"], datetime.fromisoformat(row["row_end"]).timestamp()) for row in folded] == [
        (cents, float(row_end)) for cents, row_end in history
    ]


@expectation
def table_without_key(out, tail):
    assert [event["op"] for event in out.events] == ["c", "c", "c", "u", "d", "c", "u"]
    assert [record["key"] for record in out.records] == [None] * 5 + [{"code": 900}] * 2


@expectation
def tagged_gtid(out, tail):
    tags = ["repair", "_0123456789_0123456789_012345678"]
    uuid = tail.database.value("SELECT @@server_uuid")
    gtids = [event["source"]["gtid"] for event in out.events]
    assert [gtid.split(":")[:-1] for gtid in gtids] == [[uuid], [uuid, tags[0]], [uuid, tags[1]], [uuid]]
    assert int(gtids[3].split(":")[1]) == int(gtids[0].split(":")[1]) + 1
    assert tail.database.value("SELECT GTID_SUBSET(%s, @@gtid_executed)", [",".join(gtids)]) == 1
    assert_checkpoint_covers(out, tail, tags)


@expectation
def truncate_table(out, tail):
    assert [event["op"] for event in out.events] == ["c", "c", "t", "c", "t", "c"]
    assert len(out.records) == 6


@expectation
def unsigned_integers(out, tail):
    deleted = out.events[-1]["before"]
    assert list(deleted.values()) == [
        2**63,
        *(edge for bits in (7, 15, 23, 31, 63) for edge in (2**bits, 2**bits - 1)),
        -1,
    ]


@expectation
def uuid_and_inet_types(out, tail):
    assert afters(out)[1] == {
        "id": 2,
        "tag": binary("0a1b2c3d4e5f4a6b8c7d9eafb0c10000"),
        "v6": binary("20010db8" + "00" * 12),
        "v4": binary("c0000200"),
    }


@expectation
def vector_column(out, tail):
    assert json.loads(out.result.stdout.split("\n")[0])["value"]["after"]["v"] == [0.5, -2.25, 1024]


@expectation
def xa_interleaved(out, tail):
    assert out.ids == [4, 3, 5, 1]


@expectation
def xa_interleaved_mariadb(out, tail):
    assert out.ids == [4, 3, 1]


@expectation
def xa_rollback_after_prepare(out, tail):
    assert outline(out) == "c entry 1, c entry 3, c entry 4"


@expectation
def zero_dates(out, tail):
    zero = "0000-00-00T00:00:00"
    assert list(afters(out)[0].values()) == [1, "0000-00-00", zero, f"{zero}.000000", f"{zero}Z", f"{zero}.000Z", 1]
