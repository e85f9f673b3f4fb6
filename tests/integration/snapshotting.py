"""Compares what a snapshot prints with what the log printed."""

import json
import re
from collections.abc import Iterable

from tailing import Tail, tailed

_TOKEN = re.compile(r'"(?:[^"\\]+|\\.)*+"|[{}]')


def _object_after(name: str, line: str) -> str:
    """The text of the first member of this name, which is an object."""
    start, depth = line.index(f'"{name}":{{') + len(name) + 3, 0
    for token in _TOKEN.finditer(line, start):
        depth += {"{": 1, "}": -1}.get(token[0], 0)
        if depth == 0:
            return line[start : token.end()]
    raise AssertionError(f"{name} does not end")


def final_images(output: str) -> dict[tuple[str, str], str]:
    """The text of each row that is left in the end, by its table and the text of its key."""
    images: dict[tuple[str, str], str] = {}
    for line in output.split("\n")[:-1]:
        record = json.loads(line)
        if not (event := record["value"]) or record["key"] is None:
            continue
        table = event["source"]["table"]
        if event["op"] == "t":
            images = {place: image for place, image in images.items() if place[0] != table}
        elif event["op"] == "d":
            images.pop((table, _object_after("key", line)), None)
        else:
            images[table, _object_after("key", line)] = _object_after("after", line)
    return images


def assert_snapshot_matches(tail: Tail, logged: str, tables: Iterable[str], chunk_rows: int = 2) -> None:
    """A snapshot of these tables has each row once, with the bytes of its last image in `logged`."""
    names = set(tables)
    if not names:
        return
    rows = [{"tables": [f"`{tail.schema}`.`{name}`" for name in names], "snapshot": True}]
    config = tail.binwake.configure({**tail.config, "rows": rows, "snapshot": {"chunk_rows": chunk_rows}}, "snap.toml")
    out = tailed(tail.binwake.run("tail", "-c", config, "--until-caught-up"))
    read = final_images(out.result.stdout)
    assert [event["op"] for event in out.events] == ["r"] * len(read), "a row was read twice"
    expected = {place: image for place, image in final_images(logged).items() if place[0] in names}
    missed, extra = sorted(expected.keys() - read.keys()), sorted(read.keys() - expected.keys())
    assert not missed and not extra, f"missed {[(table, key[:70]) for table, key in missed]!a}, extra {extra!a:.2000}"
    for place, image in read.items():
        if image != expected[place]:
            at = next(at for at, pair in enumerate(zip(image, expected[place])) if pair[0] != pair[1])
            near = slice(max(0, at - 80), at + 80)
            raise AssertionError(f"{place}: read {image[near]!a}, logged {expected[place][near]!a}")
