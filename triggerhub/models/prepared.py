"""Queries that are compiled once. On the hot paths, building a query set takes longer than answering it."""

import json
from collections.abc import Callable
from datetime import UTC, datetime
from functools import lru_cache, wraps
from typing import Any
from uuid import UUID

from django.db import connection, models
from django.db.models import Expression, Lookup, QuerySet
from pydantic_core import from_json

from triggerhub.models.django_internals import compile_query, is_subquery, loaded_row, planning_cursor

READERS: dict[str, dict[str, Callable[[Any], Any]]] = {
    "postgresql": {"JSONField": from_json},
    "sqlite": {"JSONField": from_json, "UUIDField": UUID, "DateTimeField": lambda naive: naive.replace(tzinfo=UTC)},
}


class Param(Expression):
    """Stands for a value that comes with each call."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.name = name

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, Any]:
        return "%s", [self]


class Prepared[R]:
    """A compiled query. The query set must select plain columns: whole rows, `only` or `values_list`."""

    def __init__(self, rows: QuerySet[Any, R]) -> None:
        self._sql, self._params, fields, self._model = compile_query(rows)
        readers = [READERS[connection.vendor].get(stored_type(field)) for field in fields]
        self._readers = [(index, read) for index, read in enumerate(readers) if read]
        self._names = [field.attname for field in fields]

    def __call__(self, **given: Any) -> list[R]:
        params = [bindable(given[param.name]) if isinstance(param, Param) else param for param in self._params]
        with planning_cursor() as cursor:
            cursor.execute(self._sql, params)
            return [self._row(list(values)) for values in cursor.fetchall()]

    def _row(self, values: list[Any]) -> Any:
        for index, read in self._readers:
            if values[index] is not None:
                values[index] = read(values[index])
        return loaded_row(self._model, self._names, values) if self._model else values


def prepared[**P, R](build: Callable[P, QuerySet[Any, R]]) -> Callable[P, Prepared[R]]:
    """Compile a query set once per set of arguments. Pass values that vary a lot as `Param`, not as arguments."""
    compile: Any = lru_cache(maxsize=512)(wraps(build)(lambda *shape: Prepared(build(*shape))))  # type: ignore[call-arg]
    return compile  # type: ignore[no-any-return]


def stored_type(field: Any) -> str:
    return str(getattr(field, "target_field", field).get_internal_type())


def bindable(value: Any) -> Any:
    if isinstance(value, datetime):
        return connection.ops.adapt_datetimefield_value(value)
    if isinstance(value, str | int):
        return value
    if connection.vendor == "postgresql":
        return list(value)
    return json.dumps([item.hex if isinstance(item, UUID) else item for item in value])


@models.Field.register_lookup
@models.ForeignObject.register_lookup
class Among(Lookup):
    """Like `in`, but the values are one parameter, so there is no limit to their number.

    A subquery is evaluated once, beforehand. With `in`, PostgreSQL joins it and evaluates it again after waiting for a
    row's lock, which can drop rows that do match.
    """

    lookup_name = "among"
    prepare_rhs = False

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, Any]:
        column, params = self.process_lhs(compiler, connection)
        if is_subquery(self.rhs):
            select, more = compiler.compile(self.rhs)
            test = f"= ANY(ARRAY{select})" if connection.vendor == "postgresql" else f"IN {select}"
            return f"{column} {test}", (*params, *more)
        test = "= ANY(%s)" if connection.vendor == "postgresql" else "IN (SELECT value FROM json_each(%s))"
        return f"{column} {test}", (*params, self.rhs if isinstance(self.rhs, Param) else bindable(self.rhs))
