"""The harness itself, where a fault would show in other tests only now and then."""

import fcntl

from harness.server import Server


class Launched(Server):
    """A launcher whose child locks the data, as Elasticsearch 8's does."""

    def _prepare(self):
        pass

    def _command(self):
        return ["sh", "-c", "(exec 3>lock; flock 3; touch ready; exec sleep 60) & wait"]

    def _is_ready(self):
        return (self.directory / "ready").exists()


def test_a_killed_server_leaves_no_child_at_its_data():
    with Launched("binwake-launched") as server, open(server.directory / "lock") as lock:
        server.kill()
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
