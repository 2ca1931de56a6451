"""Whether a trigger that the hub would accept could also fire."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from monitoring.conditions import ending
from monitoring.dashboard.forms.upstreams import ARGUMENTS, ITEMS, OUTPUTS, Candidate
from triggerhub.values.parameters import Parameter

VARYING = (ARGUMENTS, OUTPUTS, ITEMS, "$.status")


class Feed(NamedTuple):
    """Where one upstream gets one argument."""

    upstream: Candidate
    statuses: list[str]
    path: str
    typed: bool
    """True if the user typed the output's name, so it is assumed to exist."""

    @property
    def lacking(self) -> list[str]:
        return self.upstream.lacking(self.path, self.statuses)


class Finding(NamedTuple):
    text: str
    blocks: bool = True


class Argument(NamedTuple):
    name: str
    parameter: Parameter
    feeds: list[Feed]
    constant: Any
    from_all: bool
    """Whether every upstream maps it."""
    item_path: str = ""
    """The part of each item that gives it, under `for_each`."""

    @property
    def may_pair(self) -> bool:
        """Whether it looks like a good join key, judging by the mappings and recent runs."""
        if any(not feed.path.startswith((ARGUMENTS, OUTPUTS)) for feed in self.feeds) or self._always_differed():
            return False
        return all(feed.path.startswith(ARGUMENTS) or feed.upstream.values(feed.path) for feed in self.feeds)

    def review(self, joined: bool, is_key: bool) -> Iterator[Finding]:
        name, has_constant = self.name, self.constant is not None
        if self.item_path:
            if self.feeds or has_constant:
                yield Finding(f"Each item gives '{name}'. Clear its other mapping or its constant.")
            return
        if self.parameter.required and not has_constant and not (self.feeds if joined else self.from_all):
            yield Finding(f"Map '{name}' from {'an' if joined else 'every'} upstream, or give it a constant.")
        for feed in self.feeds:
            yield from self._review_feed(feed, has_constant)
        if is_key:
            yield from self._review_key()
        elif joined and len(self.feeds) > 1:
            pair = ", or pair runs by it" if self.from_all else ""
            yield Finding(f"Several upstreams give '{name}', each its own. Map it from only one{pair}.")
        certain = [feed for feed in self.feeds if not feed.path.startswith(OUTPUTS)]
        if has_constant and (is_key or (certain if joined else self.from_all and certain == self.feeds)):
            yield Finding(f"The constant for '{name}' would never be used. Clear it, or its mapping.")

    def _review_feed(self, feed: Feed, has_constant: bool) -> Iterator[Finding]:
        job = feed.upstream.job
        if cause := feed.upstream.misfit(feed.path, self.parameter):
            yield Finding(f"{feed.path} of {job} does not fit: '{self.name}' {cause}.")
        elif feed.lacking and not has_constant:
            unseen = " ".join(filter(None, (f"{job} has not given {feed.path}", ending(feed.lacking), "yet.")))
            if feed.typed or feed.lacking == ["success"]:
                yield Finding(f"{unseen} A run that lacks it starts nothing.", blocks=False)
            else:
                yield Finding(f"{unseen} Map '{self.name}' from something else, or give it a constant to fall back on.")

    def _review_key(self) -> Iterator[Finding]:
        fixed = [feed for feed in self.feeds if not feed.path.startswith(VARYING)]
        if self._always_differed() or any(feed.path == "$.execution_id" for feed in fixed):
            never = fixed == self.feeds or any(feed.path == "$.execution_id" for feed in fixed)
            text = f"The upstreams have never agreed on '{self.name}', and it fires only when they do."
            yield Finding(text, blocks=never)

    def _always_differed(self) -> bool:
        first, *others = known = [feed.upstream.values(feed.path) for feed in self.feeds]
        return all(known) and not any(all(value in values for values in others) for value in first)
