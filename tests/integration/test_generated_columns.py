"""Generated columns, which MariaDB 11.8 leaves out of the images of updates."""

import pytest
from pipeline import Pipeline, error_of

from harness import KINDS, NEW_MARIADB


@pytest.mark.parametrize(
    "columns, change, after",
    [
        ("note TEXT, n INT, derived INT AS (LENGTH(note)) VIRTUAL", "note = 'b'", {"id": 1, "note": "b", "n": None}),
        ("note TEXT, derived TEXT AS (UPPER(note)) STORED", "note = 'b'", {"id": 1, "note": "b"}),
        ("n INT, derived TEXT AS (n + 1) STORED", "n = 2", {"id": 1, "n": 2}),
        ("derived INT AS (id + 1) VIRTUAL", "id = 2", {"id": 2}),
    ],
    ids=["number", "text", "looks like NOBLOB", "looks like MINIMAL"],
)
def test_an_update_that_lacks_one_stops_until_it_is_dropped(databases, binwake, schema, columns, change, after):
    pipeline = Pipeline(binwake, databases.get(NEW_MARIADB), None, schema)
    pipeline.sql(f"CREATE TABLE made (id INT PRIMARY KEY, {columns})")
    pipeline.sql(f"INSERT INTO made (id) VALUES (1); UPDATE made SET {change}")
    pipeline.configure(rows=[{"tables": [f"{schema}.made"]}])
    remedy = 'drop = ["derived"]'
    assert remedy in binwake.run("check").stdout
    stopped = pipeline.tail(status=1)
    assert remedy in error_of(stopped) and [record["value"]["op"] for record in stopped.records] == ["c"]

    pipeline.configure(rows=[{"tables": [f"{schema}.made"], "drop": ["derived"]}])
    assert "generated" not in binwake.run("check").stdout
    assert pipeline.tail().records[-1]["value"]["after"] == after


def test_it_stops_even_if_the_table_is_gone(databases, binwake, schema):
    pipeline = Pipeline(binwake, databases.get(NEW_MARIADB), None, schema)
    pipeline.sql("CREATE TABLE made (id INT PRIMARY KEY, n INT, derived TEXT AS (n + 1) STORED)")
    pipeline.sql("INSERT INTO made (id) VALUES (1); UPDATE made SET n = 2; DROP TABLE made")
    pipeline.configure(rows=[{"tables": [f"{schema}.*"]}])
    assert 'drop = ["derived"]' in error_of(pipeline.tail(status=1))


def test_the_server_is_asked_in_spite_of_a_lock_and_again_after_an_alter(databases, binwake, schema):
    database = databases.get(NEW_MARIADB)
    pipeline = Pipeline(binwake, database, None, schema)
    pipeline.configure(rows=[{"tables": [f"{schema}.made"]}])
    pipeline.sql(
        """
        CREATE TABLE made (id INT PRIMARY KEY, n INT, body TEXT); INSERT INTO made VALUES (1, 1, 'a');
        SET binlog_row_image = 'NOBLOB'; UPDATE made SET n = 2;
        """
    )
    with database.connect(schema) as session:
        session.query("LOCK TABLES made WRITE")
        assert pipeline.tail().records[-1]["value"]["after"] == {"id": 1, "n": 2}

    with binwake.spawn("tail", "--from", pipeline.start_position) as tail:
        tail.wait_for_records(2)
        pipeline.sql(
            "SET binlog_row_image = 'FULL'; ALTER TABLE made MODIFY body TEXT AS (n + 1) STORED; UPDATE made SET n = 3"
        )
        assert 'drop = ["body"]' in error_of(tail.wait(status=1)) and len(tail.records) == 2


@pytest.mark.parametrize("any_database", [*KINDS, NEW_MARIADB], indirect=True)
@pytest.mark.parametrize("image", ["MINIMAL", "NOBLOB"])
def test_a_partial_image_is_not_taken_for_that(any_database, binwake, schema, image):
    pipeline = Pipeline(binwake, any_database, None, schema)
    pipeline.configure(rows=[{"tables": [f"{schema}.made"]}])
    pipeline.sql(
        f"""
        CREATE TABLE made (id INT PRIMARY KEY, n INT, m INT, attributes JSON, place POINT, body TEXT);
        INSERT INTO made VALUES (1, 1, 1, '[]', POINT(1, 2), 'a');
        SET binlog_row_image = '{image}'; UPDATE made SET n = 2;
        """
    )
    after = pipeline.tail().records[-1]["value"]["after"]
    assert after["n"] == 2 and "body" not in after
