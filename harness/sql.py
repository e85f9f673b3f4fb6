"""One connection to a database, and the splitting of scripts into statements."""

import re
from collections.abc import Iterator, Sequence
from typing import Any, Self

import pymysql
import pymysql.cursors

_DELIMITER_COMMAND = re.compile(r"DELIMITER[ \t]+(\S+)", re.IGNORECASE)
# /*! and /*M! comments are executed, so they count as code.
_BLANK = re.compile(r"\s+|(?:--(?=\s|$)|#)[^\n]*|/\*(?!!|M!).*?\*/", re.DOTALL)
_TOKEN = re.compile(r"""'(?:[^'\\]+|\\.)*+'|"(?:[^"\\]+|\\.)*+"|`[^`]*`|\w+|.""", re.DOTALL)


def split_statements(script: str) -> Iterator[str]:
    """Splits as the mysql client does: at the delimiter outside quotes and comments, obeying DELIMITER lines."""
    delimiter, start, at = ";", None, 0
    while at < len(script):
        if blank := _BLANK.match(script, at):
            at = blank.end()
        elif start is None and (command := _DELIMITER_COMMAND.match(script, at)):
            delimiter, at = command[1], command.end()
        elif script.startswith(delimiter, at):
            if start is not None:
                yield script[start:at]
            start, at = None, at + len(delimiter)
        else:
            token = _TOKEN.match(script, at)
            assert token is not None
            start, at = at if start is None else start, token.end()
    if start is not None:
        yield script[start:]


class Session:
    """An autocommitting utf8mb4 connection. Arguments fill a statement's %s marks."""

    def __init__(self, **connect_options: Any) -> None:
        options: dict[str, Any] = {"charset": "utf8mb4", "autocommit": True, **connect_options}
        self.connection = pymysql.connect(**options)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        if self.connection.open:
            self.connection.close()

    def query(self, statement: str, arguments: Sequence[object] | None = None) -> list[tuple[Any, ...]]:
        """Runs one statement of any kind and returns its rows."""
        with self.connection.cursor() as cursor:
            cursor.execute(statement, arguments)
            return list(cursor.fetchall())

    def dicts(self, statement: str, arguments: Sequence[object] | None = None) -> list[dict[str, Any]]:
        """Like `query`, with each row keyed by column name."""
        with self.connection.cursor(pymysql.cursors.DictCursor) as cursor:
            cursor.execute(statement, arguments)
            return list(cursor.fetchall())

    def value(self, statement: str, arguments: Sequence[object] | None = None) -> Any:
        """The first column of the first row."""
        return self.query(statement, arguments)[0][0]

    def script(self, script: str) -> None:
        for statement in split_statements(script):
            try:
                self.query(statement)
            except pymysql.Error as error:
                error.add_note(f"in: {statement[:500]}")
                raise
