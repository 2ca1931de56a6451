"""Describes in words when a trigger that follows other jobs fires."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from triggerhub.triggers.joining import Joining
from triggerhub.triggers.upstream import UpstreamTrigger

ENDINGS = {"success": "success", "failed": "failure", "stopped": "stop"}


class Phrase(NamedTuple):
    text: str
    is_job: bool = False


def ending(statuses: Collection[str]) -> str:
    """Such as "on failure or stop". Empty for success alone, which goes without saying."""
    if set(statuses) == {"success"}:
        return ""
    nouns = [noun for status, noun in ENDINGS.items() if status in statuses]
    return "on any end" if len(nouns) == len(ENDINGS) else f"on {' or '.join(nouns)}"


def condition(settings: Joining) -> Iterator[Phrase]:
    """Such as "(left or right) and approval", in pieces so that the jobs can be links."""
    for index, input in enumerate(_inputs(settings)):
        if index:
            yield Phrase(f" {settings.mode} ")
        yield from input


def _inputs(settings: Joining) -> Iterator[list[Phrase]]:
    for upstream in settings.upstreams if isinstance(settings, UpstreamTrigger) else ():
        when = ", ".join(filter(None, ["all items" * (upstream.wait == "all"), ending(upstream.statuses)]))
        yield [Phrase(upstream.job, is_job=True), Phrase(when and f" ({when})")]
    for name, child in settings.children.items():
        if not isinstance(child, Joining):
            yield [Phrase(name)]
        elif len(child.inputs()) == 1:
            yield list(condition(child))
        else:
            yield [Phrase("("), *condition(child), Phrase(")")]
