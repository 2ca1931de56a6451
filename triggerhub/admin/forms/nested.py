"""The shapes that hold other shapes."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from triggerhub.admin.forms.parts import Inputs, Key, Part, Shape, below, text_at
from triggerhub.admin.forms.single import Choice
from triggerhub.values.paths import MISSING


@dataclass(frozen=True)
class Group(Shape):
    template = "group"

    keys: tuple[Key, ...]

    @property
    def empty(self) -> Any:
        return {}

    def takes(self, value: Any) -> bool:
        return isinstance(value, dict | str)

    def inputs(self, value: Any, name: str) -> Inputs:
        # A plain value is shorthand for the first key.
        values = value if isinstance(value, dict) else {self.keys[0].name: value}
        inputs: dict[str, list[str]] = {}
        for key in self.keys:
            if key.name in values and key.shape.takes(values[key.name]):
                inputs |= key.shape.inputs(values[key.name], below(name, key.name))
        return inputs

    def bind(self, inputs: Inputs, name: str) -> Part:
        children = [key.shape.bind(inputs, below(name, key.name)) for key in self.keys]
        for key, child in zip(self.keys, children, strict=True):
            child.key, child.place, child.opened = key, key.name, below(name, f"{key.name}:open") in inputs
        value = {child.place: child.value for child in children if child.filled}
        return Part(self, name, value or MISSING, children=children)


class Sparse(Group):
    """Draws only the keys that are in use, and offers the others by name."""

    template = "sparse"


@dataclass(frozen=True)
class Typed(Shape):
    """A group whose keys depend on one of them, such as a trigger's `type`."""

    key: str
    options: tuple[str, ...]
    group: Callable[[str], Group]
    """Called on demand, because composites can nest without limit."""

    def takes(self, value: Any) -> bool:
        return isinstance(value, dict)

    def inputs(self, value: Any, name: str) -> Inputs:
        return self._group(value.get(self.key)).inputs(value, name)

    def bind(self, inputs: Inputs, name: str) -> Part:
        return self._group(text_at(inputs, below(name, self.key))).bind(inputs, name)

    def _group(self, chosen: Any) -> Group:
        return self.group(chosen if chosen in self.options else self.options[0])


@dataclass(frozen=True)
class Rows(Shape):
    """A list, or with `named` a mapping."""

    template = "rows"

    item: Shape
    named: bool = False
    required: bool = False
    may_be_empty: bool = False
    """An empty list means something other than no list, so a box tells them apart."""

    def takes(self, value: Any) -> bool:
        return isinstance(value, dict if self.named else list)

    def inputs(self, value: Any, name: str) -> Inputs:
        inputs = {f"{name}:rows": list(map(str, range(len(value))))}
        if self.may_be_empty and not value:
            inputs[f"{name}:empty"] = ["on"]
        for row, (key, item) in enumerate(value.items() if self.named else enumerate(value)):
            inputs[f"{name}.{row}:name"] = [str(key)]
            if self.item.takes(item):
                inputs |= self.item.inputs(item, below(name, row))
        return inputs

    def bind(self, inputs: Inputs, name: str) -> Part:
        rows = dict.fromkeys(inputs.get(f"{name}:rows") or ["0"] * self.required)
        children, values = [], {}
        for index, row in enumerate(rows):
            child = self.item.bind(inputs, below(name, row))
            child.row, child.place = row, text_at(inputs, f"{name}.{row}:name") if self.named else str(index)
            children.append(child)
            if child.place in values:
                child.errors.append(f"'{child.place}' is listed twice.")
            elif child.place:
                values[child.place] = child.value if child.filled else self.item.empty
            elif child.filled:
                child.errors.append("This row needs a name.")
        if not values and self.may_be_empty and text_at(inputs, f"{name}:empty"):
            return Part(self, name, [])
        if not values or (self.required and not self.named and not any(child.filled for child in children)):
            return Part(self, name, children=children)
        return Part(self, name, values if self.named else list(values.values()), children=children)


@dataclass(frozen=True)
class Either(Shape):
    """A value that can be written in several ways, such as one name or a list of them."""

    ways: dict[str, Shape]

    def takes(self, value: Any) -> bool:
        return any(shape.takes(value) for shape in self.ways.values())

    def inputs(self, value: Any, name: str) -> Inputs:
        way = next(way for way, shape in self.ways.items() if shape.takes(value))
        return {f"{name}:as": [way], **self.ways[way].inputs(value, f"{name}:{way}")}

    def bind(self, inputs: Inputs, name: str) -> Part:
        switch = Choice(tuple(self.ways), redraws=True).bind(inputs, f"{name}:as")
        way = switch.shown if switch.shown in self.ways else next(iter(self.ways))
        part = self.ways[way].bind(inputs, f"{name}:{way}")
        part.switch = switch
        return part
