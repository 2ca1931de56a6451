"""Making and writing many rows. Django's bulk methods spend more time than the database does."""

import json
from collections.abc import Callable, Iterable, Sequence
from datetime import UTC
from functools import cache, lru_cache
from operator import attrgetter
from typing import Any, TypeVar

from django.db import connection, models
from django.db.models.base import ModelState

from triggerhub.models.prepared import stored_type

M = TypeVar("M", bound=models.Model)

SQLITE_SPELLINGS: dict[str, Callable[[Any], str]] = {
    "UUIDField": attrgetter("hex"),
    "DateTimeField": lru_cache(64)(lambda instant: str(instant.astimezone(UTC).replace(tzinfo=None))),
    "DateField": str,
    "JSONField": json.dumps,
}


def new(model: type[M], **columns: Any) -> M:
    """`model(**columns)`, five times as fast, for values by column name."""
    constants, factories = _defaults(model)
    row = object.__new__(model)
    row.__dict__ = constants | {name: make() for name, make in factories if name not in columns} | columns
    row._state = ModelState()
    return row


@cache
def _defaults(model: type[models.Model]) -> tuple[dict[str, Any], list[tuple[str, Callable[[], Any]]]]:
    fields = model._meta.concrete_fields
    factories = [(field.attname, field.default) for field in fields if field.has_default() and callable(field.default)]
    return {field.attname: field.get_default() for field in fields}, factories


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
    fields = {field.attname: field for field in model._meta.concrete_fields}
    types = [stored_type(fields[name]) for name in names]
    return [(index, SQLITE_SPELLINGS[type]) for index, type in enumerate(types) if type in SQLITE_SPELLINGS]


def _for_sqlite(rows: Iterable[Any], spellings: list[tuple[int, Callable[[Any], str]]]) -> list[list[Any]]:
    spelled = [list(row) for row in rows]
    for row in spelled:
        for index, spell in spellings:
            if row[index] is not None:
                row[index] = spell(row[index])
    return spelled
