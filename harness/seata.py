"""Seata's coordinator and its clients. It binds every address, so it runs only where there is just loopback."""

import socket
import subprocess
from pathlib import Path

from .database import Database
from .downloads import seata_jars
from .process import free_port, kill_group, run_tool, spawn
from .server import Server

UNDO_LOG = """
    CREATE TABLE undo_log (
      branch_id BIGINT NOT NULL, xid VARCHAR(128) NOT NULL, context VARCHAR(128) NOT NULL,
      rollback_info LONGBLOB NOT NULL, log_status INT NOT NULL, log_created DATETIME(6) NOT NULL,
      log_modified DATETIME(6) NOT NULL, UNIQUE (xid, branch_id));
"""
GLOBAL_TABLE = """
    CREATE TABLE global_table (
      xid VARCHAR(128) PRIMARY KEY, transaction_id BIGINT, status TINYINT NOT NULL, application_id VARCHAR(32),
      transaction_service_group VARCHAR(32), transaction_name VARCHAR(128), timeout INT, begin_time BIGINT,
      application_data VARCHAR(2000), gmt_create DATETIME, gmt_modified DATETIME, KEY (status), KEY (transaction_id));
"""
_OTHER_TABLES = """
    CREATE TABLE branch_table (
      branch_id BIGINT PRIMARY KEY, xid VARCHAR(128) NOT NULL, transaction_id BIGINT, resource_group_id VARCHAR(32),
      resource_id VARCHAR(256), branch_type VARCHAR(8), status TINYINT, client_id VARCHAR(64),
      application_data VARCHAR(2000), gmt_create DATETIME(6), gmt_modified DATETIME(6), KEY (xid));
    CREATE TABLE lock_table (
      row_key VARCHAR(128) PRIMARY KEY, xid VARCHAR(128), transaction_id BIGINT, branch_id BIGINT NOT NULL,
      resource_id VARCHAR(256), table_name VARCHAR(32), pk VARCHAR(36), status TINYINT NOT NULL DEFAULT 0,
      gmt_create DATETIME, gmt_modified DATETIME, KEY (branch_id), KEY (xid));
    CREATE TABLE distributed_lock (lock_key CHAR(20) PRIMARY KEY, lock_value VARCHAR(20) NOT NULL, expire BIGINT);
"""


def isolated(*command: str | Path) -> list[str | Path]:
    """The command in a network namespace of its own, which has loopback alone."""
    return ["unshare", "--net", "--map-root-user", "sh", "-c", 'ip link set lo up && exec "$@"', "sh", *command]


class Seata(Server):
    """With a database, it keeps its state there, in the schema `seata`. Otherwise it does in files."""

    def __init__(self, store: Database | None = None) -> None:
        super().__init__("binwake-seata")
        self._store = store

    def _prepare(self) -> None:
        if [name for _, name in socket.if_nameindex()] != ["lo"]:
            raise RuntimeError("Seata would listen on every interface: run this through harness.seata.isolated()")
        if self._store:
            self._store.script(GLOBAL_TABLE + _OTHER_TABLES, schema="seata")

    def _command(self) -> list[str | Path]:
        settings = {"user.home": str(self.directory), "java.net.preferIPv4Stack": "true"}
        settings |= {"server.address": self.host, "server.port": str(free_port())}
        if self._store:
            self._store.owner_url("seata")
            url = f"jdbc:mysql://{self._store.host}:{self._store.port}/seata"
            store = {"datasource": "druid", "db-type": "mysql", "driver-class-name": "com.mysql.cj.jdbc.Driver"}
            store |= {"url": url, "user": "seata", "password": self._store.password}
            settings |= {"seata.store.mode": "db", **{f"seata.store.db.{name}": it for name, it in store.items()}}
        options = [f"-D{name}={value}" for name, value in settings.items()]
        main = ["io.seata.server.ServerApplication", "-h", self.host, "-p", str(self.port), "-n", "1"]
        return ["java", "-Xmx512m", "-XX:TieredStopAtLevel=1", *options, "-cp", seata_jars()[0] / "*", *main]

    def _is_ready(self) -> bool:
        with socket.socket() as probe:
            return probe.connect_ex((self.host, self.port)) == 0

    def client(self, source: Path, *arguments: str) -> "subprocess.Popen[bytes]":
        """Compiles a Java program and starts it, with pipes for its input and output."""
        directory = self.directory / source.stem
        directory.mkdir()
        (directory / "registry.conf").write_text(
            'registry { type = "file" }\nconfig { type = "file", file.name = "file.conf" }'
        )
        service = f'vgroupMapping.default_tx_group = "default", default.grouplist = "{self.host}:{self.port}"'
        (directory / "file.conf").write_text(f"service {{ {service}, disableGlobalTransaction = false }}")
        jars = ":".join(map(str, [directory, *sorted(seata_jars()[1].glob("*.jar"))]))
        run_tool(
            [
                "java",
                "-cp",
                jars,
                "org.eclipse.jdt.internal.compiler.batch.Main",
                "-17",
                "-proc:none",
                "-cp",
                jars,
                "-d",
                directory,
                source,
            ]
        )
        command = ["java", "-Xmx256m", "-XX:TieredStopAtLevel=1", "-cp", jars, source.stem, *arguments]
        process = spawn(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, cwd=directory)
        self._cleanup.callback(kill_group, process)
        return process
