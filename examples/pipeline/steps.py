"""The pipeline's work, as plain functions that know nothing of the hub.

Each step replaces what it wrote for its day before, so any day can be run again.
"""

import csv
import json
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

DATA = Path("data")
REVENUE_BY_PRODUCT = """
    SELECT products.name, count(*), sum(orders.quantity * products.price)
    FROM orders LEFT JOIN products ON products.id = orders.product AND products.day = orders.day
    WHERE orders.day = ? GROUP BY products.name
"""


def load_file(day: str, file: str) -> dict[str, int]:
    return {"rows": _load(Path(file), "orders", day)}


def list_tables(day: str) -> dict[str, list[str]]:
    tables = sorted(path.stem for path in DATA.glob("shop/*.csv"))
    print(f"The shop has {len(tables)} tables to load for {day}.")
    return {"tables": tables}


def load_table(day: str, table: str) -> dict[str, int]:
    return {"rows": _load(DATA / "shop" / f"{table}.csv", table, day)}


def build_report(day: str) -> dict[str, int]:
    with _warehouse() as warehouse:
        rows = warehouse.execute(REVENUE_BY_PRODUCT, [day]).fetchall()
    revenue = {product: total for product, _, total in rows}
    if None in revenue:
        raise ValueError("Some orders are for a product that the shop does not have.")
    _report("drafts", day).write_text(json.dumps(revenue) + "\n")
    return {"orders": sum(orders for _, orders, _ in rows), "revenue": round(sum(revenue.values()))}


def publish(day: str) -> dict[str, Path]:
    return {"report": shutil.copy(_report("drafts", day), _report("published", day))}


def tell_team(message: str, url: str) -> None:
    print(message, url)
    with (DATA / "alerts.log").open("a", encoding="utf-8") as log:
        log.write(f"{message} {url}\n")


def _load(path: Path, table: str, day: str) -> int:
    with path.open(newline="", encoding="utf-8-sig") as file:
        header, *rows = filter(None, csv.reader(file))
    for number, row in enumerate(rows, start=1):
        if len(row) != len(header):
            raise ValueError(f"Row {number} of {path.name} does not have {len(header)} fields.")
    name, columns = _quoted(table), ", ".join(map(_quoted, ["day", *header]))
    with _warehouse() as warehouse:
        warehouse.execute(f"CREATE TABLE IF NOT EXISTS {name} ({columns})")
        warehouse.execute(f"DELETE FROM {name} WHERE day = ?", [day])
        warehouse.executemany(
            f"INSERT INTO {name} ({columns}) VALUES (?{', ?' * len(header)})", ([day, *row] for row in rows)
        )
    print(f"Loaded {len(rows)} rows of {table} for {day}.")
    return len(rows)


@contextmanager
def _warehouse() -> Iterator[sqlite3.Connection]:
    with closing(sqlite3.connect(DATA / "warehouse.sqlite3", timeout=60)) as connection, connection:
        yield connection


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _report(folder: str, day: str) -> Path:
    (DATA / folder).mkdir(exist_ok=True)
    return DATA / folder / f"{day}.json"
