"""The command line, configuration mistakes, `check` and `tail`."""

import re

import pytest
from pipeline import Pipeline, error_of, ids_of

from harness import Proxy, free_port

SECRET = "hunter2"
CONFIGURATION = f"""\
name = "shop"

[source]
url = "mysql://binwake:{SECRET}@127.0.0.1:PORT"
start = "now"

[kafka]
brokers = "127.0.0.1:PORT"
[kafka.properties]
"sasl.password" = "{SECRET}"

[[rows]]
tables = ["shop.orders"]
"""


@pytest.fixture
def tailing(binwake, database, schema):
    """A pipeline without a [kafka] block."""
    return Pipeline(binwake, database, None, schema)


@pytest.mark.smoke
def test_help_and_version(binwake):
    assert re.fullmatch(r"binwake \d+\.\d+\.\d+ \(.+, librdkafka .+\)\n", binwake.run("--version").stdout)
    overview = binwake.run("--help").stdout
    for command in ("check", "run", "tail", "status"):
        assert f"\n  binwake {command} " in overview
        assert f"Examples:\n  binwake {command} " in binwake.run(*command.split(), "--help").stdout


@pytest.mark.parametrize(
    "arguments, complaint",
    [
        ("", "Usage"),
        ("launch", "launch"),
        ("run --fast", "--fast"),
        ("checkpoint", "--help"),
        ("run", "no configuration file binwake.toml"),
        ("run -c other.toml", "other.toml"),
        ("tail URL", "--source"),
        ("tail --source URL --from 12:", "not a position"),
        ("tail --source URL?tls=1", "parameters"),
        ("tail --source URL --file binlog.000001", "excludes"),
    ],
)
def test_wrong_usage_exits_2(binwake, arguments, complaint):
    url = f"mysql://binwake:{SECRET}@127.0.0.1:{free_port()}"
    result = binwake.run(*arguments.replace("URL", url).split(), status=2)
    assert complaint in result.stderr and SECRET not in result.stderr and result.stdout == ""


@pytest.mark.parametrize(
    "line, text, complaint",
    [
        (1, 'name = "my.shop"', "name: "),
        (4, f'url = "postgres://binwake:{SECRET}@127.0.0.1:PORT"', "source.url: .*mysql://"),
        (4, f'url = "mysql://binwake:{SECRET}"', "source.url: "),
        (5, 'strat = "now"', "source.strat: unknown key.*start"),
        (5, 'start = "2026-12-25 09:00"', "source.start: "),
        (5, "epoch = -1", "source.epoch: "),
        (5, 'tls = "always"', "source.tls: .*verify-identity"),
        (5, 'tls = "verify-ca"', "source.tls: .*tls_ca"),
        (5, 'tls_ca = "absent.pem"', "source.tls_ca: .*absent.pem"),
        (5, 'password = "${BINWAKE_UNSET}"', "source.password: .*BINWAKE_UNSET"),
        (5, f"password = {SECRET}", ".*TOML"),
        (5, f'password = "{SECRET}', ".*TOML"),
        (5, f'pasword = "{SECRET}"', "source.pasword: unknown key"),
        (8, "brokers = 9092", "kafka.brokers: "),
        (10, f'"sasl.pasword" = "{SECRET}"', "kafka.properties.sasl.pasword: .*no such property"),
        (10, f'"security.protocol" = "{SECRET}"', "kafka.properties.security.protocol: "),
        (10, "enable.idempotence = false", "kafka.properties.enable.idempotence: .*guarantees"),
        (10, 'transactional.id = "mine"', "kafka.properties.transactional.id: .*guarantees"),
        (12, "[[row]]", "row: unknown key.*rows"),
        (13, 'tables = ["orders"]', "rows.tables: "),
    ],
)
def test_a_configuration_mistake_names_its_file_line_and_key(binwake, line, text, complaint):
    lines = CONFIGURATION.splitlines()
    lines[line - 1] = text
    binwake.configure("\n".join([*lines, ""]).replace("PORT", str(free_port())), "shop.toml")
    for command in ("check", "run"):
        result = binwake.run(command, "-c", "shop.toml", status=2)
        assert re.search(rf"shop\.toml:{line}: {complaint}", result.stderr), result.stderr
        assert SECRET not in result.stdout + result.stderr


def test_a_wrong_password_fails_without_being_printed(pipeline, binwake, database):
    pipeline.configure(source={"password": "${MYSQL_PASSWORD}"})
    for command in ("check", "run", "tail"):
        result = binwake.run(command, status=1, env={"MYSQL_PASSWORD": SECRET})
        output = result.stdout + result.stderr
        assert "Access denied" in output and SECRET not in output and database.password not in output
    for command in ("run --until-caught-up", "check", "checkpoint show --json"):
        result = binwake.run(*command.split(), env={"MYSQL_PASSWORD": database.password})
        assert database.password not in result.stdout + result.stderr


@pytest.mark.smoke
def test_check_changes_nothing_and_finds_the_checkpoint(pipeline, binwake, kafka):
    report = binwake.run("check").stdout
    assert f"Kafka answers at {kafka.brokers}" in report and "starts at" in report and "FAILED" not in report
    assert not any(pipeline.name in topic for topic in kafka.topics())
    needs = binwake.run("check", "--print-kafka").stdout
    assert pipeline.checkpoint_topic in needs and f"transactional id binwake.{pipeline.name}.*" in needs

    running = pipeline.start()
    assert "goes on at" in binwake.run("check").stdout
    pipeline.insert(1)
    pipeline.wait_for(1, running)
    assert "fenced" not in running.stop().stderr


def test_check_needs_no_kafka_block_but_run_does(any_database, binwake, schema):
    Pipeline(binwake, any_database, None, schema)
    assert "no [kafka] block" in binwake.run("check").stdout
    assert "needs a [kafka] block" in error_of(binwake.run("run", status=2))


def test_check_reports_every_failure_at_once(tailing, binwake):
    nowhere = f"127.0.0.1:{free_port()}"
    rows = [{"tables": [f"{tailing.name}.entires"]}]
    tailing.configure(source={"start": "binlog.999999:4"}, kafka={"brokers": nowhere}, rows=rows)
    table, broker, start = re.findall(r"(?m)^FAILED +(.*)", binwake.run("check", status=1).stdout)
    assert f"{tailing.name}.entries" in table and nowhere in broker and "binlog.999999:4" in start


@pytest.mark.smoke
def test_tail_goes_on_from_its_checkpoint_file(tailing, binwake, database):
    tailing.configure(source={"start": "now"})
    running = binwake.spawn("tail", "--checkpoint", "position")
    running.wait_for_log("reading from")
    assert "another process" in error_of(tailing.tail("--checkpoint", "position", status=1))
    running.kill()

    tailing.insert(1)
    running = binwake.spawn("tail", "--checkpoint", "position")
    running.wait_for_records(1)
    tailing.insert(2)
    running.wait_for_records(2)
    assert ids_of(running.stop().records) == [1, 2]

    tailing.insert(3)
    assert ids_of(tailing.tail("--checkpoint", "position").records) == [3]
    assert tailing.tail("--checkpoint", "position").records == []
    assert database.gtids() in binwake.run("checkpoint", "show", "--checkpoint", "position").stdout


def test_tail_keeps_its_checkpoint_behind_what_it_could_not_write(tailing, binwake):
    tailing.insert(1)
    with open("/dev/full", "wb") as full_disk:
        binwake.run("tail", "--until-caught-up", "--checkpoint", "position", status=1, stdout=full_disk)
    assert ids_of(tailing.tail("--checkpoint", "position").records) == [1]


def test_tail_source_needs_no_configuration(any_database, binwake, schema):
    start = any_database.position()
    any_database.script("CREATE TABLE t (id INT PRIMARY KEY); INSERT INTO t VALUES (1)", schema=schema)
    middle = any_database.gtids()
    any_database.script("INSERT INTO t VALUES (2)", schema=schema)
    url, env = any_database.url.replace(f":{any_database.password}", ""), {"MYSQL_PWD": any_database.password}

    def tail(*arguments):
        return binwake.run("tail", "--source", url, *arguments, env=env).records

    both = tail("--from", start, "--until-caught-up")
    assert ids_of(both) == [1, 2] and {record["topic"] for record in both} == {f"binwake.{schema}.t"}
    assert tail("--from", start, "--to", middle) == both[:1]
    assert tail("--from", middle, "--until-caught-up") == both[1:]
    assert tail("--until-caught-up") == []


def test_tail_needs_the_source_to_start_and_then_outlasts_outages(tailing, binwake, database):
    with Proxy(database.port) as proxy:
        tailing.connect_through(proxy)
        tailing.insert(1)
        with proxy.outage():
            assert f"cannot connect to {proxy.address}" in error_of(binwake.run("tail", status=1))
        running = binwake.spawn("tail")
        running.wait_for_records(1)
        with proxy.outage():
            tailing.insert(2)
            running.wait_for_log("cannot connect.*trying again")
        running.wait_for_records(2)
        assert ids_of(running.stop().records) == [1, 2]
