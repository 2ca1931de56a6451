"""The JSONPath library with a limit on its work: a short path can otherwise take hours or gigabytes.

Work is counted in steps rather than seconds, so that a payload gets the same answer on a busy machine.
"""

import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from jsonpath import JSONPathEnvironment, JSONPathMatch, NodeList, Parser
from jsonpath._iregexp import check_iregexp, map_iregexp
from jsonpath.function_extensions import Match
from jsonpath.segments import JSONPathChildSegment, JSONPathRecursiveDescentSegment, JSONPathSegment
from jsonpath.stream import TokenStream

from triggerhub.values.parameters import ArgumentError
from triggerhub.values.patterns import PatternTooLarge, has_match

BASE_STEPS = 50_000  # A step takes a microsecond or two.
MAX_EXTRA_STEPS = 2_000_000  # Up to this, one more for each character of the payload.
STEPS_PER_SECOND = 500_000
CHARACTERS_PER_STEP = 20


class Budget:
    def __init__(self, path: str, payload: Any) -> None:
        self._path, self._payload = path, payload
        self._left = BASE_STEPS
        self._extended = False

    def spend(self, steps: int) -> None:
        self._left -= steps
        if self._left < 0 and not self._extended:  # Few queries get here, so only they measure the payload.
            self._left += min(len(str(self._payload)), MAX_EXTRA_STEPS)
            self._extended = True
        if self._left < 0:
            raise self.exceeded()

    def spend_on(self, value: Any) -> None:
        """Charge the steps for reading or copying the whole value."""
        self.spend(len(str(value)) // CHARACTERS_PER_STEP)

    def exceeded(self) -> ArgumentError:
        return ArgumentError(f"{self._path} takes too much work on this payload; make it narrower.", "invalid_payload")


_budget = ContextVar[Budget]("budget")


@contextmanager
def limited(path: str, payload: Any) -> Iterator[Budget]:
    with _budget.set(budget := Budget(path, payload)):
        yield budget


class Node(JSONPathMatch):
    """Keeps neither its path nor its children: a long key would be copied for each value below it."""

    __slots__ = ()

    @classmethod
    def of(cls, value: object, root: Any) -> Node:
        return cls(filter_context={}, obj=value, parent=None, path="", parts=(), root=root)

    def new_child(self, obj: object, key: int | str) -> Node:
        _budget.get().spend(1)
        return Node.of(obj, self.root)

    def add_child(self, *children: JSONPathMatch) -> None:
        pass


def _select(segment: JSONPathSegment, value: object, root: Any) -> Iterator[JSONPathMatch]:
    _budget.get().spend(len(segment.selectors))
    node = Node.of(value, root)
    for selector in segment.selectors:
        yield from selector.resolve(node)


class Children(JSONPathChildSegment):
    def resolve(self, nodes: Iterable[JSONPathMatch]) -> Iterator[JSONPathMatch]:
        for node in nodes:
            yield from _select(self, node.obj, node.root)


class Descendants(JSONPathRecursiveDescentSegment):
    def resolve(self, nodes: Iterable[JSONPathMatch]) -> Iterator[JSONPathMatch]:
        for node in nodes:
            pending = [node.obj] if isinstance(node.obj, dict | list) else []
            while pending:
                value = pending.pop()
                _budget.get().spend(len(value) // 10)
                yield from _select(self, value, node.root)
                items = value.values() if isinstance(value, dict) else value
                pending += [item for item in reversed(items) if isinstance(item, (dict, list))]


class CountingParser(Parser):
    def parse_query(self, stream: TokenStream) -> Iterator[JSONPathSegment]:
        for segment in super().parse_query(stream):
            counting = Children if isinstance(segment, JSONPathChildSegment) else Descendants
            yield counting(env=self.env, token=segment.token, selectors=segment.selectors)


class TimedMatch(Match):
    """`match` and `search`. Their pattern may come from the payload."""

    def __init__(self, whole: bool) -> None:
        self._whole = whole

    def __call__(self, value: object, pattern: object) -> bool:
        if not (isinstance(value, str) and isinstance(pattern, str)):
            return False
        budget, began = _budget.get(), time.thread_time()
        budget.spend(len(pattern) // CHARACTERS_PER_STEP)
        try:
            found = check_iregexp(pattern) and has_match(
                map_iregexp(pattern, escape_anchors=False, wrap=False), value, self._whole
            )
        except PatternTooLarge, TimeoutError:
            raise budget.exceeded() from None
        except ValueError:  # RFC 9535 says that an invalid pattern matches nothing.
            found = False
        budget.spend(int((time.thread_time() - began) * STEPS_PER_SECOND))
        return found


class Environment(JSONPathEnvironment):
    parser_class = CountingParser

    def setup_function_extensions(self) -> None:
        super().setup_function_extensions()
        self.function_extensions |= {"match": TimedMatch(whole=True), "search": TimedMatch(whole=False)}

    def is_truthy(self, obj: object) -> bool:
        _budget.get().spend(1)
        return super().is_truthy(obj)

    def compare(self, left: object, operator: str, right: object) -> bool:
        budget = _budget.get()
        budget.spend(1)
        if isinstance(left, dict | list) and type(left) is type(right) is not NodeList:
            budget.spend_on(left)
        return super().compare(left, operator, right)
