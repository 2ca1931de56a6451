"""The docstring under each field, as help text. Read on demand: pydantic would parse the source at every start."""

import ast
import inspect
import sys
from datetime import timedelta
from functools import cache
from itertools import pairwise
from typing import Any

from pydantic import BaseModel

from triggerhub.values.durations import format_duration


def help_texts(model: type[BaseModel]) -> dict[str, str]:
    """Each field's help text, by the key that users write."""
    texts: dict[str, str] = {}
    for ancestor in reversed(model.__mro__[: model.__mro__.index(BaseModel)]):
        texts |= _docstrings(ancestor.__module__).get(ancestor.__name__, {})
    return {field.alias or name: texts[name] for name, field in model.model_fields.items() if name in texts}


def describe_properties(schema: dict[str, Any], model: type[BaseModel]) -> None:
    for key, text in help_texts(model).items():
        schema["properties"][key]["description"] = text
    for name, field in model.model_fields.items():
        if isinstance(field.default, timedelta):  # Pydantic would write it in ISO 8601, which we do not read.
            schema["properties"][name]["default"] = format_duration(field.default)


@cache
def _docstrings(module: str) -> dict[str, dict[str, str]]:
    classes = (
        node for node in ast.parse(inspect.getsource(sys.modules[module])).body if isinstance(node, ast.ClassDef)
    )
    return {
        node.name: {
            ast.unparse(field.target): " ".join(ast.literal_eval(text.value).split())
            for field, text in pairwise(node.body)
            if isinstance(field, ast.AnnAssign) and isinstance(text, ast.Expr)
        }
        for node in classes
    }
