"""Two processes with one configuration. How long a takeover lasts is a benchmark."""

import signal
import threading
import time

import pytest
from pipeline import error_of

from harness import Monitor, Proxy, wait_until


def stand_by(pipeline, *arguments):
    running = pipeline.binwake.spawn("run", *arguments)
    running.wait_for_log("stands by")
    return running


def terms_of(*processes):
    return [process.stderr.count("publishes from") for process in processes]


@pytest.mark.smoke
@pytest.mark.parametrize("end", ["kill", "stop"])
def test_the_standby_waits_and_then_takes_over(pipeline, end):
    leader, monitor = pipeline.start(), Monitor()
    standby = stand_by(pipeline, "--listen", monitor.address)
    pipeline.insert(1)
    pipeline.wait_for(1, leader)
    waiting = monitor.wait_for(lambda status: status["lag_seconds"] == 0)
    assert (waiting["state"], waiting["events"], monitor.get("/readyz")[0]) == ("standby", 0, 200)

    getattr(leader, end)()
    pipeline.insert(2)
    pipeline.wait_for(2, standby)
    assert monitor.status()["state"] == "publishing"
    standby.stop()
    assert pipeline.published() == [1, 2]


@pytest.mark.smoke
@pytest.mark.parametrize("moment", ["idle", "in a commit"])
def test_a_woken_leader_publishes_nothing_and_becomes_the_standby(pipeline, kafka, moment):
    with kafka.proxy() as proxy:
        pipeline.configure(kafka={"brokers": proxy.address})
        first = pipeline.start()
        second = stand_by(pipeline)
        if moment == "in a commit":
            proxy.hold_next_commit()
        pipeline.insert(1)
        proxy.wait_for_fault() if moment == "in a commit" else pipeline.wait_for(1, first)
        first.signal(signal.SIGSTOP)
        pipeline.insert(2)
        pipeline.wait_for(2, second)
        proxy.cut()

        first.signal(signal.SIGCONT)
        first.wait_for_log("stands by")
        # For longer than the group takes to notice anything.
        for number in range(3, 19):
            pipeline.insert(number)
            time.sleep(0.5)
        pipeline.wait_for(18, second)
        assert terms_of(first) == [1] and "stands by" not in second.stderr.partition("publishes from")[2]

        second.stop()
        pipeline.insert(19)
        pipeline.wait_for(19, first)
        first.stop()
    assert pipeline.published() == list(range(1, 20))


def test_processes_that_start_together_settle_on_one(pipeline):
    monitors = [Monitor() for _ in range(3)]
    processes = [pipeline.binwake.spawn("run", "--listen", monitor.address) for monitor in monitors]
    for monitor in monitors:
        monitor.wait_for(lambda status: status["state"] != "starting")
    numbers = iter(range(1, 10_000))

    def settled_for_a_while():
        terms = terms_of(*processes)
        for _ in range(8):
            pipeline.insert(next(numbers))
            time.sleep(0.5)
        states = sorted(monitor.status()["state"] for monitor in monitors)
        return states == ["publishing", "standby", "standby"] and terms == terms_of(*processes)

    wait_until(settled_for_a_while, "one publisher")
    assert sum(terms_of(*processes)) <= 4
    pipeline.catch_up()
    assert pipeline.published() == list(range(1, next(numbers)))


def test_a_restart_on_the_same_host_does_not_wait_for_the_group(pipeline):
    pipeline.configure(kafka={"properties": {"session.timeout.ms": 300_000}})
    for number in (1, 2):
        running = pipeline.start()
        pipeline.insert(number)
        pipeline.wait_for(number, running)
        running.kill()
        assert "stands by" not in running.stderr


def test_until_caught_up_leaves_the_work_to_a_running_process(pipeline):
    leader = pipeline.start()
    pipeline.insert(1)
    assert "publishes from" not in pipeline.catch_up().stderr
    assert pipeline.published() == [1]
    assert "taken over" not in leader.stop().stderr


def test_a_standby_ends_on_sigterm(pipeline):
    leader = pipeline.start()
    stand_by(pipeline).stop()
    pipeline.insert(1)
    pipeline.wait_for(1, leader)
    assert terms_of(leader) == [1]


def test_a_slow_source_does_not_make_two_processes_fence_each_other_in_turns(pipeline):
    with Proxy(pipeline.database.port) as proxy:
        pipeline.connect_through(proxy)
        first = pipeline.start()
        second = stand_by(pipeline)
        first.signal(signal.SIGSTOP)
        # The second asks the source only after it has fenced the first, which wakes before the second has committed.
        asked = threading.Event()
        proxy.on_request = lambda data: (asked.set(), time.sleep(0.4))
        assert asked.wait(60)
        pipeline.insert(1)
        first.signal(signal.SIGCONT)
        first.wait_for_log("stands by", timeout=40)
        proxy.on_request = lambda data: None
        pipeline.wait_for(1, second)
    assert pipeline.published() == [1]


def test_a_standby_does_not_begin_anew_when_the_checkpoint_is_gone(pipeline, kafka):
    leader = pipeline.start()
    standby = stand_by(pipeline)
    pipeline.insert(1)
    pipeline.wait_for(1, leader)
    standby.signal(signal.SIGSTOP)
    leader.stop()
    kafka.delete_topic(pipeline.checkpoint_topic)
    kafka.create_topic(pipeline.checkpoint_topic, 1, {"cleanup.policy": "compact"})
    standby.signal(signal.SIGCONT)
    assert "Was the topic deleted?" in error_of(standby.wait(status=1, timeout=40))
    assert pipeline.published() == [1]
