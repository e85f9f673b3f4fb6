"""An orchestrated saga between two banks, through its classic failures and random kills."""

import random
import time
from pathlib import Path

from examples.narration import heading, run_main, say
from examples.services import Services, report, seeded_choices
from harness import Binwake, Database, Kafka, Session, wait_until

HERE = Path(__file__).resolve().parent
ACCOUNTS, OPENING_BALANCE, CLOSED_ACCOUNT, TRANSFERS = 20, 2000, 0, 1000
MOVED = """
    SELECT state, amount,
      (SELECT COALESCE(-SUM(amount), 0) FROM bank_a.postings WHERE transfer = t.id AND outcome = 'done') AS taken,
      (SELECT COALESCE(SUM(amount), 0) FROM bank_b.postings WHERE transfer = t.id AND outcome = 'done') AS given
    FROM transfers AS t"""


def wait_for_end(saga: Session, transfer: int) -> None:
    ended = f"SELECT IF(flagged, 'flagged', state) FROM transfers WHERE id = {transfer} AND due_at IS NULL"
    state = wait_until(lambda: saga.query(ended), f"transfer {transfer} to end")[0][0]
    say(f"transfer {transfer} is {state}. Its commands, and what the banks did:")
    commands = (
        "SELECT JSON_UNQUOTE(JSON_EXTRACT(payload, '$.step')), aggregatetype FROM outbox"
        " WHERE aggregateid = %s ORDER BY id"
    )
    say("  " + ", ".join(f"{step} -> {to}" for step, to in saga.query(commands, [str(transfer)])))
    for bank in ("bank_a", "bank_b"):
        for step, amount, outcome in saga.query(
            f"SELECT step, amount, outcome FROM {bank}.postings WHERE transfer = {transfer}"
        ):
            say(f"  {bank}: {step} {amount} {outcome}")


def show_the_failures(services: Services, saga: Session) -> None:
    heading("2. A deposit to a closed account is refused, and the withdrawal is refunded.")
    saga.query(f"CALL start_transfer(1, 1, {CLOSED_ACCOUNT}, 10.50)")
    wait_for_end(saga, 1)

    heading("3. The orchestrator dies just after asking for the withdrawal, and asks again when it is back.")
    services.kill("orchestrator", "deliver")
    saga.query("CALL start_transfer(2, 1, 2, 20)")
    wait_until(lambda: saga.query("SELECT 1 FROM bank_a.postings WHERE transfer = 2"), "the withdrawal")
    services.kill("orchestrator", "run")
    wait_until(lambda: saga.query("SELECT 1 FROM transfers WHERE id = 2 AND attempts > 1"), "the second request")
    for command in ("run", "deliver"):
        services.start("orchestrator", command)
    wait_for_end(saga, 2)

    heading("4. One deposit request is lost once, and another every time.")
    saga.script(
        "INSERT INTO losses VALUES (3, 1), (4, 99); CALL start_transfer(3, 1, 2, 30); CALL start_transfer(4, 1, 2, 40)"
    )
    wait_for_end(saga, 3)
    wait_for_end(saga, 4)


def run_many(services: Services, saga: Session, choices: random.Random) -> None:
    heading(f"5. {TRANSFERS:,} more transfers, with lost requests, while binwake's processes are killed at random.")
    for transfer in range(5, 5 + TRANSFERS):
        if choices.random() < 0.02:
            saga.query("INSERT INTO losses VALUES (%s, 1)", [transfer])
        payer, payee, cents = choices.randrange(ACCOUNTS), choices.randrange(ACCOUNTS), choices.randint(1, 9999)
        saga.query("CALL start_transfer(%s, %s, %s, %s / 100)", [transfer, payer, payee, cents])
        if transfer % 50 == 0:
            services.crash_one(choices)
        time.sleep(0.01)
    wait_until(lambda: not saga.query("SELECT 1 FROM transfers WHERE due_at IS NOT NULL"), "all to end", timeout=300)
    # A transfer that was flagged while a process was down goes on when its reply comes.
    busy = "SELECT 1 FROM transfers WHERE id <> 4 AND state NOT IN ('completed', 'compensated')"
    wait_until(lambda: not saga.query(busy), "the late replies", timeout=300)
    services.settle(rounds=2)
    for state, count in saga.query("SELECT IF(flagged, 'flagged', state), COUNT(*) FROM transfers GROUP BY 1"):
        say(f"{count} {state}")
    say(f"{services.kills} kills")


def check(saga: Session) -> bool:
    held = sum(saga.value(f"SELECT SUM(balance) FROM {bank}.accounts") for bank in ("bank_a", "bank_b"))
    waiting = saga.value("SELECT COALESCE(SUM(amount), 0) FROM transfers WHERE flagged AND state = 'depositing'")
    say(f"the banks hold {held}, and {waiting} waits for a person")
    moved = {(state, taken / amount, given / amount) for state, amount, taken, given in saga.query(MOVED)}
    return report(
        {
            "the total of money is unchanged": held + waiting == 2 * ACCOUNTS * OPENING_BALANCE,
            "every transfer is completed, compensated or flagged": not saga.query(
                "SELECT 1 FROM transfers WHERE state NOT IN ('completed', 'compensated') AND NOT flagged"
            ),
            "each has moved its amount once, or not at all": moved
            <= {("completed", 1, 1), ("compensated", 0, 0), ("depositing", 1, 0)},
        }
    )


def main() -> int:
    heading("1. Start an orchestrator and two banks. Each is a database, `binwake run` and `binwake deliver`.")
    choices = seeded_choices()
    with Database() as database, Kafka() as kafka, Binwake() as binwake:
        services = Services(binwake, database, kafka, HERE)
        kafka.create_topics([f"outbox.event.{name}" for name in ("bank_a", "bank_b", "replies")], partitions=3)
        services.add("orchestrator")
        database.script(HERE / "faults.sql", schema="orchestrator")
        for bank, mode, url in (("bank_a", "log", database.url), ("bank_b", "poll", database.owner_url("bank_b"))):
            services.add(bank, "bank", {"OUTBOX_MODE": mode, "SOURCE_URL": url})
            accounts = (f"({number}, {OPENING_BALANCE}, {number != CLOSED_ACCOUNT})" for number in range(ACCOUNTS))
            database.query(f"INSERT INTO {bank}.accounts VALUES {', '.join(accounts)}")
        with database.connect("orchestrator") as saga:
            show_the_failures(services, saga)
            run_many(services, saga, choices)
            held_meanwhile = check(saga)

            heading("6. A person mends the cause, and resumes the flagged transfer.")
            saga.script("DELETE FROM losses; CALL resume_transfer(4)")
            wait_for_end(saga, 4)
            return 0 if check(saga) and held_meanwhile else 1


if __name__ == "__main__":
    run_main(main)
