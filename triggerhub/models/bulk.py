"""Writing and finding many rows with one statement. Django's bulk methods spend more time than the database does."""

import json
from collections.abc import Callable, Iterable, Sequence
from datetime import UTC
from functools import cache
from operator import attrgetter
from typing import Any
from uuid import UUID

from django.db import connection, models
from django.db.models import Lookup

SQLITE_SPELLINGS: dict[str, Callable[[Any], str]] = {
    "UUIDField": attrgetter("hex"),
    "DateTimeField": lambda instant: str(instant.astimezone(UTC).replace(tzinfo=None)),
    "DateField": str,
    "JSONField": json.dumps,
}


def insert(rows: Sequence[models.Model]) -> None:
    """Rows of one model. Ids that the database chooses are not read back."""
    if rows:
        meta = rows[0]._meta
        names = tuple(field.attname for field in meta.concrete_fields if field is not meta.auto_field)
        _write(rows, names, _insert_sql(meta.db_table, names, connection.vendor))


def update(rows: Sequence[models.Model], names: tuple[str, ...]) -> None:
    if rows:
        _write(rows, (*names, "id"), _update_sql(rows[0]._meta.db_table, names, connection.vendor))


def _write(rows: Sequence[models.Model], names: tuple[str, ...], sql: str) -> None:
    values = attrgetter(*names)
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute(sql, [json.dumps([dict(zip(names, values(row), strict=True)) for row in rows], default=str)])
        else:
            cursor.executemany(sql, _for_sqlite(map(values, rows), _spellings(type(rows[0]), names)))


@cache
def _insert_sql(table: str, names: tuple[str, ...], vendor: str) -> str:
    columns = ", ".join(f'"{name}"' for name in names)
    if vendor == "postgresql":
        return f"INSERT INTO {table} ({columns}) SELECT {columns} FROM json_populate_recordset(NULL::{table}, %s)"
    return f"INSERT INTO {table} ({columns}) VALUES ({', '.join(['%s'] * len(names))})"


@cache
def _update_sql(table: str, names: tuple[str, ...], vendor: str) -> str:
    if vendor == "postgresql":
        changes = ", ".join(f'"{name}" = new."{name}"' for name in names)
        # The ANY keeps the planner on the primary key; it cannot know how few rows there are.
        return (
            f"WITH new AS (SELECT * FROM json_populate_recordset(NULL::{table}, %s)) UPDATE {table} old "
            f"SET {changes} FROM new WHERE old.id = new.id AND old.id = ANY(ARRAY(SELECT id FROM new))"
        )
    changes = ", ".join(f'"{name}" = %s' for name in names)
    return f"UPDATE {table} SET {changes} WHERE id = %s"


@cache
def _spellings(model: type[models.Model], names: tuple[str, ...]) -> list[tuple[int, Callable[[Any], str]]]:
    fields = {field.attname: getattr(field, "target_field", field) for field in model._meta.concrete_fields}
    types = [fields[name].get_internal_type() for name in names]
    return [(index, SQLITE_SPELLINGS[type]) for index, type in enumerate(types) if type in SQLITE_SPELLINGS]


def _for_sqlite(rows: Iterable[Any], spellings: list[tuple[int, Callable[[Any], str]]]) -> list[list[Any]]:
    spelled = [list(row) for row in rows]
    for row in spelled:
        for index, spell in spellings:
            if row[index] is not None:
                row[index] = spell(row[index])
    return spelled


@models.Field.register_lookup
@models.ForeignObject.register_lookup
class Among(Lookup):
    """`in`, with the values as one parameter: there is no limit to their number."""

    lookup_name = "among"
    prepare_rhs = False

    def as_postgresql(self, compiler: Any, connection: Any) -> tuple[str, Any]:
        column, params = self.process_lhs(compiler, connection)
        return f"{column} = ANY(%s)", (*params, list(self.rhs))

    def as_sqlite(self, compiler: Any, connection: Any) -> tuple[str, Any]:
        column, params = self.process_lhs(compiler, connection)
        values = [value.hex if isinstance(value, UUID) else value for value in self.rhs]
        return f"{column} IN (SELECT value FROM json_each(%s))", (*params, json.dumps(values))
