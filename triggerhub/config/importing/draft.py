"""A manifest being built by an import, with notes on what could not be imported."""

import itertools
import re
from dataclasses import dataclass, field
from typing import Any

from django.utils.text import slugify

from triggerhub.config.definitions import check_definition
from triggerhub.config.documents import dump_documents
from triggerhub.jobs import KINDS
from triggerhub.triggers import TYPES
from triggerhub.values.errors import Invalid
from triggerhub.values.placeholders import names_in

Data = dict[str, Any]
PAUSED = "Every trigger starts paused. Switch its old schedule off, then enable it."


class NotImported(Exception):
    """Why a line or row cannot become a trigger."""


@dataclass
class Draft:
    secrets: dict[str, Data] = field(default_factory=dict)
    jobs: dict[str, Data] = field(default_factory=dict)
    triggers: dict[str, Data] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def add(self, title: str, job: Data, trigger: Data) -> str:
        """A job and its paused trigger, checked as `apply` checks them. Gives the name that they share."""
        name = self._free_name(title)
        # Neither cron nor beat waits for the last run to end.
        trigger = {"type": trigger["type"], "job": name, **trigger, "when_busy": "allow", "enabled": False}
        try:
            check_definition(job)
            KINDS.parse(job)
            TYPES.parse(trigger)
        except Invalid as error:
            raise NotImported("; ".join(error.fields.values())) from None
        self.jobs[name], self.triggers[name] = job, trigger
        return name

    def note(self, place: str, text: str) -> None:
        self.notes.append("".join(letter if letter.isprintable() else " " for letter in f"{place}: {text}"))

    def manifest(self, namespace: str) -> Data:
        secrets = {"secrets": self.secrets} if self.secrets else {}
        return {"namespace": namespace, **secrets, "jobs": self.jobs, "triggers": self.triggers}

    def as_yaml(self, namespace: str) -> str:
        comments = "".join(f"# {line}\n" for line in (PAUSED, *self.notes))
        return comments + dump_documents([self.manifest(namespace)])

    def _free_name(self, title: str) -> str:
        stem = slugify(re.sub(r"[./:]", " ", title.casefold()))[:60].rstrip("-_")
        stem = stem if stem[:1].isalpha() else f"job-{stem}".rstrip("-")
        numbered = (f"{stem}-{number}" for number in itertools.count(2))
        return next(name for name in itertools.chain([stem], numbered) if name not in self.jobs)


def refuse_placeholders(data: Any, what: str) -> None:
    for name in names_in(data):
        raise NotImported(f"the hub would take {{{{ {name} }}}} in its {what} for a placeholder")
