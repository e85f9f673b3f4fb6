"""Pages through every kind of key, one row at a time. BINWAKE_FUZZ_KEYS sets how many random kinds are added."""

import os
from random import Random

from random_columns import RandomColumns
from snapshotting import assert_snapshot_matches
from tailing import Tail

SEED = int(os.environ.get("BINWAKE_SEED", 1))
RANDOM_KEYS = int(os.environ.get("BINWAKE_FUZZ_KEYS", 5))
LOOSE = "SET sql_mode = 'ALLOW_INVALID_DATES', time_zone = '+00:00'"
WORDS = r"''|'a'|'a '|'a\t'|'a\0'|'A b'|'ä'|'ab'|'B'|'ch'|'d'|'ss'|'ß'|'\''|'\\'|'€'"
MEMBERS = ", ".join(f"'m{number}'" for number in range(64))
LONG = "CONCAT(REPEAT('x', 70000), '{}')"
KEYS = {
    "BIGINT": "-9223372036854775808|-1|0|9223372036854775806|9223372036854775807",
    "BIGINT UNSIGNED": "0|9223372036854775808|18446744073709551614|18446744073709551615",
    "DECIMAL(40,20)": "-1|0|1.00000000000000000001|1.00000000000000000002",
    "DECIMAL(6,2) ZEROFILL": "0|0.5|10",
    "FLOAT": "-3e38|0|1e-40|0.1|0.3|16777216|16777218",
    "FLOAT(12,3)": "-1e30|-0.1|0.1|0.3|0.7|1e30",
    "DOUBLE": "-1e308|0|5e-324|0.3|0.30000000000000004",
    "DOUBLE(12,3)": "-0.1|0.1|0.3|0.7",
    "BIT(64)": "0|1|9223372036854775808|18446744073709551614|18446744073709551615",
    "YEAR": "0|1901|2000|2155",
    "DATE": "'0000-00-00'|'0001-01-01'|'2020-00-00'|'2020-02-00'|'2020-02-31'|'2020-03-01'",
    "TIME(6)": "'-838:59:59'|'-00:00:00.000001'|'00:00:00'|'25:00:00'|'838:59:59'",
    "DATETIME(6)": "'0000-00-00'|'2020-00-00'|'2020-02-31 01:00:00.000001'|'2020-02-31 01:00:00.000002'|'9999-12-31'",
    "TIMESTAMP(3)": "'0000-00-00'|'1970-01-01 00:00:01'|'2021-10-31 01:30:00.001'|'2038-01-19 03:14:07'",
    "ENUM('z', '3', '1', 'a')": "0|1|2|3|4",
    f"SET({MEMBERS})": "0|1|2|3|'m62'|'m0,m62'|'m63'|'m0,m63'",
    "BINARY(3)": "x''|x'0001'|x'20'|x'ff'",
    "VARBINARY(3)": "x''|x'00'|x'0000'|x'20'|x'2020'|x'ff'",
    "BLOB": f"x''|x'00'|x'ff'|{LONG.format('b')}|{LONG.format('a')}",
    "MEDIUMTEXT": f"{WORDS}|{LONG.format('b')}|{LONG.format('a')}",
    "CHAR(4)": WORDS,
    "VARCHAR(4)": WORDS,
    "VARCHAR(4) COLLATE utf8mb4_bin": WORDS,
    "VARCHAR(4) COLLATE utf16_czech_ci": WORDS,
    "VARCHAR(4) COLLATE latin1_german2_ci": WORDS,
}
MARIADB_KEYS = {
    "CHAR(4) COLLATE utf8mb4_unicode_nopad_ci": WORDS,
    "CHAR(4) COLLATE ucs2_nopad_bin": WORDS,
    "UUID": "'00000000-0000-0000-0000-000000000000'|'ffffffff-0000-1000-8000-000000000001'|"
    "'00000001-0000-1000-8000-ffffffffffff'|'11111111-2222-4333-8444-555555555555'|"
    "'01111111-2222-7333-8444-655555555555'",
    "INET6": "'::'|'::1'|'2001:db8::'|'ffff::'",
    "INET4": "'0.0.0.0'|'9.0.0.1'|'10.0.0.1'",
}


def test_every_kind_of_key_is_paged_through(any_database, binwake, schema):
    tail = Tail(binwake, any_database, schema)
    listed = {**KEYS, **(MARIADB_KEYS if any_database.is_mariadb else {})}
    keys = [(sql, "k(3)" if sql in ("BLOB", "MEDIUMTEXT") else "k", it.split("|")) for sql, it in listed.items()]
    with any_database.connect(schema) as session:
        session.query(LOOSE)
        types = RandomColumns(Random(SEED), session)
        for column in (types.key_type() for _ in range(RANDOM_KEYS)):
            keys.append((column.sql, column.key_part.format("k"), [column.literal(False) for _ in range(6)]))
        names = []
        for number, (sql, part, values) in enumerate(keys):
            print(f"t{number}: {sql[:80]!a}")
            for name, key in ((f"t{number}_first", f"{part}, n"), (f"t{number}_last", f"n, {part}")):
                names.append(name)
                session.query(f"CREATE TABLE {name} (k {sql} NOT NULL, n INT, other INT, PRIMARY KEY ({key}))")
                rows = (f"({value}, {n}, 0)" for at, value in enumerate(values) for n in (at, at + 1))
                session.query(f"INSERT IGNORE INTO {name} VALUES {', '.join(rows)}")
    assert_snapshot_matches(tail, tail.run().result.stdout, names, chunk_rows=1)


def test_uuids_of_mixed_versions_are_paged_through(databases, binwake, schema):
    tail, random = Tail(binwake, databases.get("mariadb"), schema), Random(1)
    values = [random.randbytes(16).hex() for _ in range(200)]
    rows = ", ".join(f"(x'{value}', {number}, 'a')" for value in values for number in (1, 2))
    for name, key in (("indexed", "k, n"), ("sorted", "k, n, note(1)")):
        tail.script(f"CREATE TABLE {name} (k UUID, n INT, note TEXT, PRIMARY KEY ({key}))")
        tail.script(f"INSERT IGNORE INTO {name} VALUES {rows}")
    assert_snapshot_matches(tail, tail.run().result.stdout, ["indexed", "sorted"], chunk_rows=3)
