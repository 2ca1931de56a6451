"""Every use of what Django does not document. tests/engine/test_django_internals.py fails when it changes these."""

from collections.abc import Callable
from functools import cache, lru_cache, partial
from typing import Any, NamedTuple, cast

from django.db import DEFAULT_DB_ALIAS, connection, connections, models
from django.db.backends.sqlite3.base import SQLiteCursorWrapper
from django.db.backends.utils import CursorWrapper
from django.db.models.base import ModelState
from django.db.models.query import ModelIterable
from django.db.models.sql import Query
lazy from psycopg import Cursor
lazy from psycopg.types.datetime import TimestamptzLoader


class Compiled(NamedTuple):
    sql: str
    params: tuple[Any, ...]
    fields: list[Any]
    """Those that it selects, in order."""
    model: type[models.Model] | None
    """None for a `values_list`."""


def compile_query(rows: models.QuerySet[Any, Any]) -> Compiled:
    compiler = rows.query.get_compiler(connection=connection)
    sql, params = compiler.as_sql()
    fields = [column.target for column, *_ in compiler.select]
    return Compiled(sql, tuple(params), fields, rows.model if rows._iterable_class is ModelIterable else None)


def is_subquery(value: object) -> bool:
    """Whether the right side of a lookup came from a query set."""
    return isinstance(value, Query)


def loaded_row[M: models.Model](model: type[M], names: list[str], values: list[Any]) -> M:
    """`model.from_db`, without its signals and descriptors."""
    row = object.__new__(model)
    row.__dict__.update(zip(names, values, strict=True), _state=ModelState())
    row._state.adding, row._state.db = False, DEFAULT_DB_ALIAS
    return row


def copied_row[M: models.Model](row: M, **columns: Any) -> M:
    """A new row like this one, without the slow constructor. Lists and mappings that are not given are shared."""
    copy = object.__new__(type(row))
    copy.__dict__.update(row.__dict__, _state=ModelState(), **columns)
    return copy


def new_row[M: models.Model](model: type[M], **columns: Any) -> M:
    """`model(**columns)`, several times as fast, for values by column name."""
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


def planning_cursor() -> CursorWrapper:
    """For statements that come again and again. Django's own cursors would plan or rewrite each one anew."""
    database: Any = connections[DEFAULT_DB_ALIAS]
    if not database.queries_logged:  # Django can only log its own.
        database.ensure_connection()
        with database.wrap_database_errors:
            kind = _postgresql_cursor if database.vendor == "postgresql" else _SqliteCursor
            return cast(CursorWrapper, database._prepare_cursor(kind(database.connection)))
    return connection.cursor()


def _postgresql_cursor(database: Any) -> Any:
    cursor = Cursor(database)
    cursor.adapters.register_loader("timestamptz", TimestamptzLoader)  # psycopg's is compiled, and Django's is not.
    return cursor


class _SqliteCursor(SQLiteCursorWrapper):
    convert_query = staticmethod(lru_cache(1024)(partial(SQLiteCursorWrapper.convert_query, None)))  # type: ignore[arg-type]


def delete_all(model: type[models.Model], database: str) -> None:
    """In one statement, without following foreign keys."""
    model._base_manager.using(database).all()._raw_delete(database)
