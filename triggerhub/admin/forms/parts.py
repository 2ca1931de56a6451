"""The base class for shapes, and the `Part` that binding a shape produces."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

from triggerhub.values.headings import Heading
from triggerhub.values.paths import MISSING

Inputs = Mapping[str, list[str]]


class Shape:
    template: ClassVar[str]

    @property
    def empty(self) -> Any:
        """The value of a row that was left blank."""
        return ""

    def takes(self, value: Any) -> bool:
        """Whether it can show this value."""
        raise NotImplementedError

    def inputs(self, value: Any, name: str) -> Inputs:
        raise NotImplementedError

    def bind(self, inputs: Inputs, name: str) -> Part:
        raise NotImplementedError


@dataclass(frozen=True)
class Key:
    """One key of some settings."""

    name: str
    shape: Shape
    label: str
    help: str = ""
    required: bool = False
    heading: Heading | None = None
    """The heading under which it is folded."""


@dataclass(frozen=True)
class Preview:
    """What the fields above it mean, as they are filled in now."""

    summary: str = ""
    lines: Sequence[str] = ()
    notes: Sequence[str] = ()


@dataclass(frozen=True)
class Fold:
    heading: Heading
    parts: list[Part]

    @property
    def in_use(self) -> bool:
        return any(part.filled or part.faulty for part in self.parts)

    @property
    def labels(self) -> list[str]:
        """The labels of its fields. A group with the same name as the heading is listed by its keys instead."""
        named = (part.children if part.key and part.key.label == self.heading.value else [part] for part in self.parts)
        return [part.key.label for parts in named for part in parts if part.key]


@dataclass
class Part:
    shape: Shape
    name: str
    """The name of its input."""
    value: Any = MISSING
    shown: Any = ""
    """What its input holds."""
    children: list[Part] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    place: str = ""
    """Its key or index in its parent's value."""
    key: Key | None = None
    row: str = ""
    """Its id among its parent's rows, which stays the same when rows are added, removed or moved."""
    opened: bool = False
    """True if the user added this key in a group that shows only the keys in use."""
    switch: Part | None = None
    """Chooses between the ways in which it can be written."""
    preview: Preview | None = None

    @property
    def unfolded(self) -> list[Part]:
        return self._under(None)

    @property
    def folds(self) -> list[Fold]:
        return [Fold(heading, parts) for heading in Heading if (parts := self._under(heading))]

    def _under(self, heading: Heading | None) -> list[Part]:
        return [child for child in self.children if child.key and child.key.heading is heading]

    @property
    def filled(self) -> bool:
        return self.value is not MISSING

    @property
    def template(self) -> str:
        return f"admin/parts/fields.html#{self.shape.template}"

    @property
    def has_lines(self) -> bool:
        """Whether the value has line breaks, which a one-line input would drop."""
        return "\n" in self.shown

    @property
    def faulty(self) -> bool:
        return bool(self.errors) or any(child.faulty for child in self.children)

    def show_error(self, place: str, cause: str) -> None:
        """Put an error at the part that is nearest to a dotted place."""
        for child in self.children:
            if child.place and f"{place}.".startswith(f"{child.place}."):
                return child.show_error(place[len(child.place) + 1 :], cause)
        return self.errors.append(f"{place}: {cause}" if place else cause[:1].upper() + cause[1:])


def below(name: str, key: object) -> str:
    return f"{name}.{key}" if name else str(key)


def text_at(inputs: Inputs, name: str, default: str = "") -> str:
    return (inputs.get(name) or [default])[-1].replace("\r\n", "\n").replace("\r", "\n")
