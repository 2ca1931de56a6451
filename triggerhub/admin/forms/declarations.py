"""Reads the shape of a form from the annotations of settings."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from django.utils.html import escape
from django.utils.safestring import mark_safe
from pydantic import TypeAdapter
from pydantic.fields import FieldInfo
from pydantic_core import PydanticUndefined

from triggerhub.admin.forms.nested import Either, Group, Rows, Sparse, Typed
from triggerhub.admin.forms.parts import Key, Shape
from triggerhub.admin.forms.single import ANY_JSON, Choice, Flag, Flags, Text
from triggerhub.admin.suggestions import SUGGESTED
from triggerhub.triggers import TYPES, TriggerSettings
from triggerhub.triggers.common_keys import PACING_KEYS
from triggerhub.values.docstrings import help_texts
from triggerhub.values.headings import Heading
from triggerhub.values.registry import Registry
from triggerhub.values.settings import Settings

LONG_TEXTS = {"shell", "query", "sql", "message", "json"}
MAY_BE_EMPTY = {"key", "null_values"}
MOST_SHOWN = 8  # Nested settings with more optional keys than this, such as a check, show only the keys in use.
LEADING = ("job", "description", "enabled")
INITIALS = re.compile(r"\b(url|json|sql|id)(?=s?\b)", re.IGNORECASE)


@cache
def group_of(settings: type[Settings], without: tuple[str, ...] = ()) -> Group:
    helps = help_texts(settings)
    fields = {field.alias or name: field for name, field in settings.model_fields.items()}
    keys = (
        Key(
            key,
            _shape(field.annotation, key, _default(field), field.is_required()),
            _label(key),
            mark_safe(re.sub(r"`(.+?)`", r"<code>\1</code>", escape(helps.get(key, "")))),
            field.is_required(),
            next((mark for mark in field.metadata if isinstance(mark, Heading)), None),
        )
        for key, field in fields.items()
        if key not in without
    )
    # What is required comes first, except for rows, which would push the rest out of sight.
    return Group(tuple(sorted(keys, key=lambda key: not key.required or isinstance(key.shape, Rows))))


def typed(registry: Registry[Any], without: tuple[str, ...] = ()) -> Typed:
    return Typed(registry.key, tuple(registry), partial(_typed_group, registry, without))


def _typed_group(registry: Registry[Any], without: tuple[str, ...], name: str) -> Group:
    """The choice first, then the keys of this one type, then those that all types have."""
    settings: type[Settings] = registry[name]
    common = frozenset.intersection(*(other.known_keys() for other in registry.values()))
    keys = {key.name: key for key in group_of(settings, (registry.key, *without)).keys}
    choice = Key(registry.key, Choice(tuple(registry), redraws=True), _label(registry.key), required=True)
    if issubclass(settings, TriggerSettings) and settings.needs_source:
        keys["source"] = replace(keys["source"], heading=None)
    leading = [keys.pop(key) for key in LEADING if key in keys]
    own = [key for key in keys.values() if key.required or key.name not in common]
    return Group((choice, *leading, *own, *(key for key in keys.values() if key not in own)))


def _default(field: FieldInfo) -> Any:
    """As a manifest would write it."""
    if field.default is PydanticUndefined:
        return None
    if isinstance(field.default, str | int | float | list | dict | None):
        return field.default
    return TypeAdapter(field.rebuild_annotation()).dump_python(field.default, mode="json")


def _label(key: str) -> str:
    return INITIALS.sub(lambda word: word[0].upper(), key.replace("_", " ").capitalize())


def _shape(annotation: Any, key: str, default: Any = None, required: bool = False) -> Shape:
    members = [member for member in _members(annotation) if member is not NoneType]
    if members == [TriggerSettings]:
        return typed(TYPES, without=("job", "for_each", *PACING_KEYS))
    if isinstance(members[0], type) and issubclass(members[0], Settings):
        keys = group_of(members[0]).keys
        return Sparse(keys) if len(keys) > MOST_SHOWN and not any(key.required for key in keys) else Group(keys)
    collections = {get_origin(member): member for member in members if get_origin(member) in (list, dict)}
    singles = [member for member in members if member not in collections.values()]
    required = required or len(members) > 1  # Whoever switches to a list wants a first row.
    ways = {"value": _single(singles, key, default)} if singles else {}
    if list in collections:
        item = _shape(get_args(collections[list])[0], "")
        options = tuple(filter(None, item.options)) if isinstance(item, Choice) else ()
        ways["list"] = (
            Flags(options, tuple(default or ()))
            if options
            else Rows(item, required=required, may_be_empty=key in MAY_BE_EMPTY)
        )
    if dict in collections:
        ways["mapping"] = Rows(_shape(get_args(collections[dict])[1], ""), named=True, required=required)
    return Either(ways) if len(ways) > 1 else ways.popitem()[1]


def _members(annotation: Any) -> Iterator[Any]:
    """The members of a union type, without their constraints."""
    if get_origin(annotation) is Annotated:
        yield from _members(get_args(annotation)[0])
    elif get_origin(annotation) in (Union, UnionType):
        for member in get_args(annotation):
            yield from _members(member)
    else:
        yield annotation


def _single(members: list[Any], key: str, default: Any) -> Shape:
    if members == [bool] and default is not None:
        return Flag(default)
    if len(members) == 1 and get_origin(members[0]) is Literal:
        return Choice(("",) * (default is None) + get_args(members[0]), default)
    types = frozenset(type for member in members for type in _json_types(member))
    return Text(types, default, long=key in LONG_TEXTS, suggests=key if key in SUGGESTED else "")


def _json_types(member: Any) -> set[type]:
    if get_origin(member) is Literal:
        return set(map(type, get_args(member)))
    known: dict[Any, set[type]] = {Any: set(ANY_JSON), bool: {bool}, int: {int}, float: {int, float}}
    return known.get(member, {str})  # Durations, times and the like are written as text.
