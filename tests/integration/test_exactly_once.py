"""The moments at which an event could be lost or repeated, each brought about on purpose."""

import signal
from subprocess import TimeoutExpired

import pytest
from pipeline import Pipeline, error_of

from harness import Proxy, wait_until


@pytest.fixture
def proxy(pipeline, kafka):
    """Stands between the pipeline and the broker."""
    with kafka.proxy() as proxy:
        pipeline.configure(kafka={"brokers": proxy.address})
        yield proxy


def test_a_strangers_open_transaction_does_not_hide_the_checkpoint(pipeline, kafka, binwake):
    running = pipeline.start()
    stranger = kafka.producer({"transactional.id": f"stranger-{pipeline.name}"})
    stranger.init_transactions(60)
    stranger.begin_transaction()
    stranger.produce(pipeline.checkpoint_topic, key="checkpoint", value="never committed", partition=0)
    stranger.flush(60)
    pipeline.insert(1)
    pipeline.wait_for(1, running)
    running.kill()

    pipeline.insert(2)
    successor = binwake.spawn("run", "--until-caught-up")
    with pytest.raises(TimeoutExpired):  # It cannot know its position yet.
        successor.process.wait(2)
    assert pipeline.published() == [1]
    stranger.abort_transaction(60)
    successor.wait()
    assert pipeline.published() == [1, 2]


@pytest.mark.smoke
def test_a_commit_whose_reply_is_lost_counts_once(pipeline, proxy):
    running = pipeline.start()
    proxy.lose_next_commit_reply()
    pipeline.insert(1, 2)
    proxy.wait_for_fault()
    pipeline.insert(3)
    pipeline.wait_for(3, running)
    running.stop()
    assert pipeline.published() == [1, 2, 3]


def test_a_commit_that_arrives_late_does_not_end_a_later_transaction(pipeline, proxy):
    pipeline.configure(kafka={"properties": {"compression.type": "none", "batch.size": 20_000}})
    running = pipeline.start()
    proxy.hold_next_commit(cut=True)
    pipeline.insert(0)
    proxy.wait_for_fault()
    pipeline.wait_for(0, running)

    proxy.request_bytes_per_second = 100_000
    pipeline.insert(*range(1, 2000), note="REPEAT('x', 700)")
    wait_until(lambda: len(pipeline.records(committed=False, settle=False)) > 1, "part of the next transaction")
    proxy.deliver_held_commit()
    running.kill()
    proxy.request_bytes_per_second = None
    pipeline.catch_up()
    assert pipeline.published() == list(range(2000))


@pytest.mark.smoke
def test_a_refused_first_batch_is_not_lost_when_the_second_is_taken(pipeline, kafka, proxy):
    kafka.create_topic(pipeline.topic, partitions=1)
    pipeline.configure(kafka={"properties": {"batch.num.messages": 1}})
    pipeline.insert(1, 2, 3)
    proxy.refuse_first_batch(pipeline.topic)
    pipeline.catch_up()
    proxy.wait_for_fault()
    assert [record.key_json["id"] for record in pipeline.records()] == [1, 2, 3]


def test_a_kill_before_the_commit_leaves_nothing_visible(pipeline, proxy):
    running = pipeline.start()
    proxy.hold_next_commit()
    pipeline.insert(1, 2)
    proxy.wait_for_fault()
    running.kill()
    assert pipeline.published(settle=False) == []
    pipeline.catch_up()
    assert pipeline.published() == [1, 2]
    assert pipeline.published(committed=False) == [1, 1, 2, 2]


def test_an_outage_longer_than_the_transaction_timeout(pipeline, proxy):
    pipeline.configure(kafka={"properties": {"transaction.timeout.ms": 3000}})
    running = pipeline.start()
    pipeline.insert(1)
    pipeline.wait_for(1, running)
    proxy.hold_next_commit()
    pipeline.insert(2, 3)
    proxy.wait_for_fault()
    with proxy.outage():
        pipeline.insert(4)
        # Reading waits until the broker has given up on the open transaction.
        assert pipeline.published() == [1]
    pipeline.wait_for(4, running)
    running.stop()
    assert pipeline.published() == [1, 2, 3, 4]


def test_being_fenced_by_a_timeout_is_not_taken_for_a_rival(pipeline, proxy):
    pipeline.configure(kafka={"properties": {"transaction.timeout.ms": 2000}})
    running = pipeline.start()
    proxy.hold_next_commit()
    pipeline.insert(1)
    proxy.wait_for_fault()
    running.signal(signal.SIGSTOP)
    assert pipeline.published() == []
    running.signal(signal.SIGCONT)
    pipeline.wait_for(1, running)
    running.stop()
    assert pipeline.published() == [1]


def test_a_transaction_too_slow_for_the_timeout_stops_and_loses_nothing(pipeline, proxy):
    properties = {"transaction.timeout.ms": 2000, "compression.type": "none", "batch.size": 10_000}
    pipeline.configure(kafka={"properties": properties})
    pipeline.insert(0)
    pipeline.catch_up()
    pipeline.insert(*range(1, 3000), note="REPEAT('x', 700)")
    pipeline.insert(3000)
    proxy.request_bytes_per_second = 300_000
    error = error_of(pipeline.catch_up(status=1))
    assert "2000 ms" in error and "Raise transaction.timeout.ms" in error
    assert pipeline.published() == [0]

    proxy.request_bytes_per_second = None
    pipeline.configure(kafka={"properties": None})
    pipeline.catch_up()
    assert pipeline.published() == list(range(3001))


@pytest.mark.smoke
@pytest.mark.parametrize("any_database", ["mysql8.4", "mariadb"], indirect=True)
def test_the_source_connection_is_cut_in_mid_transaction(any_database, kafka, binwake, schema):
    pipeline = Pipeline(binwake, any_database, kafka, schema)
    with Proxy(any_database.port) as proxy:
        pipeline.connect_through(proxy)
        running = pipeline.start()
        pipeline.insert(0)
        pipeline.wait_for(0, running)
        proxy.cut_after(reply_bytes=500_000)
        pipeline.insert(*range(1, 1000), note="REPEAT('x', 1000)")
        proxy.wait_for_fault()
        pipeline.insert(1000)
        pipeline.wait_for(1000, running)
        assert "trying again" in running.stop().stderr
    assert pipeline.published(committed=False) == list(range(1001))
