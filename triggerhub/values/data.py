"""JSON from outside: reading it, and making sure that both databases can store it."""

import hashlib
import json
import math
import re
from typing import Annotated, Any, NoReturn

from pydantic import BeforeValidator

MAX_DEPTH = 64
UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


def load_json(raw: bytes) -> Any:
    try:
        value = json.loads(raw.decode("utf-8-sig"), parse_constant=_refuse_constant)
        if raw.count(b"[") + raw.count(b"{") > MAX_DEPTH:
            _refuse_deep_nesting(value)
        return value
    except UnicodeDecodeError as error:
        raise ValueError(f"not UTF-8 text (at byte {error.start})") from None
    except RecursionError:
        raise ValueError(f"JSON that is nested more than {MAX_DEPTH} levels deep") from None
    except ValueError as error:
        raise ValueError(f"not valid JSON ({str(error).partition(';')[0]})") from None


def _refuse_deep_nesting(value: Any) -> None:
    level: list[Any] = [[value]]
    for _ in range(MAX_DEPTH + 1):
        items = (item for outer in level for item in (outer.values() if isinstance(outer, dict) else outer))
        if not (level := [item for item in items if isinstance(item, (dict, list))]):
            return
    raise RecursionError


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not a JSON number")


def check_storable(value: Any, depth: int = 0) -> None:
    """JSON allows things that PostgreSQL, an environment variable or another JSON reader does not."""
    if isinstance(value, str):
        if found := UNSTORABLE.search(value):
            raise ValueError("holds a NUL character (\\u0000)" if found[0] == "\0" else "holds a lone surrogate")
    elif isinstance(value, int | float):
        if abs(value) > 1e300 or math.isnan(value):
            raise ValueError("holds a number that is too large or not finite")
    elif isinstance(value, dict | list):
        if depth >= MAX_DEPTH:
            raise ValueError(f"is nested more than {MAX_DEPTH} levels deep")
        for item in [*value, *value.values()] if isinstance(value, dict) else value:
            check_storable(item, depth + 1)
    elif value is not None:
        raise ValueError(f"holds a {type(value).__name__}, which is not JSON data")


def storable_text(text: str) -> str:
    return UNSTORABLE.sub("\ufffd", text)


def canonical(value: Any) -> str:
    """Equal data gives equal text."""
    return json.dumps(value, sort_keys=True, separators=(",", ":"), ensure_ascii=False)


def short_hash(value: Any) -> str:
    """Equal data gives the same 32 characters. They are stored as keys, so this must not change."""
    return hashlib.sha256(canonical(value).encode()).hexdigest()[:32]


def whole_as_int(value: Any) -> Any:
    """Turn 1.0 into 1, so that both give the same key."""
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _as_list(value: Any) -> Any:
    """One text where a list of them is expected."""
    return [value] if isinstance(value, str) else value


def or_just_one(item: Any = str) -> BeforeValidator:
    return BeforeValidator(_as_list, json_schema_input_type=list[item] | item)


def _as_written(value: Any) -> Any:
    if isinstance(value, bool):
        return str(value).lower()
    return str(value) if isinstance(value, int | float) else value


# YAML reads `[sleep, 5]` and `[false]` as a number and a boolean; people mean text.
Text = Annotated[str, BeforeValidator(_as_written, json_schema_input_type=str | float | bool)]
