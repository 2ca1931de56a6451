"""The same rows, written to each kind of source."""

import csv
import json
import uuid
from datetime import date, datetime

import duckdb
import openpyxl
import sqlalchemy as sa

from triggerhub.sources.settings import SourceSettings

FILES = ["csv", "parquet", "jsonl", "xlsx"]
DATABASES = ["sqlite", "postgresql", "mariadb"]
SQL_TYPES = {int: sa.BigInteger, float: sa.Double, str: sa.Text, bool: sa.Boolean, date: sa.Date, datetime: sa.DateTime}


def file_source(path, **keys):
    return SourceSettings.parse({"path": str(path), "settle": 0} | keys)


def write_csv(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)


def write_parquet(path, rows):
    write_csv(staged := path.with_suffix(".staged"), rows)
    with duckdb.connect() as connection:
        connection.read_csv(str(staged), header=True, delimiter=",").write_parquet(str(path))


def write_jsonl(path, rows):
    path.write_text("".join(json.dumps(row, default=str) + "\n" for row in rows))


def write_xlsx(path, rows):
    book = openpyxl.Workbook()
    for cells in [rows[0].keys(), *(row.values() for row in rows)]:
        book.active.append(list(cells))
    book.save(path)


def write_table(url, rows):
    url = url.replace("postgresql:", "postgresql+psycopg:").replace("mariadb:", "mariadb+pymysql:")
    kinds = {name: type(next(row[name] for row in rows if row[name] is not None)) for name in rows[0]}
    columns = [sa.Column(name, SQL_TYPES[kind]) for name, kind in kinds.items()]
    table = sa.Table(f"t_{uuid.uuid4().hex}", sa.MetaData(), *columns)
    with sa.create_engine(url, poolclass=sa.NullPool).begin() as connection:
        table.create(connection)
        connection.execute(table.insert(), rows)
    return table.name


WRITERS = {"csv": write_csv, "parquet": write_parquet, "jsonl": write_jsonl, "xlsx": write_xlsx}
