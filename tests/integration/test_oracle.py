"""The oracle and the fold must refuse what is nearly right, or the tests built on them prove nothing."""

import pytest
from fold import Fold
from oracle import parse_json, read_table

COLUMNS = {
    # The definition, the stored value, how it must be printed, and near misses.
    "flag": ("TINYINT(1)", "1", "1", ["true", '"1"', "1.0", "null"]),
    "big": ("BIGINT UNSIGNED", "9007199254740993", "9007199254740993", ["9007199254740992", "9007199254740993.0"]),
    "money": ("DECIMAL(5,2) ZEROFILL", "0.4", '"0.40"', ["0.40", '"0.4"', '"000.40"']),
    "single": ("FLOAT", "0.07", "0.07", ["0.07000000029802322", "0.070000001", "0.07000001", '"0.07"']),
    "whole": ("FLOAT", "1e20", "1e+20", ["100000002004087734272", "1.00000002e20"]),
    "twice": ("DOUBLE", "0.1e0 + 0.2e0", "0.30000000000000004", ["0.3", "0.300000000000000044"]),
    "zero": ("DOUBLE", "0", "0", ["-0", "-0.0", "false"]),
    "fixed": ("BINARY(3)", "x'ff'", '"/wAA"', ['"/w=="']),
}


def record(number, op, before=None, after=None, **overrides):
    row = after or before
    event = {
        "id": f"event-{number}",
        "op": op,
        "before": before,
        "after": after,
        "source": {"db": "shop", "table": "entry"},
        "transaction": {"seq": f"{number:019}", "index": 0},
    }
    key = overrides.pop("key", {"id": row["id"]})
    return {"topic": "entry", "key": key, "value": {**event, **overrides}}


def test_only_the_exact_value_equals_select(database, schema):
    definitions = ", ".join(f"{name} {column[0]}" for name, column in COLUMNS.items())
    values = ", ".join(column[1] for column in COLUMNS.values())
    sql = f"CREATE TABLE entry (id INT PRIMARY KEY, {definitions}); INSERT INTO entry VALUES (1, {values})"
    database.script(sql, schema=schema)
    with database.connect() as session:
        table = read_table(session, schema, "entry")
    right = {"id": 1, **{name: parse_json(column[2]) for name, column in COLUMNS.items()}}

    def compare(row):
        Fold().apply_all([record(1, "c", after=row, source={"db": schema, "table": "entry"})]).assert_equals(table)

    compare(right)
    for name, column in COLUMNS.items():
        for near_miss in column[3]:
            with pytest.raises(AssertionError, match=f"{name}: printed"):
                compare({**right, name: parse_json(f"[{near_miss}]")[0]})


def test_json_numbers_keep_their_digits_but_not_their_notation():
    assert parse_json("[1e2, 1.5e300, 1e-7]") == parse_json("[100.0, 1.5e+300, 0.0000001]")
    for one, other in [("0.40", "0.4"), ("2.0", "2"), ("0.1", "0.10000000000000000001"), ("0.5", '"0.5"')]:
        assert parse_json(one) != parse_json(other)


OLD, NEW = {"id": 1, "n": 1}, {"id": 1, "n": 2}
TOMBSTONE = {"topic": "entry", "key": {"id": 1}, "value": None}


@pytest.mark.parametrize(
    "records, complaint",
    [
        ([record(2, "c", after=NEW)], "exists already"),
        ([record(2, "u", NEW, OLD)], "`before` differs"),
        ([record(2, "u", {"id": 1}, NEW)], "`before` differs"),
        ([record(2, "d", {"id": 2})], "not a row of the table"),
        ([record(2, "u", OLD, {"id": 2, "n": 1})], "key differs"),
        ([record(2, "u", OLD, NEW, id="event-1")], "used before"),
        ([record(0, "u", OLD, NEW)], "does not grow"),
        ([record(1, "u", OLD, NEW, id="other")], "does not grow"),
        ([record(2, "d", OLD)], "no tombstone"),
        ([record(2, "d", OLD), record(3, "c", after=OLD), TOMBSTONE], "no tombstone"),
        ([TOMBSTONE], "follows no delete"),
        ([record(2, "r", after=NEW)], "snapshot differs"),
    ],
)
def test_the_fold_refuses_broken_streams(records, complaint):
    fold = Fold().apply_all([record(1, "c", after=OLD)])
    with pytest.raises(AssertionError, match=complaint):
        fold.apply_all(records)
