"""Publishing a range again: the same bytes, beside a pipeline that does not notice."""

import time
from contextlib import ExitStack
from datetime import datetime, timezone

import pytest
from pipeline import Pipeline, error_of

from harness import Database, wait_until


def contents(records):
    return [(record.partition, record.key, record.value) for record in records]


def add_events(pipeline):
    event = {"type": "Noted", "table": f"{pipeline.name}.entries", "on": "insert", "topic": f"{pipeline.name}-events"}
    pipeline.configure(outbox=[{**pipeline.outbox_rule[0], "topic": f"{pipeline.name}-outbox"}], event=[event])
    return [pipeline.topic, f"{pipeline.name}-events", f"{pipeline.name}-outbox"]


def write_history(pipeline, first):
    pipeline.sql(
        f"""
        INSERT INTO entries VALUES ({first}, 'a'), ({first + 1}, 'b'), ({first + 2}, 'c');
        XA START 'x'; UPDATE entries SET note = 'é' WHERE id = {first}; XA END 'x'; XA PREPARE 'x'; XA COMMIT 'x';
        FLUSH BINARY LOGS;
        BEGIN;
        UPDATE entries SET id = {first + 3} WHERE id = {first + 1};
        INSERT INTO outbox VALUES ('m{first}', 'entry', '{first}', 'Moved', '{{"n": {first}}}');
        COMMIT;
        DELETE FROM entries WHERE id = {first + 2};
        """
    )


def mark(pipeline, name):
    """The present position in every form, at a time that has a second to itself."""
    pipeline.catch_up()
    pipeline.binwake.run("checkpoint", "save", name)
    forms = {"name": name, "file": pipeline.database.position()}
    if pipeline.checkpoint()["gtids"] is not None:
        forms["gtids"] = pipeline.database.gtids()
    time.sleep(1.01 - time.time() % 1)
    forms["time"] = datetime.now(timezone.utc).replace(microsecond=0).isoformat()
    return forms


@pytest.mark.parametrize("source", ["mysql8.4", "mariadb", "mysql8.0 without GTIDs"])
def test_replays_from_every_form_of_position_equal_the_original(source, databases, kafka, binwake, schema):
    with ExitStack() as cleanup:
        kind = source.split()[0]
        database = databases.get(kind) if kind == source else cleanup.enter_context(Database(kind, gtid_mode="OFF"))
        pipeline = Pipeline(binwake, database, kafka, schema)
        topics = add_events(pipeline)
        write_history(pipeline, 10)
        starts = mark(pipeline, "start")
        before = {topic: contents(kafka.read(topic)) for topic in topics}
        write_history(pipeline, 20)
        ends = mark(pipeline, "end")
        original = {t: [r for r in contents(kafka.read(t)) if r not in before[t]] for t in topics}
        assert [len(original[topic]) for topic in topics] == [9, 3, 1]
        write_history(pipeline, 30)

        running = pipeline.start()
        pipeline.wait_for(33, running)
        writer = pipeline.checkpoint()["writer"]
        for form in starts:
            binwake.run("replay", "--from", starts[form], "--to", ends[form], "--topic-prefix", f"{form}.")
            for topic in topics:
                replayed = kafka.read(f"{form}.{topic}")
                assert contents(replayed) == original[topic], (form, topic)
                assert all("replay" in record.headers for record in replayed)
        pipeline.insert(99)
        pipeline.wait_for(99, running)
        assert pipeline.checkpoint()["writer"] == writer
        assert "warning" not in running.stop().stderr


@pytest.mark.smoke
def test_a_live_replay_repeats_events_and_no_rows(pipeline, kafka, binwake):
    start = pipeline.database.position()
    rows, events, outbox = add_events(pipeline)
    write_history(pipeline, 10)
    pipeline.catch_up()
    original = {topic: contents(kafka.read(topic)) for topic in (rows, events, outbox)}
    assert "binwake snapshot" in binwake.run("replay", "--from", start, "--live").stderr
    assert contents(kafka.read(rows)) == original[rows]
    for topic in (events, outbox):
        assert contents(record for record in kafka.read(topic) if "replay" in record.headers) == original[topic]

    pipeline.configure(outbox=None, event=None)
    assert "binwake snapshot" in error_of(binwake.run("replay", "--from", start, "--live", status=2))
    assert "--topic-prefix" in error_of(binwake.run("replay", "--from", start, status=2))


def test_a_replay_narrowed_to_a_table_or_a_type(pipeline, kafka, binwake):
    start = pipeline.database.position()
    rows, events, outbox = add_events(pipeline)
    write_history(pipeline, 10)
    pipeline.catch_up()
    for prefix, option, expected in [
        ("table.", ["--table", f"{pipeline.name}.ent*"], {rows, events}),
        ("type.", ["--type", "Moved"], {outbox}),
    ]:
        binwake.run("replay", "--from", start, "--topic-prefix", prefix, *option)
        assert {topic for topic in (rows, events, outbox) if prefix + topic in kafka.topics()} == expected
        for topic in expected:
            assert contents(kafka.read(prefix + topic)) == contents(kafka.read(topic))


def test_a_replay_refuses_a_type_or_table_that_no_rule_has(pipeline, binwake):
    pipeline.configure(event=[{"type": "Entered", "table": f"{pipeline.name}.entries", "on": "insert"}])
    replay = ("replay", "--from", "now", "--live")
    assert 'Did you mean "Entered"' in error_of(binwake.run(*replay, "--type", "Entred", status=2))
    assert "no rule" in error_of(binwake.run(*replay, "--table", f"{pipeline.name}.entry", status=2))


def test_an_interrupted_replay_goes_on_to_its_first_end(pipeline, kafka, binwake):
    replay = ("replay", "--from", pipeline.database.position(), "--topic-prefix", "again.")
    topic = "again." + pipeline.topic
    for number in range(60):
        pipeline.insert(number, note="REPEAT('x', 20000)")
    with kafka.proxy() as proxy:
        slow = {"compression.type": "none", "queue.buffering.max.kbytes": 64}
        pipeline.configure(kafka={"brokers": proxy.address, "commit_interval_ms": 1, "properties": slow})
        proxy.request_bytes_per_second = 150_000
        first = binwake.spawn(*replay)
        first.wait_for_log(r"replay \w+: \d+%")
        first.kill()
        assert 0 < len(kafka.read(topic, settle=False)) < 60
        pipeline.insert(1000)

        second = binwake.spawn(*replay)
        second.wait_for_log("goes on from")
        assert "interrupted" in error_of(second.stop(status=1))
        proxy.request_bytes_per_second = None
        assert "goes on from" in binwake.run(*replay).stderr
        assert sorted(record.key_json["id"] for record in kafka.read(topic)) == list(range(60))

        binwake.run(*replay)  # It has ended, so the same command is a new replay.
        wait_until(lambda: len(kafka.read(topic)) == 121, "the second replay")
    assert pipeline.checkpoint_topic not in kafka.topics()
