"""What composite and upstream triggers share: several inputs, joined by `and` or `or`."""

from collections import Counter
from functools import cached_property
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, model_validator

from triggerhub.triggers.base import Join, TriggerSettings
from triggerhub.values.data import or_just_one
from triggerhub.values.durations import Period
from triggerhub.values.names import Name
from triggerhub.values.settings import Misplaced, policy

Mode = Annotated[Literal["and", "or"], BeforeValidator(lambda mode: str(mode).lower())]


class Joining(TriggerSettings):
    mode: Mode = "or"
    """`or` fires for each input; `and` fires once when all have fired, and uses them up."""
    key: Annotated[list[Name], or_just_one()] | None = None
    """The arguments on which inputs must agree, such as the day. An empty list lets any run pair with any."""
    within: Period | None = None
    """Under `and`, inputs expire when they are older than this."""

    def inputs(self) -> dict[str, dict[str, bool]]:
        """For each input, the arguments that it gives and whether it always does."""
        raise NotImplementedError

    @cached_property
    def join(self) -> Join | None:
        return Join(tuple(self.inputs()), tuple(self.key_names), self.within) if self.mode == "and" else None

    @property
    def key_names(self) -> list[str]:
        return self.key or []

    @property
    def lacks_key(self) -> bool:
        return self.mode == "and" and self.key is None

    def supplied(self) -> dict[str, bool]:
        inputs = self.inputs().values()
        enough = any if self.mode == "and" else all
        names = {name for given in inputs for name in given}
        own = super().supplied()
        return own | {name: own.get(name) or enough(given.get(name) for given in inputs) for name in names}

    @model_validator(mode="after")
    @policy
    def _check_inputs_agree(self) -> Self:
        inputs = self.inputs()
        for input, given in inputs.items():
            if missing := [name for name in self.key_names if not given.get(name)]:
                raise Misplaced("key", f"input '{input}' must map '{missing[0]}', and not as optional")
        counts = Counter(name for given in inputs.values() for name in given if name not in self.key_names)
        if self.mode == "and" and (twice := [name for name, count in counts.items() if count > 1]):
            both = " and ".join(f"'{input}'" for input, given in inputs.items() if twice[0] in given)
            raise Misplaced("key", f"'{twice[0]}' is mapped by {both}; map it once, or add it to the key")
        return self

    def awaited(self) -> str:
        inputs = f" {self.mode} ".join(self.inputs())
        return inputs + (f", for the same {' and '.join(self.key)}" if self.key and self.join else "")

    def summary(self) -> str:
        return f"After {self.awaited()}"


def with_empty_key(data: dict[str, Any]) -> dict[str, Any]:
    """In specs of version 1, a join without a key pairs any run with any."""
    return data | {"key": data.get("key", [])}
