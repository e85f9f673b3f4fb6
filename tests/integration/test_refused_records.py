"""Topics that limit what can be published, and records that stop the pipeline or become dead letters."""

import pytest
from pipeline import error_of, ids_of

COMPACTED = {"cleanup.policy": "compact"}


def insert_noise(pipeline, ids, size):
    """Rows that compression cannot shrink by much, in one transaction."""
    blocks = ", ".join(["TO_BASE64(RANDOM_BYTES(750))"] * (size // 1000))
    pipeline.insert(*ids, note=f"CONCAT({blocks})")


def write_around_an_oversized_row(pipeline):
    pipeline.insert(1)
    pipeline.insert(2)
    pipeline.sql("INSERT INTO entries VALUES (3, NULL), (4, REPEAT('x', 1100000)), (5, NULL)")
    pipeline.insert(6)
    return next(record["value"] for record in pipeline.tail().records if record["key"] == {"id": 4})


def test_an_oversized_record_stops_the_pipeline_until_the_limit_is_raised(pipeline, kafka):
    oversized = write_around_an_oversized_row(pipeline)
    for _ in range(2):
        error = error_of(pipeline.catch_up(status=1))
        assert oversized["id"] in error and oversized["source"]["file"] in error
        assert "max.message.bytes" in error and 'errors.oversized = "dead-letter"' in error
        assert pipeline.published() == [1, 2]

    kafka.configure_topic(pipeline.topic, {"max.message.bytes": "20000000"})
    pipeline.insert(7, note="REPEAT('y', 10000000)")  # More than the send queue holds at first.
    pipeline.catch_up()
    sizes = {record.key_json["id"]: len(record.json["after"]["note"] or "") for record in pipeline.records()}
    assert pipeline.published() == [1, 2, 3, 4, 5, 6, 7] and (sizes[4], sizes[7]) == (1_100_000, 10_000_000)


@pytest.mark.smoke
def test_an_oversized_record_leaves_a_letter_with_its_id_and_position(pipeline, kafka):
    oversized = write_around_an_oversized_row(pipeline)
    pipeline.configure(errors={"oversized": "dead-letter"})
    assert oversized["id"] in pipeline.catch_up().stderr
    assert pipeline.published() == [1, 2, 3, 5, 6]
    (letter,) = kafka.read(pipeline.dead_letter_topic)
    assert (letter.key.decode(), letter.json["id"]) == (oversized["id"], oversized["id"])
    assert letter.json["kind"] == "oversized" and "record" not in letter.json
    assert letter.json["source"] == {name: value for name, value in oversized["source"].items() if name != "server_id"}


def test_batches_shrink_to_fit_a_topic_even_when_its_limit_falls(pipeline, kafka):
    kafka.create_topic(pipeline.topic, 1, {"max.message.bytes": "50000"})
    insert_noise(pipeline, range(100), 3000)
    running = pipeline.start()
    pipeline.wait_for(99, running)
    kafka.configure_topic(pipeline.topic, {"max.message.bytes": "8000"})
    insert_noise(pipeline, range(100, 200), 3000)
    pipeline.wait_for(199, running)
    insert_noise(pipeline, [200], 12000)
    assert "takes batches of 8000" in error_of(running.wait(status=1))
    assert [record.key_json["id"] for record in pipeline.records()] == list(range(200))


def test_topics_are_not_created_when_that_is_turned_off(pipeline, kafka, binwake):
    pipeline.configure(kafka={"topics": {"create": False}})
    pipeline.insert(1)
    report = binwake.run("check", status=1).stdout
    for topic, config in [(pipeline.checkpoint_topic, COMPACTED), (pipeline.topic, {})]:
        assert f"topic {topic} does not exist" in report
        error = error_of(pipeline.catch_up(status=1))
        assert f"topic {topic} does not exist" in error and "kafka.topics.create" in error
        assert topic not in kafka.topics()
        kafka.create_topic(topic, 1, config)
    binwake.run("check")
    pipeline.catch_up()
    assert pipeline.published() == [1]


@pytest.mark.parametrize("policy", ["delete", "compact,delete"])
def test_a_checkpoint_topic_that_expires_is_refused(pipeline, kafka, binwake, policy):
    kafka.create_topic(pipeline.checkpoint_topic, 1, {"cleanup.policy": policy})
    pipeline.insert(1)
    assert "Set cleanup.policy=compact" in error_of(pipeline.catch_up(status=1))
    assert "Set cleanup.policy=compact" in binwake.run("check", status=1).stdout
    assert pipeline.published() == []


def test_a_compacted_topic_refuses_a_record_without_a_key(pipeline, kafka):
    topic = f"{pipeline.name}.{pipeline.name}.keyless"
    kafka.create_topic(topic, 1, COMPACTED)
    pipeline.configure(rows=[{"tables": [f"{pipeline.name}.*"]}])
    pipeline.sql("CREATE TABLE keyless (n INT); INSERT INTO keyless VALUES (1)")
    error = error_of(pipeline.catch_up(status=1))
    assert topic in error and "without a key" in error

    kafka.configure_topic(topic, {"cleanup.policy": "delete"})
    pipeline.catch_up()
    assert [record.json["after"] for record in kafka.read(topic)] == [{"n": 1}]


def test_unroutable_outbox_rows_stop_the_pipeline_or_become_letters(pipeline, kafka):
    pipeline.configure(outbox=pipeline.outbox_rule)
    pipeline.insert(1)
    pipeline.sql(
        f"""
        BEGIN;
        INSERT INTO entries VALUES (2, NULL);
        INSERT INTO outbox VALUES ('spaced', 'no such topic', 'SO-1', 'Placed', '{{"n":  1}}');
        COMMIT;
        INSERT INTO outbox VALUES ('untyped', NULL, 'SO-2', 'Placed', 'text');
        INSERT INTO outbox VALUES ('sound', '{pipeline.name}', 'SO-3', 'Placed', '{{}}');
        """
    )
    printed = pipeline.tail(status=1)
    for error in map(error_of, (pipeline.catch_up(status=1), printed)):
        assert 'outbox row "spaced"' in error and 'errors.unroutable = "dead-letter"' in error
    assert pipeline.published() == ids_of(printed.records) == [1]

    letters_topic = f"{pipeline.name}-letters"
    pipeline.configure(errors={"unroutable": "dead-letter", "dead_letter_topic": letters_topic})
    pipeline.catch_up()
    assert pipeline.published() == [1, 2]
    assert [record.key for record in kafka.read(f"outbox.event.{pipeline.name}")] == [b"SO-3"]
    letters = [record.json for record in sorted(kafka.read(letters_topic), key=lambda record: record.key)]
    assert [(it["id"], it["kind"], it["record"]["key"], it["record"]["value"]) for it in letters] == [
        ("spaced", "unroutable", "SO-1", '{"n":  1}'),
        ("untyped", "unroutable", "SO-2", "text"),
    ]


def test_a_dead_letter_shares_the_fate_of_its_transaction(pipeline, kafka):
    with kafka.proxy() as proxy:
        errors = {"unroutable": "dead-letter"}
        pipeline.configure(kafka={"brokers": proxy.address}, outbox=pipeline.outbox_rule, errors=errors)
        running = pipeline.start()
        proxy.hold_next_commit()
        pipeline.sql("INSERT INTO outbox VALUES ('lost', NULL, 'SO-1', 'Placed', '{}')")
        proxy.wait_for_fault()
        running.kill()
        assert kafka.read(pipeline.dead_letter_topic, settle=False) == []
        pipeline.catch_up()
    assert [record.json["id"] for record in kafka.read(pipeline.dead_letter_topic)] == ["lost"]
