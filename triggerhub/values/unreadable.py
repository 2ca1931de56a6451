"""What stands in for a stored definition that no longer parses, so that it can be shown, replaced and removed."""

from contextlib import suppress
from typing import Any, Self, cast

from pydantic import PrivateAttr

from triggerhub.values.errors import Invalid
from triggerhub.values.settings import Settings, without_policy


class Unreadable(Settings):
    _cause: str = PrivateAttr("")
    _shape: dict[str, Any] = PrivateAttr({})

    @classmethod
    def of(cls, noun: str, shape: dict[str, Any], error: Invalid, **known: Any) -> Self:
        """Build the placeholder, keeping each key that this class knows and that still parses alone."""
        kept = {}
        for key in (shape.keys() & cls.model_fields.keys()) - known.keys():
            with suppress(Invalid), without_policy():
                kept[key] = getattr(cls.parse(known | {key: shape[key]}), key)
        stand_in = cls.model_construct(**kept, **known)
        causes = "; ".join(str(error).splitlines()).rstrip(".?")
        stand_in._cause, stand_in._shape = f"The {noun}'s stored definition cannot be read ({causes}).", shape
        return cast(Self, stand_in)

    @property
    def unreadable(self) -> str:
        return self._cause

    def dump(self) -> dict[str, Any]:
        return self._shape
