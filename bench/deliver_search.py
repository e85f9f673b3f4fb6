import json
import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from http.client import HTTPConnection
from statistics import median

from harness import OpenSearch
from harness.binwake import binary_path

from .measure import Usage, measure
from .rig import Figures, Rig, loaded_database
from .workload import bulk

TOPIC = "search.bulk.wide"
BATCH = 1000


def bulk_requests(documents: dict[str, object]) -> list[bytes]:
    lines = [
        f'{{"index":{{"_id":"{identity}"}}}}\n{json.dumps(document, separators=(",", ":"))}\n'
        for identity, document in documents.items()
    ]
    return ["".join(lines[first : first + BATCH]).encode() for first in range(0, len(lines), BATCH)]


def load_plainly(search: OpenSearch, index: str, mappings: object, requests: Sequence[bytes]) -> float:
    """Ready-made requests from memory, without versions, on one connection."""
    started = time.perf_counter()
    search.request("PUT", f"/{index}", {"mappings": mappings})
    with closing(HTTPConnection(search.host, search.port)) as connection:
        for body in requests:
            connection.request(
                "POST", f"/{index}/_bulk?filter_path=errors", body, {"Content-Type": "application/x-ndjson"}
            )
            if json.load(connection.getresponse()) != {"errors": False}:
                raise RuntimeError("the bulk load failed")
    return time.perf_counter() - started


def count_and_drop(search: OpenSearch, index: str, rows: int) -> None:
    search.request("POST", f"/{index}/_refresh")
    if (count := search.request("GET", f"/{index}/_count")["count"]) != rows:
        raise RuntimeError(f"{index} has {count} documents, not {rows}")
    search.request("DELETE", f"/{index}")


def deliver_search(rig: Rig) -> Iterator[Figures]:
    """300,000 bulk rows from Kafka into a new index, against a plain bulk load of the same documents."""
    workload = bulk(rig.scaled(300_000))
    with loaded_database(workload) as database, OpenSearch(full_speed=True) as search:
        names = [f"turn{turn}" for turn in range(rig.runs + 1)]
        blocks = [{"name": name, "topics": TOPIC, "search": {"url": search.url, "index": name}} for name in names]
        servers = {"source": {"url": database.url, "start": "earliest"}, "kafka": {"brokers": rig.kafka.brokers}}
        config = rig.binwake.configure({"name": "search", **servers, **workload.publishing, "deliver": blocks})
        rig.binwake.run("run", "--until-caught-up")

        # The first turn warms the server up, and gives the plain load its documents and mapping.
        rig.binwake.run("deliver", names[0], "--until-caught-up", timeout=3600)
        requests = bulk_requests(search.documents(names[0]))
        mappings = search.request("GET", f"/{names[0]}/_mapping")[names[0]]["mappings"]
        count_and_drop(search, names[0], workload.rows)
        ours, theirs = [], []
        for name in names[1:]:
            ours.append(measure([binary_path(), "deliver", name, "-c", config, "--until-caught-up"])[0])
            count_and_drop(search, name, workload.rows)
            theirs.append(load_plainly(search, name, mappings, requests))
            count_and_drop(search, name, workload.rows)
    rig.kafka.delete_topic(TOPIC)
    usage = Usage.median(ours)
    yield {
        **usage.figures(workload.rows),
        "plain_rows_per_second": round(workload.rows / median(theirs)),
        "of_plain": round(median(theirs) / usage.seconds, 2),
    }
