"""The list that a new trigger fans out over, judging by the latest runs of its upstreams."""

from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

from monitoring.dashboard.forms.chain_review import Finding
from monitoring.dashboard.forms.upstreams import MOST_PATHS, Candidate, leaves, objection, path_to
from triggerhub.values.parameters import Parameter
from triggerhub.values.paths import MISSING, find

ITEM, INDEX = "$.item", "$.index"
MOST_EXAMPLES = 20


class Items(NamedTuple):
    path: str
    upstreams: list[Candidate]

    @property
    def examples(self) -> list[Any]:
        lists = (value for upstream in self.upstreams for value in upstream.values(self.path))
        return list(islice((item for value in lists if isinstance(value, list) for item in value), MOST_EXAMPLES))

    def offers(self) -> list[tuple[str, str]]:
        fields = {key: value for item in self.examples if isinstance(item, dict) for key, value in item.items()}
        return [(ITEM, "The item itself"), *islice(leaves(ITEM, fields), MOST_PATHS), (INDEX, "Its index, from 0")]

    def suggestion(self, name: str, parameter: Parameter, is_only_gap: bool) -> str:
        """The item's field of the same name, or the item itself for the only parameter that lacks a value."""
        field = path_to(ITEM, name)
        paths = [field] if self._values(field) else [ITEM] * is_only_gap
        return next((path for path in paths if not self.misfit(path, parameter)), "")

    def misfit(self, path: str, parameter: Parameter) -> str:
        """Why the parameter would refuse this part of an item. Empty if it might fit."""
        return objection(Parameter(type=parameter.type), self._values(path))

    def review(self, joined: bool) -> Iterator[Finding]:
        """Under AND one upstream brings the list. Under OR each of them must."""
        lacking = [upstream for upstream in self.upstreams if self.path not in upstream.lists()]
        for upstream in lacking if not joined or lacking == self.upstreams else ():
            if upstream.values(self.path):
                yield Finding(f"{self.path} of {upstream.job} is not a list.")
            else:
                yield Finding(
                    f"{upstream.job} has not given {self.path} yet. A run that lacks it starts nothing.", blocks=False
                )

    def _values(self, path: str) -> list[Any]:
        found = (find(path, {"item": item, "index": 0}) for item in self.examples or [MISSING])
        return [value for value in found if value is not MISSING]
