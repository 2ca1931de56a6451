"""Writing many rows. Django's bulk methods spend more time than the database does.

The rows go as one JSON parameter, so a table needs one statement, whatever their number.
"""

from collections.abc import Callable, Sequence
from datetime import UTC
from functools import cache, lru_cache
from operator import attrgetter, itemgetter
from typing import Any

from django.db import connection, models
from pydantic_core import to_json

from triggerhub.models.django_internals import planning_cursor
from triggerhub.models.prepared import stored_type

SQLITE_SPELLINGS: dict[str, Callable[[Any], str]] = {
    "UUIDField": attrgetter("hex"),
    "DateTimeField": lru_cache(64)(lambda instant: str(instant.astimezone(UTC).replace(tzinfo=None))),
}


def insert(rows: Sequence[models.Model], on_conflict: str = "") -> None:
    """Insert rows of one model. Ids that the database generates are not read back. `on_conflict` is SQL."""
    if rows:
        meta = rows[0]._meta
        names = tuple(field.attname for field in meta.concrete_fields if field is not meta.auto_field)
        _write(rows, names, _insert_sql(meta.db_table, names, on_conflict))


def update(rows: Sequence[models.Model], names: tuple[str, ...]) -> None:
    if rows:
        _write(rows, (*names, "id"), _update_sql(rows[0]._meta.db_table, names))


def change[M: models.Model](rows: Sequence[M], columns_for: Callable[[M], dict[str, object]]) -> None:
    """Set and write the columns that `columns_for` returns for each row. It must name the same columns for all."""
    columns: dict[str, object] = {}
    for row in rows:
        vars(row).update(columns := columns_for(row))
    update(rows, tuple(columns))


def save(rows: Sequence[models.Model]) -> None:
    """Write every column of these existing rows, except those that their model lists as `FIXED`."""
    if rows:
        update(rows, _changeable(type(rows[0])))


@cache
def _changeable(model: Any) -> tuple[str, ...]:
    fixed = {model._meta.get_field(name) for name in model.FIXED}
    return tuple(field.attname for field in model._meta.concrete_fields if not (field.primary_key or field in fixed))


def _write(rows: Sequence[models.Model], names: tuple[str, ...], sql: str) -> None:
    columns = itemgetter(*names)
    values = [columns(row.__dict__) for row in rows]
    if connection.vendor == "postgresql":
        data: Any = [dict(zip(names, row, strict=True)) for row in values]
    else:
        data = _for_sqlite(values, _spellings(type(rows[0]), names))
    with planning_cursor() as cursor:
        cursor.execute(sql, [to_json(data).decode()])


def _given_rows(table: str, names: tuple[str, ...]) -> str:
    if connection.vendor == "postgresql":
        return f"SELECT {_listed(names)} FROM json_populate_recordset(NULL::{table}, %s)"
    columns = ", ".join(f"json_extract(value, '$[{index}]') AS \"{name}\"" for index, name in enumerate(names))
    # Unless the rows are materialized, SQLite writes each one out anew for every column.
    return f"WITH each AS MATERIALIZED (SELECT value FROM json_each(%s)) SELECT {columns} FROM each"


@cache
def _insert_sql(table: str, names: tuple[str, ...], on_conflict: str) -> str:
    ending = on_conflict and f" WHERE true ON CONFLICT {on_conflict}"  # Without WHERE, SQLite reads ON as a join.
    return f"INSERT INTO {table} ({_listed(names)}) {_given_rows(table, names)}{ending}"


@cache
def _update_sql(table: str, names: tuple[str, ...]) -> str:
    changes = ", ".join(f'"{name}" = given."{name}"' for name in names)
    # This keeps PostgreSQL on the primary key. With it, SQLite would read all the given rows for each stored one.
    among = " AND stored.id = ANY(ARRAY(SELECT id FROM given))" if connection.vendor == "postgresql" else ""
    return (
        f"WITH given AS ({_given_rows(table, (*names, 'id'))}) UPDATE {table} AS stored "
        f"SET {changes} FROM given WHERE stored.id = given.id{among}"
    )


def _listed(names: tuple[str, ...]) -> str:
    return ", ".join(f'"{name}"' for name in names)


@cache
def _spellings(model: type[models.Model], names: tuple[str, ...]) -> list[tuple[int, Callable[[Any], str]]]:
    fields = {field.attname: field for field in model._meta.concrete_fields}
    types = [stored_type(fields[name]) for name in names]
    return [(index, SQLITE_SPELLINGS[type]) for index, type in enumerate(types) if type in SQLITE_SPELLINGS]


def _for_sqlite(rows: list[Any], spellings: list[tuple[int, Callable[[Any], str]]]) -> list[list[Any]]:
    spelled = [list(row) for row in rows]
    for row in spelled:
        for index, spell in spellings:
            if row[index] is not None:
                row[index] = spell(row[index])
    return spelled
