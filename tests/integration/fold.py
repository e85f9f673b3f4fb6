"""Rebuilds tables from row events, checking every record on the way, and compares them with SELECT."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from oracle import Row, Table, fingerprint, parse_json

Record = dict[str, Any]  # topic, key, headers and value, as `tail` prints them

_ABSENT = "<absent>"


def parse_records(output: str) -> list[Record]:
    # Not splitlines(), which also breaks at U+2028 and its like inside strings.
    assert output == "" or output.endswith("\n"), "the last record is cut short"
    return [parse_json(line) for line in output.split("\n")[:-1]]


def _brief(value: Any) -> str:
    text = ascii(value)
    return text if len(text) <= 600 else f"{text[:400]} ... {text[-200:]}"


def _different_columns(printed: Row, expected: Row) -> list[str]:
    return [
        f"{column}: printed {_brief(printed.get(column, _ABSENT))}, expected {_brief(expected.get(column, _ABSENT))}"
        for column in {**expected, **printed}
        if fingerprint(printed.get(column, _ABSENT)) != fingerprint(expected.get(column, _ABSENT))
    ]


def _nearest_difference(printed: Row, candidates: Iterable[Row]) -> str:
    differences = (_different_columns(printed, candidate) for candidate in candidates)
    return "\n".join(min(differences, key=len, default=[f"no row is left for {_brief(printed)}"])[:8])


@dataclass
class _FoldedTable:
    schema: Table | None = None
    # By key. Without a key, by the whole row, and only then can a list hold more than one.
    rows: dict[str, list[Row]] = field(default_factory=dict)

    def all_rows(self) -> list[Row]:
        return [row for equal_rows in self.rows.values() for row in equal_rows]


class Fold:
    """Feed it records in the order published. Any broken promise raises AssertionError.

    With `partial_images`, rows may lack columns: `before` must agree with the folded row as far as both go.
    With `ordered=False`, as for records from several partitions, (seq, index) need only grow for each key.
    """

    def __init__(self, partial_images: bool = False, ordered: bool = True) -> None:
        self.changes = 0  # a delete and the insert right after it, as in a change of key, count as one
        self.snapshot_rows = 0
        self.truncates = 0
        self._partial_images = partial_images
        self._ordered = ordered
        self._tables: dict[tuple[str, str], _FoldedTable] = {}
        self._ids: set[str] = set()
        self._places: dict[str | None, tuple[int, int]] = {}
        self._awaiting_tombstone: set[tuple[str, str]] = set()
        self._just_deleted_from: tuple[str, int] | None = None  # topic and seq

    def adopt(self, table: Table) -> None:
        """Takes the table's rows and key from SELECT: at the start, or after a change that has no row events."""
        folded = self._tables[table.database, table.name] = _FoldedTable(table)
        for row in table.rows:
            identity = fingerprint({column: row[column] for column in table.key} or row)
            folded.rows.setdefault(identity, []).append(row)

    def rows(self, database: str, name: str) -> list[Row]:
        return self._tables.get((database, name), _FoldedTable()).all_rows()

    def table_names(self) -> set[str]:
        return {name for _, name in self._tables}

    def apply_all(self, records: Iterable[Record]) -> "Fold":
        for record in records:
            self.apply(record)
        self.assert_complete()
        return self

    def apply(self, record: Record) -> None:
        try:
            if record["value"] is None:
                self._apply_tombstone(record)
            else:
                self._apply_event(record)
        except AssertionError as error:
            raise AssertionError(f"{error}\nin {_brief(record)}") from None

    def assert_complete(self) -> None:
        assert not self._awaiting_tombstone, f"deletes with no tombstone: {_brief(self._awaiting_tombstone)}"

    def assert_equals(self, table: Table) -> None:
        printed = [table.normalise(dict(row)) for row in self.rows(table.database, table.name)]
        printed_counts = Counter(map(fingerprint, printed))
        expected_counts = Counter(map(fingerprint, table.rows))
        if dict(printed_counts) == dict(expected_counts):
            return
        extra_counts, missing_counts = printed_counts - expected_counts, expected_counts - printed_counts
        extra = [row for row in printed if fingerprint(row) in extra_counts]
        missing = [row for row in table.rows if fingerprint(row) in missing_counts]
        example = _nearest_difference(extra[0], missing) if extra else f"nothing printed for {_brief(missing[0])}"
        raise AssertionError(
            f"{table.database}.{table.name} differs from SELECT: {extra_counts.total()} rows too many, "
            f"{missing_counts.total()} missing\n{example}"
        )

    def _apply_tombstone(self, record: Record) -> None:
        deleted = record["topic"], fingerprint(record["key"])
        assert deleted in self._awaiting_tombstone, "a tombstone that follows no delete"
        self._awaiting_tombstone.remove(deleted)

    def _apply_event(self, record: Record) -> None:
        event, key = record["value"], record["key"]
        op, source = event["op"], event["source"]
        if self._awaiting_tombstone:
            overtakes = self._ordered or (record["topic"], fingerprint(key)) in self._awaiting_tombstone
            assert not overtakes, "the delete before this record has no tombstone"
        self._check_identity(record)

        table = self._tables.get((source["db"], source["table"]))
        if table is None:
            table = self._tables[source["db"], source["table"]] = _FoldedTable()
        before, after = event.get("before"), event.get("after")
        assert op in ("c", "u", "d", "r", "t"), "unknown op"
        assert (before is not None) == (op in "ud") and (after is not None) == (op in "cur"), "wrong images for the op"
        if op == "t":
            assert key == {}, "the key of a truncate is {}"
            table.rows.clear()
            self.truncates += 1
            return
        if op == "d" and key is not None:
            self._awaiting_tombstone.add((record["topic"], fingerprint(key)))
        self._apply_row(table, op, key, before, after)

    def _check_identity(self, record: Record) -> None:
        event = record["value"]
        op, event_id, transaction = event["op"], event["id"], event["transaction"]
        assert event_id not in self._ids, "the id was used before"
        assert event_id and "." not in event_id, "an id has no dots"
        self._ids.add(event_id)

        assert len(transaction["seq"]) == 19, "seq has 19 digits"
        place = int(transaction["seq"]), transaction["index"]
        scope = None if self._ordered else record["topic"] + fingerprint(record["key"])
        last = self._places.get(scope, (-1, -1))
        if op == "r":
            # Snapshot rows borrow the stream's seq, so their indexes are not comparable with a transaction's.
            assert place[0] >= last[0], f"seq falls from {last[0]}"
            self._places[scope] = max(last, (place[0], -1))
            self.snapshot_rows += 1
            return
        # The two halves of a change of key are one change, and may share an index.
        completes_key_change = op == "c" and self._just_deleted_from == (record["topic"], place[0])
        assert place > last or (place == last and completes_key_change), f"(seq, index) does not grow from {last}"
        self._places[scope] = place
        self._just_deleted_from = (record["topic"], place[0]) if op == "d" else None
        self.changes += op != "t" and not completes_key_change

    def _apply_row(self, table: _FoldedTable, op: str, key: Row | None, before: Row | None, after: Row | None) -> None:
        if table.schema is not None:
            assert list(key or ()) == table.schema.key, f"the key's columns should be {table.schema.key}"
            if table.schema.reals:
                key, before, after = (row and table.schema.normalise(dict(row)) for row in (key, before, after))
        assert key != {}, "a row without a key has the key null"
        if key is not None:
            for image in filter(None, (before, after)):
                for column, value in key.items():
                    held = image.get(column, value if self._partial_images else _ABSENT)
                    assert held == value, "the key differs from the row"

        identity = None if key is None else fingerprint(key)
        if before is not None:
            removed = self._remove(table, identity or fingerprint(before), before)
            if after is not None and self._partial_images:
                after = {**removed, **after}
        if after is not None:
            equal_rows = table.rows.setdefault(identity or fingerprint(after), [])
            if identity and equal_rows:
                assert op == "r", "a row with this key exists already"
                assert after == equal_rows[0], "the snapshot differs:\n" + _nearest_difference(after, equal_rows)
            else:
                equal_rows.append(after)

    def _remove(self, table: _FoldedTable, identity: str, before: Row) -> Row:
        equal_rows = table.rows.get(identity)
        assert equal_rows, "`before` is not a row of the table:\n" + _nearest_difference(before, table.all_rows())
        row = equal_rows.pop()
        if not equal_rows:
            del table.rows[identity]
        known = {column: row.get(column, value) for column, value in before.items()} if self._partial_images else row
        assert before == known, "`before` differs from the folded row:\n" + _nearest_difference(before, [known])
        return row
