"""Random column definitions of every type, each with a source of SQL literals that favours boundary values."""

import json
import math
import struct
from collections.abc import Callable
from dataclasses import dataclass
from random import Random
from typing import Any

from harness import Session

JSON_KEYS = ["a", "b", "list", "", "odd key", 'q"k', "é🐟", "a.b", "back\\slash", "aa", "line\nbreak", "0"]

_INTEGER_BITS = {"TINYINT": 8, "SMALLINT": 16, "MEDIUMINT": 24, "INT": 32, "BIGINT": 64}
_LOB_BYTES = {"TINY": 255, "": 65535, "MEDIUM": 70000, "LONG": 70000}
_AWKWARD_CHARACTERS = "\0\x01\b\t\n\r\x1f \"'\\/\x7f"
_SHAPES = ["POINT", "LINESTRING", "POLYGON", "MULTIPOINT", "MULTILINESTRING", "MULTIPOLYGON", "GEOMETRYCOLLECTION"]
_CODE_POINTS = [
    *range(0x20, 0x700),
    *range(0xE00, 0xE60),
    *range(0x10A0, 0x1100),
    *range(0x2010, 0x2680, 3),
    *range(0x3000, 0xD800, 29),
    *range(0xE000, 0x10000, 37),
    *range(0x10000, 0x110000, 4099),
    0xFFFF,
    0x10FFFF,
]


def quote(text: str) -> str:
    return "'" + text.replace("\\", "\\\\").replace("'", "\\'").replace("\0", "\\0") + "'"


@dataclass
class ColumnType:
    sql: str
    # The argument allows values of many kilobytes, which would make bulk statements slow.
    literal: Callable[[bool], str]
    key_part: str | None = "{}"  # how a column of this type is named in a key; None if it cannot be in one


class RandomColumns:
    def __init__(self, random: Random, session: Session) -> None:
        self._random = random
        self._session = session
        version: str = session.value("SELECT VERSION()")
        self.is_mariadb = "MariaDB" in version
        self._collations: dict[str, list[str]] = {}
        for collation, charset, *_ in sorted(session.query("SHOW COLLATION"), key=lambda row: str(row[0])):
            if charset and charset != "binary":
                self._collations.setdefault(charset, []).append(collation)
        self._repertoires: dict[str, str] = {}
        self._small_makers = [self._integer, self._integer, self._decimal, self._real, self._bit, self._year]
        self._small_makers += [self._date, self._time, self._datetime, self._timestamp, self._enum]
        self._makers = self._small_makers + [self._char, self._varchar, self._varchar, self._text, self._set]
        self._makers += [self._binary, self._blob, self._json, self._json, self._geometry]
        if self.is_mariadb:
            self._makers += [self._address, self._compressed]
        elif int(version.split(".")[0]) >= 9:
            self._makers += [self._vector]

    def any_type(self) -> ColumnType:
        return self._random.choice(self._makers)()

    def small_type(self) -> ColumnType:
        """Hundreds of these fit in one row."""
        return self._random.choice(self._small_makers)()

    def key_type(self) -> ColumnType:
        while (column := self.any_type()).key_part is None:
            pass
        return column

    def collation(self) -> tuple[str, str]:
        charset = self._random.choice(["utf8mb4"] * 8 + list(self._collations))
        return charset, self._random.choice(self._collations[charset])

    def _between(self, low: int, high: int) -> int:
        """An end of the range, a neighbour of a power of two, or anything."""
        random = self._random
        dice = random.random()
        if dice < 0.25:
            return random.choice((low, high))
        if dice < 0.5:
            near_power = random.choice((1, -1)) * (1 << random.randrange(high.bit_length() + 1)) + random.randint(-1, 1)
            if low <= near_power <= high:
                return near_power
        return random.randint(low, high)

    def _length(self, limit: int, large: bool) -> int:
        if large:
            return min(limit, self._random.choice((0, 127, 128, 255, 256, 16383, 16384, 65535, 65536, limit)))
        return min(limit, self._random.choice((0, 1, 2, 3, 5, 8, 13, 16, 17, 33, 70)))

    def _digits(self, count: int) -> str:
        alphabet = self._random.choice(("0123456789", "0123456789", "9", "0", "0000000001"))
        return "".join(self._random.choices(alphabet, k=count))

    def _integer(self) -> ColumnType:
        name, bits = self._random.choice(list(_INTEGER_BITS.items()))
        sign = self._random.choice(("", "", "(1)", " UNSIGNED", " UNSIGNED", " ZEROFILL"))
        low, high = (0, 2**bits - 1) if sign.startswith(" ") else (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1)
        return ColumnType(name + sign, lambda _: str(self._between(low, high)))

    def _decimal_literal(self, precision: int, scale: int) -> str:
        sign = self._random.choice(("", "-"))
        return f"{sign}{self._digits(precision - scale) or '0'}.{self._digits(scale)}".rstrip(".")

    def _decimal(self) -> ColumnType:
        precision = self._between(1, 65)
        scale = self._between(0, min(precision, 38 if self.is_mariadb else 30))
        sign = self._random.choice(("", "", "", " UNSIGNED", " ZEROFILL"))
        return ColumnType(
            f"DECIMAL({precision},{scale}){sign}", lambda _: quote(self._decimal_literal(precision, scale))
        )

    def _real_number(self, layout: str) -> float:
        random = self._random
        size = struct.calcsize(layout)
        while True:
            number: float = random.choice(
                (
                    struct.unpack(layout, random.randbytes(size))[0],
                    struct.unpack(layout, self._between(0, 256**size - 1).to_bytes(size, "little"))[0],
                    round(random.uniform(-1000, 1000), random.randrange(5)),
                    random.randint(-9, 9) * 10.0 ** random.randint(-25, 25),
                    2.0 ** random.randint(-126, 127),
                )
            )
            if math.isfinite(number):
                return number

    def _real(self) -> ColumnType:
        name, layout = self._random.choice((("FLOAT", "<f"), ("DOUBLE", "<d")))
        option = self._random.choice(("", "", "", "", " UNSIGNED", "(12,3)"))
        return ColumnType(name + option, lambda _: f"{self._real_number(layout):.17e}")

    def _bit(self) -> ColumnType:
        bits = self._between(1, 64)
        return ColumnType(f"BIT({bits})", lambda _: f"b'{self._between(0, 2**bits - 1):b}'")

    def _year(self) -> ColumnType:
        return ColumnType("YEAR", lambda _: str(self._random.choice((0, 2000, self._between(1901, 2155)))))

    def _day(self) -> str:
        return f"{self._between(0, 9999):04}-{self._between(0, 12):02}-{self._between(0, 31):02}"

    def _clock(self, hours: int, scale: int) -> str:
        whole = f"{self._between(0, hours):02}:{self._between(0, 59):02}:{self._between(0, 59):02}"
        return f"{whole}.{self._digits(scale)}".rstrip(".")

    def _date(self) -> ColumnType:
        return ColumnType("DATE", lambda _: quote(self._day()))

    def _time(self) -> ColumnType:
        scale = self._random.randint(0, 6)

        def literal(_: bool) -> str:
            clock = self._random.choice((self._clock(838, scale), f"00:00:00.{self._digits(scale)}0"))
            return quote(self._random.choice(("", "-")) + clock)

        return ColumnType(f"TIME({scale})", literal)

    def _datetime(self) -> ColumnType:
        scale = self._random.randint(0, 6)
        return ColumnType(f"DATETIME({scale})", lambda _: quote(f"{self._day()} {self._clock(23, scale)}"))

    def _timestamp(self) -> ColumnType:
        scale = self._random.randint(0, 6)

        def literal(_: bool) -> str:
            if self._random.random() < 0.05:
                return "'0000-00-00 00:00:00'"
            return f"FROM_UNIXTIME({self._between(0, 2**31 - 1)}.{self._digits(scale)}0)"

        return ColumnType(f"TIMESTAMP({scale})", literal)

    def _repertoire(self, charset: str) -> str:
        if charset not in self._repertoires:
            sample = "".join(map(chr, _CODE_POINTS))
            round_trip = f"SELECT CONVERT(CONVERT({quote(sample)} USING {charset}) USING utf8mb4)"
            survivors = set(self._session.value(round_trip))
            self._repertoires[charset] = "".join(character for character in sample if character in survivors)
        return self._repertoires[charset]

    def _string(self, charset: str, length: int) -> str:
        alphabet = self._random.choice((self._repertoire(charset),) * 2 + ("abc xyz", _AWKWARD_CHARACTERS))
        return "".join(self._random.choices(alphabet, k=length))

    def _textual(self, sql: str, limit: int, key_part: str | None) -> ColumnType:
        """Half take the table's character set: the log lists a default with exceptions, or else every column's."""
        charset, collation = self.collation()
        if self._random.random() < 0.5:
            sql += f" CHARACTER SET {charset} COLLATE {collation}"
        return ColumnType(sql, lambda large: quote(self._string(charset, self._length(limit, large))), key_part)

    def _char(self) -> ColumnType:
        width = self._between(0, 255)
        return self._textual(f"CHAR({width})", width, "{}" if 0 < width < 60 else None)

    def _varchar(self) -> ColumnType:
        width = self._random.choice((self._between(0, 300), self._between(0, 70), 85, 86, 3000))
        return self._textual(f"VARCHAR({width})", width, "{}(9)" if width > 60 else "{}" if width else None)

    def _text(self) -> ColumnType:
        size, limit = self._random.choice(list(_LOB_BYTES.items()))
        return self._textual(f"{size}TEXT", limit, "{}(12)")

    def _labels(self, count: int) -> str:
        charset, collation = self.collation()
        # The data dictionary keeps labels in utf8mb3, and a comma cannot be in a SET's.
        letters = [letter for letter in self._repertoire(charset) if letter != "," and letter < "\ufffd"]
        labels = (f"{''.join(self._random.choices(letters, k=self._random.randrange(3)))}{n}" for n in range(count))
        return f"({','.join(map(quote, labels))}) CHARACTER SET {charset} COLLATE {collation}"

    def _enum(self) -> ColumnType:
        count = self._random.choice((1, 2, 3, 3, 5, 5, 9, 9, 255, 256))
        return ColumnType("ENUM" + self._labels(count), lambda _: str(self._between(0, count)))

    def _set(self) -> ColumnType:
        count = self._random.choice((1, 3, 8, 9, 16, 17, 24, 25, 32, 33, 63, 64))
        return ColumnType("SET" + self._labels(count), lambda _: str(self._between(0, 2**count - 1)))

    def _bytes(self, length: int) -> bytes:
        padding = self._random.choice((0, 0, self._random.randint(0, length)))
        return self._random.randbytes(length - padding) + self._random.choice((b"\0", b" ")) * padding

    def _bytes_literal(self, limit: int) -> Callable[[bool], str]:
        return lambda large: f"x'{self._bytes(self._length(limit, large)).hex()}'"

    def _binary(self) -> ColumnType:
        name, width = self._random.choice((("BINARY", self._between(0, 255)), ("VARBINARY", self._between(0, 600))))
        return ColumnType(f"{name}({width})", self._bytes_literal(width), "{}" if 0 < width < 200 else None)

    def _blob(self) -> ColumnType:
        size, limit = self._random.choice(list(_LOB_BYTES.items()))
        return ColumnType(f"{size}BLOB", self._bytes_literal(limit), "{}(12)")

    def _compressed(self) -> ColumnType:
        plain = self._random.choice((self._varchar, self._text, self._blob))()
        name, _, charset = plain.sql.partition(" ")

        def literal(large: bool) -> str:
            return f"REPEAT({plain.literal(large)}, {self._random.choice((1, 1, 9))})"

        return ColumnType(f"{name} COMPRESSED {charset}", literal, None)

    def _address(self) -> ColumnType:
        name, size = self._random.choice((("UUID", 16), ("INET6", 16), ("INET4", 4)))
        return ColumnType(name, lambda _: f"x'{self._bytes(size).hex()}'")

    def _vector(self) -> ColumnType:
        width = self._between(1, 20)

        def literal(_: bool) -> str:
            elements = [self._real_number("<f") for _ in range(self._random.randint(1, width))]
            return f"x'{struct.pack(f'<{len(elements)}f', *elements).hex()}'"

        return ColumnType(f"VECTOR({width})", literal, None)

    def _geometry(self) -> ColumnType:
        shape = self._random.choice(_SHAPES + ["GEOMETRY"] * 3)

        def literal(_: bool) -> str:
            a, b, c = (f"{self._random.uniform(-80, 80)} {self._random.randint(-80, 80)}" for _ in range(3))
            line, ring = f"({a},{b})", f"(({a},{b},{c},{a}))"
            bodies = [f"({a})", line, ring, line, f"({line},{line})", f"({ring})", f"(POINT({a}),POLYGON{ring})"]
            name = self._random.choice(_SHAPES) if shape == "GEOMETRY" else shape
            return f"ST_GeomFromText('{name}{bodies[_SHAPES.index(name)]}', {self._random.choice((0, 3857, 4326))})"

        return ColumnType(shape, literal, None)

    def _json_tree(self, depth: int, large: bool) -> Any:
        random = self._random
        dice = random.random() if depth else random.uniform(0.4, 1)
        if dice < 0.25:
            return {key: self._json_tree(depth - 1, large) for key in random.sample(JSON_KEYS, random.randrange(5))}
        if dice < 0.4:
            return [self._json_tree(depth - 1, large) for _ in range(random.randrange(5))]
        if dice < 0.6:
            return self._string("utf8mb4", self._length(70000, large))
        if dice < 0.8:
            bits = random.choice((15, 16, 31, 32, 63))
            return random.choice((self._between(-(2**bits), 2**bits), self._between(0, 2 ** (bits + 1) - 1)))
        return self._real_number("<d") if dice < 0.9 else random.choice((None, True, False))

    def _opaque_json(self) -> str:
        precision = self._between(1, 65)
        scale = self._between(0, min(precision, 30))
        return self._random.choice(
            (
                f"CAST('{self._decimal_literal(precision, scale)}' AS DECIMAL({precision},{scale}))",
                f"CAST('{self._day()}' AS DATE)",
                f"CAST('{self._day()} {self._clock(23, 6)}' AS DATETIME(6))",
                f"CAST('{self._random.choice(('', '-'))}{self._clock(837, 6)}' AS TIME(6))",
                f"x'{self._bytes(self._length(100, False)).hex()}'",
            )
        )

    def json_value(self, large: bool = False) -> str:
        """An SQL expression for a JSON value, at times of a type that JSON text cannot spell."""
        if not self.is_mariadb and self._random.random() < 0.2:
            return f"CAST({self._opaque_json()} AS JSON)"
        text = quote(json.dumps(self._json_tree(2, large), ensure_ascii=False))
        return text if self.is_mariadb else f"CAST({text} AS JSON)"

    def _json(self) -> ColumnType:
        def literal(large: bool) -> str:
            if self.is_mariadb or self._random.random() < 0.3:
                return self.json_value(large)
            # A shape that the paths of partial updates find, and long enough for the server to log only the edits.
            members = "".join(f", {quote(key)}, {self.json_value(large)}" for key in self._random.sample(JSON_KEYS, 2))
            return f"JSON_OBJECT('pad', REPEAT('p', 90), 'list', JSON_ARRAY(1, {self.json_value()}, 'z'){members})"

        return ColumnType("JSON", literal, None)
