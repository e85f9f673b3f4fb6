"""Shorthands for tests of `deliver`."""

import json

from pipeline import Pipeline

from harness import Result

# So that the partitions of a killed process move on as soon as the broker allows.
QUICK_GROUP = {"session.timeout.ms": 1500, "heartbeat.interval.ms": 200, "topic.metadata.refresh.interval.ms": 500}
AWKWARD_TEXT = "it's \"quoted\" \\ \0 \r\n :value :ids ? %s'); DROP TABLE entries; -- 茶🍵"


def add_block(pipeline: Pipeline, topics=None, **block):
    """Configures one block, named `b`."""
    pipeline.configure(
        kafka={"properties": QUICK_GROUP}, deliver=[{"name": "b", "topics": topics or [pipeline.topic], **block}]
    )


def deliver(pipeline: Pipeline, status=0) -> Result:
    """Publishes and delivers all that is committed."""
    pipeline.catch_up()
    return pipeline.binwake.run("deliver", "--until-caught-up", status=status)


def start_delivery(pipeline: Pipeline):
    running = pipeline.binwake.spawn("deliver")
    running.wait_for_log("delivers from")
    return running


def letters(pipeline: Pipeline, *options):
    return pipeline.binwake.run("dead-letters", "list", "--json", *options).records


def produce(pipeline: Pipeline, topic, *values, key="k", headers=None):
    """Onto partition 0, as another program would. A value that is not bytes is sent as JSON."""
    if topic not in pipeline.kafka.topics():
        pipeline.kafka.create_topic(topic)
    producer = pipeline.kafka.producer()
    for value in values:
        content = value if isinstance(value, bytes) else json.dumps(value)
        producer.produce(topic, key=key, value=content, headers=headers or {}, partition=0)
    assert producer.flush(30) == 0


def cloud_event(identity, kind="Noted", time="2026-12-25T12:00:00Z", **data):
    attributes = {"specversion": "1.0", "source": "/test", "sequence": "0000000000000000001"}
    return {**attributes, "id": identity, "type": kind, "time": time, "data": data}
