"""A broker with TLS and SASL, on which binwake may do only what `check --print-kafka` lists."""

import sys
from urllib.parse import parse_qs

import pytest
from pipeline import error_of
from secure_broker import (
    by_oidc,
    by_password,
    log_in,
    provide_what_is_listed,
    outlive_tokens_and_an_outage_of_their_server,
)

from harness import Answer, Monitor, Receiver, TokenServer

pytestmark = [pytest.mark.smoke, pytest.mark.slow]


@pytest.fixture
def kafka(secure_kafka):
    return secure_kafka


def test_every_command_works_with_the_listed_topics_and_acls(pipeline, kafka_certificates, binwake):
    with Receiver() as receiver:
        hook = {"url": receiver.url, "secret": "whsec_" + "c2VjcmV0" * 4}
        block = {"name": "hook", "topics": [pipeline.topic], "on_error": "dead-letter", "webhook": hook}
        pipeline.configure(deliver=[block])
        log_in(pipeline, kafka_certificates, by_password("PLAIN"))
        provide_what_is_listed(pipeline)
        assert "FAILED" not in binwake.run("check").stdout

        monitor = Monitor()
        leader = pipeline.start("--listen", monitor.address)
        standby = binwake.spawn("run")
        standby.wait_for_log("stands by")
        pipeline.insert(1)
        pipeline.wait_for(1, leader)
        monitor.wait_for(lambda status: status["targets"][0]["unread_records"])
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
def test_a_refusal_names_its_remedy(pipeline, kafka_certificates, change, remedy):
    change = {key: kafka_certificates / it if "pem" in it else it for key, it in change.items()}
    log_in(pipeline, kafka_certificates, by_password("PLAIN") | change)
    result = pipeline.catch_up(status=1)
    assert remedy in error_of(result).lower() and "not-the-password" not in result.stderr


def test_scram_works_or_check_blames_the_library(pipeline, kafka_certificates, binwake):
    pipeline.kafka.add_scram_password()
    log_in(pipeline, kafka_certificates, by_password("SCRAM-SHA-512"))
    provide_what_is_listed(pipeline)
    result = binwake.run("check", status=None)
    assert result.status == (1 if "too old for SCRAM on Kafka 4" in result.stdout else 0), result.stdout


def test_oidc_tokens_are_renewed_and_never_logged(pipeline, kafka_certificates, tokens):
    more = {"sasl.oauthbearer.scope": "a&b c", "sasl.oauthbearer.extensions": "cluster=k-1", "debug": "security,conf"}
    log_in(pipeline, kafka_certificates, by_oidc(tokens) | more)
    outlive_tokens_and_an_outage_of_their_server(pipeline, tokens)
    assert parse_qs(tokens.accepted[-1].body.decode())["scope"] == ["a&b c"]


def test_a_wrong_client_secret_is_named_and_not_printed(pipeline, kafka_certificates, tokens):
    log_in(pipeline, kafka_certificates, by_oidc(tokens) | {"sasl.oauthbearer.client.secret": "hunter2"})
    result = pipeline.catch_up(status=1)
    assert "client.secret" in error_of(result) and "hunter2" not in result.stderr


@pytest.mark.parametrize("authority, cause", [("stranger.pem", "https.ca.location"), ("authority.pem", "is not JSON")])
def test_an_oauth_server_must_be_trusted_and_give_a_token(pipeline, kafka_certificates, binwake, authority, cause):
    with TokenServer(kafka_certificates / "broker.pem") as server:
        server.answer = lambda _: Answer(200, body=b"hunter2")
        log_in(pipeline, kafka_certificates, by_oidc(server) | {"https.ca.location": kafka_certificates / authority})
        result = binwake.run("checkpoint", "show", status=1)
        assert bool(server.exchanges) == (authority == "authority.pem")
    assert cause in error_of(result) and "hunter2" not in result.stderr


def test_a_commands_token_is_renewed_and_never_logged(pipeline, kafka_certificates, tokens):
    grant = ["-u", f"{tokens.client_id}:{tokens.client_secret}", "-d", "grant_type=client_credentials"]
    # With --verbose it writes the login to its standard error. A shell would choke on the header.
    command = ["curl", "--fail", "--verbose", "--noproxy", "*", "-H", "X-Note: $(exit 1); 'a", *grant, tokens.url]
    log_in(pipeline, kafka_certificates, {"debug": "security,conf"}, token_command=command)
    outlive_tokens_and_an_outage_of_their_server(pipeline, tokens)
    assert tokens.accepted[-1].headers["x-note"] == "$(exit 1); 'a"


@pytest.mark.parametrize(
    "command, cause",
    [
        (["no-such-program"], "cannot be started"),
        ([sys.executable, "-c", "print('hunter2'); exit(3)"], "exited with status 3"),
        (["echo", "Your token is hunter2"], "must print only the token"),
        (["sleep", "600"], "not ended within"),
        (["echo", "hunter2"], "sasl"),
    ],
    ids=["missing", "fails", "chats", "hangs", "refused"],
)
def test_a_token_command_that_fails_is_named(pipeline, kafka_certificates, binwake, command, cause):
    log_in(pipeline, kafka_certificates, {}, token_command=command)
    result = binwake.run("checkpoint", "show", status=1)
    assert cause in error_of(result) and "hunter2" not in result.stderr
