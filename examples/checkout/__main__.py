"""Try, Confirm and Cancel on stock, a payment that races the closing job, and points by choreography."""

import random
import time
from pathlib import Path

from examples.narration import heading, run_main, say
from examples.services import Services, report, seeded_choices
from harness import Binwake, Database, Kafka, Session, wait_until

HERE = Path(__file__).resolve().parent
SKUS, UNITS_EACH, ORDERS = 5, 250, 1000
# Each query finds what breaks its invariant.
BREACHES = {
    "no stock is negative or left frozen": "SELECT 1 FROM stock.stock WHERE available < 0 OR frozen <> 0",
    "what is sold is what is paid for, and the rest is available": f"""
        SELECT 1 FROM stock.stock AS s WHERE available + sold <> {UNITS_EACH}
        OR sold <> (SELECT COALESCE(SUM(units), 0) FROM orders WHERE sku = s.sku AND status = 'PAID')""",
    "a paid order is charged once, and every other payment is refunded": """
        SELECT 1 FROM orders AS o LEFT JOIN payments.payments AS p ON p.order_id = o.id AND NOT refunded
        GROUP BY o.id, status HAVING COUNT(p.id) <> (status = 'PAID')""",
    "a paid order is credited once": """
        SELECT 1 FROM orders LEFT JOIN points.balances USING (customer) GROUP BY customer
        HAVING SUM(FLOOR(total) * (status = 'PAID')) <> COALESCE(MAX(points), 0)""",
    "a paid order has one notice": """
        SELECT 1 FROM orders AS o LEFT JOIN notices.notices AS n ON n.order_id = o.id
        GROUP BY o.id, status HAVING COUNT(n.id) <> (status = 'PAID')""",
}


def wait_for(shop: Session, what: str, query: str) -> None:
    wait_until(lambda: shop.query(query), what)
    counts = shop.query("SELECT available, frozen, sold FROM stock.stock WHERE sku = 0")[0]
    say(f"{what}; available, frozen and sold: {counts}")


def show_the_cases(services: Services, shop: Session) -> None:
    heading("2. An order is reserved and paid. The callback comes twice, and so does every command.")
    shop.query("CALL place_order(1, 1, 0, 2, 60)")
    wait_for(shop, "reserved", "SELECT 1 FROM orders WHERE id = 1 AND status = 'WAIT_PAY'")
    shop.script("CALL resend(1); CALL payments.take_callback(1, 1); CALL payments.take_callback(1, 1)")
    wait_for(shop, "confirmed", "SELECT 1 FROM stock.fence WHERE order_id = 1 AND state = 'confirmed'")
    shop.query("CALL resend(1)")
    wait_for(shop, "points and a notice", "SELECT 1 FROM points.balances, notices.notices")

    heading("3. An order is closed for want of payment. The payment comes after all.")
    shop.query("CALL place_order(2, 1, 0, 3, 1)")
    wait_for(shop, "cancelled", "SELECT 1 FROM stock.fence WHERE order_id = 2 AND state = 'cancelled'")
    shop.query("CALL payments.take_callback(2, 2)")
    wait_for(shop, "refunded", "SELECT 1 FROM payments.payments WHERE id = 2 AND refunded")

    heading("4. A Try goes astray, so its Cancel comes alone. Then the Try turns up.")
    shop.query("CALL place_order(3, 1, 0, 4, 1)")
    wait_for(shop, "fenced", "SELECT 1 FROM stock.fence WHERE order_id = 3 AND state = 'suspended'")
    shop.query("CALL resend(3)")
    services.settle(rounds=1)
    wait_for(shop, "still fenced", "SELECT 1 FROM stock.fence WHERE order_id = 3 AND state = 'suspended'")


def run_many(services: Services, shop: Session, choices: random.Random) -> None:
    heading(
        f"5. {ORDERS:,} more orders, paid at random times or twice, while binwake's processes are killed at random."
    )
    for order in range(4, 4 + ORDERS + 400):
        if order < 4 + ORDERS:
            details = [choices.randrange(50), choices.randrange(SKUS), choices.randint(1, 3), choices.randint(2, 9)]
            shop.query("CALL place_order(%s, %s, %s, %s, %s)", [order, *details])
        for lag, share, payment in ((250, 0.8, order), (400, 0.1, -order)):
            if 4 <= order - lag < 4 + ORDERS and choices.random() < share:
                shop.query("CALL payments.take_callback(%s, %s)", [payment, order - lag])
        if choices.random() < 0.3:
            shop.query("CALL resend(%s)", [choices.randint(max(1, order - 600), order)])
        if order % 70 == 0:
            services.crash_one(choices)
        time.sleep(0.008)
    is_open = "SELECT 1 FROM orders WHERE status IN ('RESERVING', 'WAIT_PAY')"
    wait_until(lambda: not shop.query(is_open), "all orders to end", timeout=300)
    say("replay all of the orders' commands and events")
    services.replay("orders")
    services.settle(rounds=3)
    for title, query in {
        "orders": "SELECT status, COUNT(*) FROM orders GROUP BY 1",
        "fence": "SELECT state, COUNT(*) FROM stock.fence GROUP BY 1",
        "payments": "SELECT IF(refunded, 'refunded', 'kept'), COUNT(*) FROM payments.payments GROUP BY 1",
    }.items():
        say(f"{title}: " + ", ".join(f"{count} {name}" for name, count in shop.query(query)))
    say(f"{services.kills} kills")


def main() -> int:
    heading("1. Start orders, stock, payments, points and notices. Each is a database and binwake.")
    choices = seeded_choices()
    with Database() as database, Kafka() as kafka, Binwake() as binwake:
        services = Services(binwake, database, kafka, HERE)
        topics = [f"outbox.event.{name}" for name in ("orders", "stock", "payments")]
        kafka.create_topics([*topics, "order-events"], partitions=3)
        for name in ("orders", "stock", "payments", "points", "notices"):
            services.add(name)
        database.script(HERE / "faults.sql", schema="orders")
        with database.connect("orders") as shop:
            shop.query("SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED")  # So that `resend` locks no gaps.
            for sku in range(SKUS):
                shop.query("INSERT INTO stock.stock (sku, available) VALUES (%s, %s)", [sku, UNITS_EACH])
            show_the_cases(services, shop)
            run_many(services, shop, choices)
            return 0 if report({invariant: not shop.query(breach) for invariant, breach in BREACHES.items()}) else 1


if __name__ == "__main__":
    run_main(main)
