"""Grants points through a crash and a replay, then corrects them after a handler's bug."""

import time
from datetime import datetime, timezone
from pathlib import Path

from examples.narration import Shell, heading, run_main, say
from harness import Binwake, Database, Kafka, wait_until

HERE = Path(__file__).resolve().parent
CUSTOMERS = 3


def next_second() -> str:
    """A time between two transactions, even on MariaDB, which logs whole seconds."""
    time.sleep(1.1 - time.time() % 1)
    return datetime.now(timezone.utc).strftime("%Y-%m-%dT%H:%M:%SZ")


def balances_are_right(database: Database) -> bool:
    ledger = {who: points for who, points in database.query("SELECT customer_id, points FROM points.balances")}
    earned = "SELECT customer_id, SUM(FLOOR(total)) FROM shop.orders WHERE status = 'PAID' GROUP BY 1"
    orders = {who: points for who, points in database.query(earned)}
    for customer in sorted(orders):
        say(f"customer {customer}: {ledger.get(customer)} points in the ledger, {orders[customer]} by the orders")
    return ledger == orders


def survive_a_crash_and_a_replay(shell: Shell, database: Database) -> bool:
    heading("2. Pay 2,000 orders and refund some. Kill the consumer as it works, and send every event a second time.")
    delivery = shell.start("deliver")
    database.query(f"CALL shop.trade(1, 1000, {CUSTOMERS})")
    wait_until(lambda: database.query("SELECT 1 FROM points.balances"), "the first points")
    say("kill -9")
    delivery.kill()
    database.query(f"CALL shop.trade(1001, 2000, {CUSTOMERS})")
    shell.run("replay", "--from", "earliest", "--live")
    shell.run("deliver", "--until-caught-up")
    shell.run("verify", "points")
    shell.run("trace", "SO-7")
    return balances_are_right(database)


def correct_a_bug(shell: Shell, database: Database) -> bool:
    heading("3. A release rounds points up. `verify` notices.")
    began = next_second()
    database.query(f"CALL shop.trade(2001, 2100, {CUSTOMERS})")
    ended = next_second()
    shell.run("deliver", "--until-caught-up", config="faulty.toml")
    shell.run("verify", "points", status=1)

    heading("4. Apply the difference to that release's events, under a new generation. A second run changes nothing.")
    again = ("deliver", "points", "--generation", "1", "--from", began, "--to", ended)
    shell.run(*again, "--dry-run", config="correction.toml")
    shell.run(*again, config="correction.toml")
    shell.run(*again, config="correction.toml")
    shell.run("verify", "points")
    return balances_are_right(database)


def main() -> int:
    heading("1. Start a database with a shop and a ledger, a Kafka broker, and the pipeline.")
    with Database() as database, Kafka() as kafka, Binwake() as binwake:
        database.script(HERE / "shop.sql", schema="shop")
        database.script(HERE / "ledger.sql", schema="points")
        env = {"SHOP_URL": database.url, "LEDGER_URL": database.owner_url("points"), "KAFKA_BROKERS": kafka.brokers}
        shell = Shell(binwake, HERE, env)
        shell.start("run").wait_for_log("publishes from")
        return 0 if survive_a_crash_and_a_replay(shell, database) and correct_a_bug(shell, database) else 1


if __name__ == "__main__":
    run_main(main)
