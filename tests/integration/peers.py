"""What the real Canal and Maxwell write for every type. They run only on old servers, so their records are fixtures.

To make them again:  PYTHONPATH=. /usr/bin/python3 tests/integration/peers.py
"""

import re
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from harness import ROOT, Database, Kafka, wait_until
from harness.downloads import conda_prefix, jars, kafka_jars
from harness.process import kill_group, spawn

FIXTURES = ROOT / "tests/fixtures"
SCHEMA = "types"
PARTITIONS = 7
ACCOUNT = "CREATE USER peer IDENTIFIED WITH mysql_native_password BY 'peer'; GRANT ALL ON *.* TO peer"
JVM_FLAGS = ["-Dfile.encoding=UTF-8", "-Duser.timezone=UTC"]


def workload():
    """Without what MySQL 5.7 lacks and the bytes in JSON at which Canal fails, and with a last row."""
    script = (FIXTURES / "every_type.sql").read_text().replace(" SRID 4326", "").replace("4326", "3857")
    script = re.sub(r".* vectors .*\n", "", script).replace(", x'ff'));", "));")
    return script + "CREATE TABLE last (id INT PRIMARY KEY); INSERT INTO last VALUES (1);"


def lines_of(peer):
    return (FIXTURES / f"peers/{peer}.jsonl").read_text().split("\n")[:-1]


class Mysql57(Database):
    def __init__(self):
        super().__init__("mysql8.0", binlog_row_metadata=None)
        for options in (self._base_options, self.options):
            del options["mysqlx"], options["innodb_redo_log_capacity"]
            options["basedir"] = str(self._server_binary().parents[1])

    def _server_binary(self):
        return conda_prefix("mysql-5.7", "mysql=5.7.20") / "bin/mysqld"


@contextmanager
def output_of(*arguments):
    """Runs Java 11, and gives a function that waits for a text and returns all that has been printed."""
    java = conda_prefix("jdk-11", "openjdk=11") / "bin/java"
    with tempfile.TemporaryDirectory() as directory, open(f"{directory}/out", "wb") as out:
        process = spawn([java, *JVM_FLAGS, *arguments], stdout=out, stderr=subprocess.STDOUT, cwd=directory)

        def printed(text):
            try:
                wait_until(lambda: text in Path(out.name).read_text(), text)
            except TimeoutError as error:
                error.add_note(Path(out.name).read_text()[-4000:])
                raise
            return Path(out.name).read_text()

        try:
            yield printed
        finally:
            kill_group(process)


def canal():
    with Database("mysql8.0", binlog_row_metadata="MINIMAL") as database:
        database.script(ACCOUNT)
        start = database.position().split(":")
        database.script(workload(), schema=SCHEMA)
        program = ["-cp", f"{jars('canal')}/*", Path(__file__).with_name("CanalMessages.java")]
        with output_of(*program, str(database.port), "peer", "peer", *start) as printed:
            return re.findall(r"^> (.*)", printed('"sqlType":{"id":4},"table":"last"'), re.MULTILINE)


def maxwell():
    with Mysql57() as database, Kafka() as kafka:
        database.script(ACCOUNT)
        kafka.create_topic("maxwell", PARTITIONS)
        # Its own Kafka client is too old for the broker.
        (client,) = kafka_jars().glob("kafka-clients-*.jar")
        program = ["-cp", f"{client}:{jars('maxwell')}/*", "com.zendesk.maxwell.Maxwell", "--bootstrapper=sync"]
        login = ["--host=127.0.0.1", f"--port={database.port}", "--user=peer", "--password=peer"]
        output = ["--producer=kafka", f"--kafka.bootstrap.servers={kafka.brokers}"]
        with output_of(*program, *login, *output) as printed:

            def written(text):
                records = kafka.read("maxwell")
                return records if any(text in record.value for record in records) else None

            printed("Binlog connected")
            database.script(workload(), schema=SCHEMA)
            wait_until(lambda: written(b'"table":"last"'), "Maxwell's last row")
            database.query(f"INSERT INTO maxwell.bootstrap (database_name, table_name) VALUES ('{SCHEMA}', 'last')")
            records = wait_until(lambda: written(b"bootstrap-complete"), "Maxwell's snapshot")
    return [
        f'{{"partition":{record.partition},"key":{record.key.decode()},"value":{record.value.decode()}}}'
        for record in records
    ]


if __name__ == "__main__":
    for peer in (canal, maxwell):
        (FIXTURES / f"peers/{peer.__name__}.jsonl").write_text("".join(line + "\n" for line in peer()))
