"""Transactions larger than limits.transaction_memory, which go through a file."""

import resource
import subprocess

import pytest
from tailing import Tail, tailed

from harness import Result

FILE_LIMIT_BYTES = 100_000


def insert(first, count):
    return "INSERT INTO entry VALUES " + ",".join(
        f"({n}, REPEAT(LPAD({n}, 10, 0), 100))" for n in range(first, first + count)
    )


@pytest.fixture
def tail(any_database, binwake, schema, tmp_path):
    tail = Tail(binwake, any_database, schema)
    tail.config["limits"] = {"transaction_memory": "64KB", "spill_dir": tmp_path}
    tail.script("CREATE TABLE entry (id INT PRIMARY KEY, body TEXT)")
    return tail


def test_savepoints_cut_a_spilled_transaction_in_the_right_places(tail, tmp_path):
    # After the temporary table, MariaDB logs the undone rows too. The savepoints lie before and after the spill begins.
    tail.script(
        f"""
        BEGIN;
        {insert(0, 5)};
        SAVEPOINT in_memory;
        {insert(1000, 300)};
        CREATE TEMPORARY TABLE scratch (id INT);
        ROLLBACK TO in_memory;
        {insert(5, 295)};
        SAVEPOINT in_file;
        {insert(2000, 300)};
        SAVEPOINT deeper;
        DELETE FROM entry;
        ROLLBACK TO deeper;
        {insert(3000, 1)};
        ROLLBACK TO in_file;
        {insert(300, 100)};
        COMMIT;
        BEGIN;
        {insert(4000, 300)};
        CREATE TEMPORARY TABLE more_scratch (id INT);
        ROLLBACK;
        XA START 'held';
        {insert(400, 300)};
        XA END 'held';
        XA PREPARE 'held';
        XA COMMIT 'held';
        """
    )
    spilled = tail.run()
    assert spilled.ids == list(range(700))
    tail.assert_folds_to_select(spilled.records)
    assert list(tmp_path.iterdir()) == []
    del tail.config["limits"]
    assert tail.run().result.stdout == spilled.result.stdout


def run_with_small_files(tail):
    """Standard output is a pipe, so that the limit strikes the spill file alone."""

    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (FILE_LIMIT_BYTES, FILE_LIMIT_BYTES))

    command = ("tail", "-c", tail.config_file(), "--checkpoint", "checkpoint.json", "--until-caught-up")
    running = tail.binwake.spawn(*command, stdout=subprocess.PIPE, preexec_fn=limit_file_size)
    output = running.process.communicate(timeout=60)[0]
    ended = running.wait(status=1)
    return tailed(Result(ended.status, output.decode(), ended.stderr))


def test_a_full_spill_disk_stops_the_pipeline_and_loses_nothing(tail, tmp_path):
    tail.script(f"{insert(0, 2)}; {insert(2, 3000)}; {insert(3002, 1)}")
    stopped = run_with_small_files(tail)
    assert stopped.ids == [0, 1]
    assert str(tmp_path) in stopped.result.stderr and "spill_dir" in stopped.result.stderr
    assert run_with_small_files(tail).ids == []

    resumed = tail.run("--checkpoint", "checkpoint.json")
    assert resumed.ids == list(range(2, 3003))
    tail.assert_folds_to_select(stopped.records + resumed.records)
