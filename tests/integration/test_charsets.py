"""Every character of every character set, and every collation id, against the server's CONVERT(... USING utf8mb4)."""

from functools import cache
from itertools import islice, product

from fold import Fold
from oracle import read_table
from snapshotting import assert_snapshot_matches
from tailing import Tail

CODES_PER_ROW = 1 << 16
COLUMNS_PER_TABLE = 150
SURROGATES = range(0xD800, 0xE000)
UNICODE = {
    "utf8mb3": ("utf-8", 0x10000),
    "utf8mb4": ("utf-8", 0x110000),
    "ucs2": ("utf-16-be", 0x10000),
    "utf16": ("utf-16-be", 0x110000),
    "utf16le": ("utf-16-le", 0x110000),
    "utf32": ("utf-32-be", 0x110000),
}


@cache
def unicode_text(end):
    return "".join(map(chr, [*range(SURROGATES.start), *range(SURROGATES.stop, end)]))


@cache
def gb18030_four_byte_rows():
    codes = map(bytes, product(range(0x81, 0xFF), range(0x30, 0x3A), range(0x81, 0xFF), range(0x30, 0x3A)))
    return list(iter(lambda: b"".join(islice(codes, CODES_PER_ROW)), b""))


def character_sets(session):
    """Each one's longest code, in bytes."""
    return {name: longest for name, _, _, longest in session.query("SHOW CHARACTER SET") if name != "binary"}


def create_candidates(session):
    """All codes of one byte, those of two that start above ASCII, and those of three that EUC-JP could have."""
    session.query("CREATE TEMPORARY TABLE candidates (code VARBINARY(3)) ENGINE=MEMORY")
    high = range(0x80, 0x100)
    codes = [*product(range(256)), *product(high, range(256)), *product([0x8F], high, high)]
    session.query("INSERT INTO candidates VALUES " + ",".join(f"(x'{bytes(code).hex()}')" for code in codes))


def short_codes(session, charset, longest):
    """The candidates that the server stores as one whole character, whether or not Unicode has it."""
    # No code goes on with "!", so it shows where the character ends.
    session.script(
        f"""
        SET group_concat_max_len = 1000000, max_error_count = 0;
        CREATE TEMPORARY TABLE tried (code VARBINARY(3), kept VARCHAR(4) CHARSET {charset}) ENGINE=MEMORY;
        INSERT IGNORE INTO tried SELECT code, CONCAT(code, x'21') FROM candidates WHERE LENGTH(code) <= {longest};
        """
    )
    valid = "CHAR_LENGTH(kept) = 2 AND CAST(kept AS BINARY) = CONCAT(code, x'21')"
    codes = session.value(f"SELECT GROUP_CONCAT(HEX(code)) FROM tried WHERE {valid}").split(",")
    session.query("DROP TEMPORARY TABLE tried")
    assert len(codes) >= (128 if longest == 1 else 7000), charset
    return [bytes.fromhex(code) for code in codes]


def all_characters(session, charset, longest):
    """Many to each string of bytes."""
    if charset in UNICODE:
        encoding, end = UNICODE[charset]
        text = unicode_text(end)
        return [text[at : at + CODES_PER_ROW].encode(encoding) for at in range(0, len(text), CODES_PER_ROW)]
    assert longest <= 2 or charset in ("ujis", "eucjpms", "gb18030"), f"this test cannot list the codes of {charset}"
    four_bytes = gb18030_four_byte_rows() if charset == "gb18030" else []
    return [b"".join(short_codes(session, charset, longest)), *four_bytes]


def first_differences(printed, expected):
    pairs = enumerate(zip(printed, expected))
    wrong = (
        f"character {at} is U+{ord(one):04X}, not U+{ord(other):04X}" for at, (one, other) in pairs if one != other
    )
    return [f"{len(printed)} characters for {len(expected)}", *islice(wrong, 5)]


def conversion_faults(tail, session, table_names):
    out = tail.run()
    assert_snapshot_matches(tail, out.result.stdout, table_names)
    fold = Fold().apply_all(out.records)
    faults = {}
    for name in table_names:
        table = read_table(session, tail.schema, name)
        printed_rows = fold.rows(tail.schema, name)
        assert len(printed_rows) == len(table.rows) > 0
        for printed, expected in zip(printed_rows, table.rows):
            assert list(printed) == list(expected)
            for column in expected:
                if printed[column] != expected[column]:
                    faults[name, expected["id"], column] = first_differences(printed[column], expected[column])
    return faults


def test_every_character_converts_as_on_the_server(any_database, binwake, schema):
    tail = Tail(binwake, any_database, schema)
    with any_database.connect(schema) as session:
        create_candidates(session)
        charsets = character_sets(session)
        assert len(charsets) >= 39
        for charset, longest in charsets.items():
            session.query(
                f"CREATE TABLE `{charset}` (id INT PRIMARY KEY, body MEDIUMTEXT CHARSET {charset}) ENGINE=MyISAM"
            )
            rows = all_characters(session, charset, longest)
            for number, row in enumerate(rows):
                session.query(f"INSERT INTO `{charset}` VALUES ({number}, x'{row.hex()}')")
            stored = session.query(f"SELECT CAST(body AS BINARY) FROM `{charset}` ORDER BY id")
            assert [body for body, in stored] == rows, f"{charset} did not keep the bytes"
        assert conversion_faults(tail, session, charsets) == {}


def collations(session, is_mariadb):
    if is_mariadb:
        # SHOW COLLATION lists each of MariaDB's UCA 14 collations once, but it has an id for every character set.
        listed = "full_collation_name, character_set_name FROM information_schema.collation_character_set_applicability"
    else:
        listed = "collation_name, character_set_name FROM information_schema.collations"
    return session.query(f"SELECT {listed} WHERE character_set_name <> 'binary'")


def test_every_collation_id_leads_to_its_character_set(any_database, binwake, schema):
    tail = Tail(binwake, any_database, schema)
    with any_database.connect(schema) as session:
        create_candidates(session)
        samples = {}
        for charset, longest in character_sets(session).items():
            if charset in UNICODE:
                encoding, end = UNICODE[charset]
                samples[charset] = unicode_text(end)[65 :: end // 20].encode(encoding)
            else:
                # All 256 codes of a one-byte set, since a few collations have a conversion table of their own.
                codes = short_codes(session, charset, longest)
                samples[charset] = b"".join(codes[:: max(1, len(codes) // 500)])

        listed = collations(session, any_database.is_mariadb)
        assert len(listed) >= 280
        groups = {f"t{at}": listed[at : at + COLUMNS_PER_TABLE] for at in range(0, len(listed), COLUMNS_PER_TABLE)}
        for name, group in groups.items():
            columns = ", ".join(f"{collation} TEXT COLLATE {collation}" for collation, _ in group)
            session.query(f"CREATE TABLE {name} (id INT PRIMARY KEY, {columns}) ENGINE=MyISAM")
            values = ", ".join(f"x'{samples[charset].hex()}'" for _, charset in group)
            session.query(f"INSERT INTO {name} VALUES (1, {values})")
        assert conversion_faults(tail, session, groups) == {}


def test_a_stored_surrogate_becomes_the_replacement_character(any_database, binwake, schema):
    """The servers keep these and convert them to bytes that are not UTF-8, which JSON cannot hold."""
    tail = Tail(binwake, any_database, schema)
    tail.script("CREATE TABLE lone (body TEXT CHARSET ucs2); INSERT INTO lone VALUES (x'0061d8000062dfff')")
    assert [event["after"] for event in tail.run().events] == [{"body": "a\ufffdb\ufffd"}]
