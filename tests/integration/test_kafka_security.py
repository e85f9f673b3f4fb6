"""A broker with TLS and SASL, on which binwake may do only what `check --print-kafka` lists."""

import re

import pytest
from certificates import issue
from pipeline import Pipeline, error_of

from harness import Receiver, SecureKafka

pytestmark = pytest.mark.smoke


@pytest.fixture(scope="module")
def certificates(tmp_path_factory):
    directory = tmp_path_factory.mktemp("kafka-certificates")
    issue(directory / "broker", issue(directory / "authority"), "127.0.0.1")
    issue(directory / "stranger")
    parts = [(directory / name).read_text() for name in ("broker.key", "broker.pem")]
    (directory / "identity.pem").write_text("".join(parts))
    return directory


@pytest.fixture(scope="module")
def broker(certificates):
    with SecureKafka(certificates / "identity.pem") as broker:
        yield broker


@pytest.fixture
def pipeline(binwake, database, broker, schema):
    return Pipeline(binwake, database, broker, schema)


def log_in(pipeline, certificates, **changes):
    properties = {
        "security.protocol": "SASL_SSL",
        "ssl.ca.location": certificates / "authority.pem",
        "sasl.mechanism": "PLAIN",
        "sasl.username": pipeline.kafka.user,
        "sasl.password": pipeline.kafka.password,
        **changes,
    }
    pipeline.configure(
        kafka={"brokers": pipeline.kafka.secure_brokers, "properties": properties, "topics": {"create": False}}
    )


def provide_what_is_listed(pipeline):
    topics, acls = pipeline.binwake.run("check", "--print-kafka").stdout.split("ACLs\n")
    assert "Create" not in acls
    for resource, name, operations in re.findall(r"  (.+) (\S+): (.+)", acls):
        pipeline.kafka.allow(resource, name, operations.split(", "))
    for name, settings in re.findall(r"  (\S+)  1 partition, ([^;\n]+)", topics):
        pipeline.kafka.create_topic(name, 1, dict(setting.split("=") for setting in settings.split(", ")))
    pipeline.kafka.create_topic(pipeline.topic)


def test_every_command_works_with_the_listed_topics_and_acls(pipeline, certificates, binwake):
    with Receiver() as receiver:
        hook = {"url": receiver.url, "secret": "whsec_" + "c2VjcmV0" * 4}
        block = {"name": "hook", "topics": [pipeline.topic], "on_error": "dead-letter", "webhook": hook}
        pipeline.configure(deliver=[block])
        log_in(pipeline, certificates)
        provide_what_is_listed(pipeline)
        assert "FAILED" not in binwake.run("check").stdout

        leader = pipeline.start()
        standby = binwake.spawn("run")
        standby.wait_for_log("stands by")
        pipeline.insert(1)
        pipeline.wait_for(1, leader)
        assert "warning" not in leader.stop().stderr
        binwake.run("snapshot", f"{pipeline.name}.entries", "--wait")
        binwake.run("checkpoint", "save", "now-ish")
        binwake.run("deliver", "--until-caught-up")
        binwake.run("dead-letters", "list")
        binwake.run("trace", "1", "--from", pipeline.start_position)
        assert "warning" not in standby.stop().stderr
        assert pipeline.published() == [1, 1] and len(receiver.accepted) == 2
    assert not any(pipeline.kafka.password in process.stderr for process in binwake.processes)


@pytest.mark.parametrize(
    "change, remedy",
    [
        ({}, "check --print-kafka"),
        ({"sasl.password": "not-the-password"}, "sasl"),
        ({"ssl.ca.location": "stranger.pem"}, "ssl.ca.location"),
    ],
    ids=["no ACLs", "password", "authority"],
)
def test_a_refusal_names_its_remedy(pipeline, certificates, change, remedy):
    log_in(pipeline, certificates, **{key: certificates / it if "pem" in it else it for key, it in change.items()})
    result = pipeline.catch_up(status=1)
    assert remedy in error_of(result).lower() and "not-the-password" not in result.stderr


def test_scram_works_or_check_blames_the_library(pipeline, certificates, binwake):
    pipeline.kafka.add_scram_password()
    log_in(pipeline, certificates, **{"sasl.mechanism": "SCRAM-SHA-512"})
    provide_what_is_listed(pipeline)
    result = binwake.run("check", status=None)
    assert result.status == (1 if "too old for SCRAM on Kafka 4" in result.stdout else 0), result.stdout
