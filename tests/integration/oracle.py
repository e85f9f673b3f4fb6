"""What binwake must print for a table's rows, worked out from the server's own SELECT.

Values are compared exactly, so JSON is read with parse_json(): a number with a fraction or an exponent becomes its
digits as `bytes`, which equal no integer and no string. Table.normalise() then turns the digits of FLOAT, DOUBLE and
VECTOR columns into a Python `float`, but only if they are a shortest spelling of it.
"""

import base64
import json
import math
import re
import struct
from collections.abc import Callable
from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from functools import cache, lru_cache
from typing import Any

from harness import Session

Row = dict[str, Any]

_EXACT = Context(prec=400)
_FLOAT32_OVERFLOW = float(2**128 - 2**103)
_BARE_NEGATIVE_ZERO = re.compile(r"-0[,\]}]")


@lru_cache(maxsize=1 << 16)
def _digits(token: str) -> bytes:
    """The same for 1e2 and 100.0, which are notations of one double, but not for the decimals 0.40 and 0.4."""
    fraction = token.partition(".")[2]
    if len(fraction) > 1 and fraction.isdigit() and fraction.endswith("0"):
        return token.encode()
    return str(Decimal(token).normalize(_EXACT)).encode()


def _refuse_constant(name: str) -> None:
    raise AssertionError(f"{name} is not JSON")


def _signed_integer(token: str) -> int | bytes:
    return b"-0" if token == "-0" else int(token)


_DECODER = json.JSONDecoder(parse_float=_digits, parse_constant=_refuse_constant)
_SLOW_DECODER = json.JSONDecoder(parse_float=_digits, parse_constant=_refuse_constant, parse_int=_signed_integer)


def parse_json(text: str) -> Any:
    return (_SLOW_DECODER if _BARE_NEGATIVE_ZERO.search(text) else _DECODER).decode(text)


# Text that is equal only for equal values: it tells true from 1 and -0.0 from 0.0, which == does not.
fingerprint = json.JSONEncoder(sort_keys=True, default=repr, ensure_ascii=False, check_circular=False).encode


def _nearest_float32(number: Decimal) -> float:
    double = float(number)
    if abs(double) >= _FLOAT32_OVERFLOW:
        return math.inf
    # Rounding twice goes wrong when the double lands on a tie, so make it odd on the side of the true value.
    if Decimal(double) != number and not struct.pack("<d", double)[0] & 1:
        double = math.nextafter(double, math.inf if number > Decimal(double) else -math.inf)
    single: float = struct.unpack("<f", struct.pack("<f", double))[0]
    return single


def _if_shortest(printed: Any, read: Callable[[Decimal], float]) -> Any:
    """The value that a printed number reads back as; or, if fewer digits would do, the number itself."""
    if type(printed) not in (int, bytes):
        return printed
    number = Decimal(printed.decode() if isinstance(printed, bytes) else printed)
    value = read(number)
    digits = len(number.as_tuple().digits)
    if isinstance(printed, int):
        # Written out in full, a whole number may have spare digits as long as it is no longer than 1.2e+34 would be.
        digits -= len(".e+00")
    if digits <= 1:
        return value
    shorter = (Context(prec=digits - 1, rounding=way).plus(number) for way in (ROUND_FLOOR, ROUND_CEILING))
    return printed if any(read(candidate) == value for candidate in shorter) else value


@lru_cache(maxsize=1 << 16, typed=True)
def _float32(printed: Any) -> Any:
    return _if_shortest(printed, _nearest_float32)


@lru_cache(maxsize=1 << 16, typed=True)
def _float64(printed: Any) -> Any:
    return _if_shortest(printed, float)


def _unless_read(convert: Callable[[Any], Any]) -> Callable[[Any], Any]:
    # Floats stay out of the caches, where -0.0 would be found as 0.0.
    return lambda printed: printed if isinstance(printed, float) else convert(printed)


_REALS: dict[str, Callable[[Any], Any]] = {
    "float": _unless_read(_float32),
    "double": _unless_read(_float64),
    "vector": lambda printed: [_REALS["float"](element) for element in printed],
}


def _base64(stored: bytes) -> str:
    return base64.b64encode(stored).decode()


def _decimal(text: bytes) -> str:
    return re.sub(r"^0+(?=\d)", "", text.decode())  # ZEROFILL is a way to display, not a part of the value


def _geometry(stored: bytes) -> Row:
    return {"srid": int.from_bytes(stored[:4], "little"), "wkb": _base64(stored[4:])}


_BYTES = "CAST({} AS BINARY)"
_UTF8 = "CAST(CONVERT({} USING utf8mb4) AS BINARY)"

# For each type: how to select it, and how to make the JSON value of what comes back.
_READERS: dict[str, tuple[str, Callable[[Any], Any]]] = {
    name: (expression, convert)
    for names, expression, convert in list[tuple[str, str, Callable[[Any], Any]]](
        [
            ("tinyint smallint mediumint int bigint", _BYTES, int),
            ("year bit", "CAST({} AS UNSIGNED)", int),
            ("decimal", _BYTES, _decimal),
            ("float double", "CAST({} AS DOUBLE)", float),
            ("date time", _BYTES, bytes.decode),
            ("datetime", _BYTES, lambda text: text.decode().replace(" ", "T")),
            ("timestamp", _BYTES, lambda text: text.decode().replace(" ", "T") + "Z"),
            ("char varchar tinytext text mediumtext longtext enum", _UTF8, bytes.decode),
            ("set", _UTF8, lambda text: text.decode().split(",") if text else []),
            ("binary varbinary tinyblob blob mediumblob longblob uuid inet4 inet6", _BYTES, _base64),
            ("json", _UTF8, lambda text: parse_json(text.decode())),
            ("geometry point linestring polygon multipoint multilinestring multipolygon", _BYTES, _geometry),
            ("geometrycollection geomcollection", _BYTES, _geometry),
            ("vector", _BYTES, lambda stored: list(struct.unpack(f"<{len(stored) // 4}f", stored))),
        ]
    )
    for name in names.split()
}


@dataclass
class Table:
    """A table as SELECT showed it at one moment."""

    database: str
    name: str
    key: list[str]  # in key order; empty without a key
    rows: list[Row]
    reals: dict[str, Callable[[Any], Any]]

    def normalise(self, printed: Row) -> Row:
        """Makes a row that binwake printed comparable with `rows`, in place. Doing it again changes nothing."""
        for column, convert in self.reals.items():
            if (value := printed.get(column)) is not None:
                printed[column] = convert(value)
        return printed


def quote_name(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


def _text(value: str | bytes) -> str:
    return value.decode() if isinstance(value, bytes) else value


def _key(session: Session, table: str, key_columns: set[str]) -> list[str]:
    """The primary key, or the NOT NULL unique key that the server uses in its place."""
    indexes: dict[str, list[str]] = {}
    for _, non_unique, index, _, column, *_ in session.query(f"SHOW INDEX FROM {table}"):
        if not int(non_unique):
            indexes.setdefault(index, []).append(column)
    return next((columns for columns in indexes.values() if set(columns) == key_columns), [])


def _converter(kind: str) -> Callable[[Any], Any]:
    """Converts a value that repeats only once; but not a float, since a cache would take -0.0 for 0.0."""
    convert = _READERS[kind][1]
    if kind in ("float", "double"):
        return convert
    return cache(convert)


def read_table(session: Session, database: str, name: str) -> Table:
    """Reads every column, invisible ones too. Leaves the session in UTC."""
    table = f"{quote_name(database)}.{quote_name(name)}"
    session.query("SET SESSION time_zone = '+00:00'")
    described = session.query(f"SHOW COLUMNS FROM {table}")
    types = {column[0]: re.split(r"[( ]", _text(column[1]))[0] for column in described}
    expressions = ", ".join(_READERS[kind][0].format(quote_name(column)) for column, kind in types.items())
    converters = [(column, _converter(kind)) for column, kind in types.items()]
    rows = [
        {column: None if value is None else convert(value) for (column, convert), value in zip(converters, selected)}
        for selected in session.query(f"SELECT {expressions} FROM {table}")
    ]
    key = _key(session, table, {column[0] for column in described if _text(column[3]) == "PRI"})
    return Table(database, name, key, rows, {column: _REALS[kind] for column, kind in types.items() if kind in _REALS})


def read_database(session: Session, database: str) -> dict[str, Table]:
    names = [_text(name) for name, in session.query(f"SHOW TABLES FROM {quote_name(database)}")]
    return {name: read_table(session, database, name) for name in names}
