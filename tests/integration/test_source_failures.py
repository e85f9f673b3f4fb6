"""Sources and checkpoints that binwake must refuse, and the remedies that it prints."""

import json
import re

import pytest
from pipeline import Pipeline, error_of, ids_of

from harness import Database, wait_until

BOTH_FLAVOURS = ["mysql8.4", "mariadb"]
EVERY_TRACKING = pytest.mark.parametrize(
    "kind, options",
    [("mysql8.4", {}), ("mysql8.4", {"gtid_mode": "OFF"}), ("mariadb", {})],
    ids=["mysql8.4", "mysql8.4-without-gtids", "mariadb"],
)


def purge_logs(database):
    newest = database.rotate()
    # A log stays while a reader that has gone is still counted, or until MariaDB has checkpointed past it.
    wait_until(
        lambda: database.query(f"PURGE BINARY LOGS TO '{newest.name}'") or database.binlog_paths() == [newest],
        "the purge",
    )


@pytest.mark.parametrize("kind", BOTH_FLAVOURS)
def test_the_printed_sql_repairs_a_server_with_default_settings(kind, kafka, binwake, schema):
    with Database(kind, bare=True) as database:
        source = {"url": database.url}
        binwake.configure(
            {"name": schema, "source": source, "kafka": {"brokers": kafka.brokers}, "rows": [{"tables": "shop.*"}]}
        )
        if database.is_mariadb:
            assert "log_bin is OFF" in error_of(binwake.run("run", status=1))
            database.options.update(log_bin="binlog", server_id=1)
            database.restart()
        report = binwake.run("check", status=1).stdout
        for error in (report, binwake.run("tail", status=1).stderr, binwake.run("run", status=1).stderr):
            assert "set the parameter binlog_row_metadata to FULL" in error
        assert not any(schema in topic for topic in kafka.topics())

        database.script("\n".join(re.findall(r"Run: (SET [^;]+;)", report)))
        binwake.run("check")
        binwake.run("run", "--until-caught-up")


@pytest.mark.parametrize("any_database", BOTH_FLAVOURS, indirect=True)
@pytest.mark.parametrize("granted", ["REPLICATION SLAVE", "REPLICATION CLIENT"])
def test_the_printed_grant_is_all_that_an_account_needs(any_database, kafka, binwake, schema, granted):
    account = f"'{schema}'@'%'"
    any_database.script(f"CREATE USER {account} IDENTIFIED BY 'hunter2'; GRANT {granted} ON *.* TO {account}")
    pipeline = Pipeline(binwake, any_database, kafka, schema)
    pipeline.configure(source={"url": f"mysql://{schema}:hunter2@{any_database.host}:{any_database.port}"})
    pipeline.insert(1)
    grant = f"GRANT REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO {account};"
    assert grant in error_of(pipeline.catch_up(status=1))
    assert grant in binwake.run("check", status=1).stdout

    any_database.script(grant)
    binwake.run("check")
    assert ids_of(pipeline.tail().records) == [1]


@EVERY_TRACKING
def test_a_lost_position_is_refused_until_the_epoch_is_raised(kind, options, databases, kafka, binwake, schema):
    def assert_refused(cause, published):
        stored = pipeline.checkpoint()
        assert cause in error_of(pipeline.catch_up(status=1))
        assert cause in binwake.run("check", status=1).stdout
        assert (pipeline.published(), pipeline.checkpoint()) == (published, stored)

    with Database(kind, **options) as database:
        pipeline = Pipeline(binwake, database, kafka, schema)
        pipeline.configure(source={"start": "earliest"})
        pipeline.insert(1)
        pipeline.catch_up()

        # The new history has the same file name and GTIDs, and is longer.
        database.query("RESET MASTER" if database.is_mariadb else "RESET BINARY LOGS AND GTIDS")
        for number in range(2, 12):
            pipeline.insert(number)
        assert_refused("history", [1])
        pipeline.configure(source={"epoch": 1})
        pipeline.catch_up()
        assert pipeline.published() == list(range(1, 12))

        pipeline.insert(12)
        purge_logs(database)
        pipeline.insert(13)
        assert_refused("purged", list(range(1, 12)))

    pipeline.database = stranger = databases.get(kind)
    pipeline.configure(source={"url": stranger.url, "start": stranger.position()})
    pipeline.create_tables()
    for number in range(20, 40):
        pipeline.insert(number)
    assert_refused("history", list(range(1, 12)))
    pipeline.configure(source={"epoch": 2})
    pipeline.catch_up()
    pipeline.configure(source={"epoch": 1})
    assert "epoch never goes down" in error_of(pipeline.catch_up(status=2))

    events = sorted((record.json for record in pipeline.records()), key=lambda event: event["transaction"]["seq"])
    assert [event["after"]["id"] for event in events] == [*range(1, 12), *range(20, 40)]
    assert len({event["id"] for event in events}) == len(events)


def test_transactions_logged_while_gtid_mode_was_off_are_not_passed_over(kafka, binwake, schema):
    def switch(*modes):
        database.script("".join(f"SET GLOBAL gtid_mode = {mode};" for mode in modes))

    with Database("mysql8.4") as database:
        pipeline = Pipeline(binwake, database, kafka, schema)
        pipeline.catch_up()
        pipeline.insert(1)
        switch("ON_PERMISSIVE", "OFF_PERMISSIVE", "OFF")
        pipeline.insert(2)
        switch("OFF_PERMISSIVE", "ON_PERMISSIVE", "ON")
        pipeline.insert(3)
        # The first run meets the gap in mid-stream, and the second at its start.
        for _ in range(2):
            remedy = re.search(r'source.start = "(.+)" and source.epoch = 1', error_of(pipeline.catch_up(status=1)))
            assert remedy and pipeline.published() == [1]
        pipeline.configure(source={"start": remedy[1], "epoch": 1})
        switch("ON_PERMISSIVE")
        pipeline.catch_up()
        switch("ON")
        pipeline.insert(4)
        pipeline.catch_up()
        assert pipeline.published() == [1, 2, 3, 4]


def test_raising_the_epoch_on_the_same_history_repeats_nothing(pipeline):
    pipeline.insert(1)
    pipeline.catch_up()
    pipeline.insert(2)
    pipeline.configure(source={"epoch": 1})
    pipeline.catch_up()
    assert pipeline.published() == [1, 2]
    assert pipeline.checkpoint()["epoch"] == 1


def damaged_copies(checkpoint):
    """Each with the words that must describe it."""
    text = json.dumps(checkpoint)
    yield text[: len(text) // 2], "damaged"
    yield "", "damaged"
    yield json.dumps({**checkpoint, "gtids": "none"}), "damaged"
    yield json.dumps({**checkpoint, "pos": -1}), "damaged"
    yield json.dumps({**checkpoint, "format": 99}), "format 99"
    yield json.dumps({**checkpoint, "name": "stranger"}), 'belongs to pipeline "stranger"'


def test_a_damaged_checkpoint_in_kafka_is_not_taken_for_a_first_start(pipeline, kafka):
    producer = kafka.producer()

    def store(value):
        producer.produce(pipeline.checkpoint_topic, key="checkpoint", value=value, partition=0)
        assert producer.flush(60) == 0

    pipeline.insert(1)
    pipeline.catch_up()
    pipeline.insert(2)
    sound = pipeline.checkpoint()
    cut_short, *_, foreign = damaged_copies(sound)
    for value, complaint in [cut_short, foreign, (None, "checkpoint reset")]:
        store(value)
        assert complaint in error_of(pipeline.catch_up(status=1))
    store(json.dumps(sound))
    pipeline.catch_up()
    assert pipeline.published() == [1, 2]


def test_a_damaged_checkpoint_file_is_refused_and_left_alone(database, binwake, schema):
    pipeline, path = Pipeline(binwake, database, None, schema), binwake.directory / "position"
    pipeline.insert(1)
    pipeline.tail("--checkpoint", "position")
    for text, complaint in damaged_copies(json.loads(path.read_text())):
        path.write_text(text)
        result = pipeline.tail("--checkpoint", "position", status=1)
        assert complaint in error_of(result)
        assert (result.stdout, path.read_text()) == ("", text)
