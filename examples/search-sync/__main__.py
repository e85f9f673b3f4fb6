"""Keeps an index in step with a table, repairs it, and replaces it behind an alias while writes go on."""

import json
from pathlib import Path

from examples.narration import Shell, heading, run_main, say
from harness import Binwake, Database, Kafka, OpenSearch, wait_until

HERE = Path(__file__).resolve().parent


class Example:
    def __init__(self, shell: Shell, database: Database, search: OpenSearch) -> None:
        self.shell, self.database, self.search = shell, database, search

    def sql(self, statement: str) -> None:
        say(f"mysql> {statement}")
        self.database.query(statement, schema="shop")

    def expect(self, index: str, field: str, wanted: dict[str, str]) -> None:
        def values() -> dict[str, str]:
            return {identity: document.get(field) for identity, document in self.search.documents(index).items()}

        wait_until(lambda: values() == wanted, f"{index} to hold {wanted}")
        for identity, document in sorted(self.search.documents(index).items()):
            say(f"{index}/{identity}  {json.dumps(document, ensure_ascii=False)}")

    def change_aliases(self, *actions: object) -> None:
        say(f"POST /_aliases {json.dumps({'actions': actions})}")
        self.search.request("POST", "/_aliases", {"actions": actions})

    def follow(self) -> None:
        heading("2. The rows that exist are loaded, and changes follow. Readers use the alias `orders`.")
        self.shell.start("deliver", "orders-v1")
        self.sql("UPDATE orders SET status = 'PAID' WHERE id = 2")
        self.expect("orders-v1", "status", {"1": "PAID", "2": "PAID"})
        self.change_aliases({"add": {"index": "orders-v1", "alias": "orders"}})

    def repair(self) -> None:
        heading("3. Someone damages the index. `verify` finds it, and `--repair` mends it.")
        self.search.document("DELETE", "orders-v1", "1")
        self.search.document("PUT", "orders-v1", "2", {**self.search.documents("orders-v1")["2"], "total": "0.00"})
        self.search.document("PUT", "orders-v1", "99", {"id": 99})
        self.shell.run("verify", "orders-v1", status=1)
        self.shell.run("verify", "orders-v1", "--repair")
        self.shell.run("verify", "orders-v1")

    def rebuild(self) -> None:
        heading("4. Build a successor that holds each order's items, and move the alias to it.")
        self.shell.start("deliver", "orders-v2").wait_for_log("delivers from")
        self.shell.run("snapshot", "shop.orders", "--wait")
        self.shell.run("verify", "orders-v2")
        self.change_aliases(
            {"remove": {"index": "orders-v1", "alias": "orders"}}, {"add": {"index": "orders-v2", "alias": "orders"}}
        )
        heading("5. Moving an item refreshes both of its orders.")
        self.sql("UPDATE order_items SET order_id = 2 WHERE id = 2")
        self.expect("orders", "items", {"1": "Stainless kettle", "2": "Green tea, Espresso cups"})


def main() -> int:
    heading("1. Start a database, a Kafka broker, OpenSearch and the pipeline.")
    with Database() as database, Kafka() as kafka, OpenSearch() as search, Binwake() as binwake:
        database.script(HERE / "shop.sql", schema="shop")
        shell = Shell(
            binwake, HERE, {"SHOP_URL": database.url, "KAFKA_BROKERS": kafka.brokers, "SEARCH_URL": search.url}
        )
        shell.start("run").wait_for_log("publishes from")
        example = Example(shell, database, search)
        example.follow()
        example.repair()
        example.rebuild()
    return 0


if __name__ == "__main__":
    run_main(main)
