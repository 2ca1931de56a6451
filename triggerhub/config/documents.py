"""Reading and writing YAML, which includes JSON."""

import re
from collections.abc import Hashable
from typing import Any, NoReturn

import yaml
from yaml.constructor import ConstructorError

from triggerhub.values import given_files
from triggerhub.values.errors import Invalid

MAX_BYTES = given_files.MAX_BYTES
MAX_NESTING = 100
MOST_VALUES = 10_000_000
PLAIN_SCALARS = {  # Not YAML 1.1's, which reads `no` as false, 22:00 as 1320 and 010 as 8.
    "null": (r"~|null|Null|NULL|", [*"~nN", ""]),
    "bool": (r"true|True|TRUE|false|False|FALSE", "tTfF"),
    "int": (r"0|-?[1-9][0-9]{0,30}", "-0123456789"),
    "float": (r"-?(0|[1-9][0-9]*)(\.[0-9]+([eE][-+]?[0-9]+)?|[eE][-+][0-9]+)", "-0123456789"),
    "merge": ("<<", "<"),
}


class WrittenFloat(float):
    """Remembers its spelling, in case 3.10 was meant as text."""

    written: str

    def __str__(self) -> str:
        return self.written


class Loader(yaml.CSafeLoader):
    yaml_implicit_resolvers: dict[Any, Any] = {}

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        seen = set()
        for key, _ in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise ConstructorError(None, None, "a value that starts with {{ has to be quoted", key.start_mark)
            if key.value in seen:
                raise ConstructorError(None, None, f"the key '{key.value}' is given twice", key.start_mark)
            seen.add(key.value)
        return {str(key): value for key, value in super().construct_mapping(node, deep).items()}

    def construct_written_float(self, node: yaml.ScalarNode) -> float:
        number = WrittenFloat(node.value)
        number.written = node.value
        return number


for tag, (form, first_characters) in PLAIN_SCALARS.items():
    Loader.add_implicit_resolver(f"tag:yaml.org,2002:{tag}", re.compile(f"(?:{form})\\Z"), first_characters)
Loader.add_constructor("tag:yaml.org,2002:float", Loader.construct_written_float)


def load_documents(raw: bytes) -> list[Any]:
    if len(raw) > MAX_BYTES:
        raise Invalid({"": f"the file is larger than {MAX_BYTES >> 20} MiB"})
    try:
        _check_shape(raw)
        return [document for document in yaml.load_all(raw, Loader) if document is not None]
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise Invalid({f"line {line}": f"not valid YAML: {error.problem}{_hint(raw, line, error)}"}) from None
    except (yaml.YAMLError, ValueError, KeyError) as error:  # The last two from a tag, such as !!bool.
        raise Invalid({"": f"not valid YAML in UTF-8: {str(error).splitlines()[0]}"}) from None


def _check_shape(raw: bytes) -> None:
    """Check depth and size before loading: the C parser recurses without limit, and aliases can expand hugely."""
    sizes: dict[str | None, tuple[int, int] | None] = {}  # The values and characters of each anchor; None while open.
    open_collections: list[tuple[str | None, int, int]] = []
    values = characters = 0
    for event in yaml.parse(raw, Loader):
        size: tuple[int, int] | None = (1, 0)
        if isinstance(event, yaml.AliasEvent):
            size = sizes.get(event.anchor, size)
        elif isinstance(event, yaml.ScalarEvent):
            size = sizes[event.anchor] = (1, len(event.value))
        elif isinstance(event, yaml.CollectionStartEvent):
            open_collections.append((event.anchor, values, characters))
            sizes[event.anchor] = None
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, values_before, characters_before = open_collections.pop()
            sizes[anchor] = (values - values_before, characters - characters_before)
        if size is None:
            _refuse(event, "an alias inside its own anchor")
        values, characters = values + size[0], characters + size[1]
        if len(open_collections) > MAX_NESTING or values > MOST_VALUES:
            _refuse(event, f"more than {MAX_NESTING} levels of nesting or {MOST_VALUES:,} values")
        if characters > MAX_BYTES:
            _refuse(event, f"more than {MAX_BYTES >> 20} MiB with its aliases written out")


def _refuse(event: yaml.Event, problem: str) -> NoReturn:
    raise ConstructorError(None, None, problem, event.start_mark)  # type: ignore[arg-type]


def _hint(raw: bytes, line: int, error: yaml.MarkedYAMLError) -> str:
    text = b"".join(raw.splitlines()[line - 1 : line])
    if "\N{NO-BREAK SPACE}".encode() in b"".join(raw.splitlines()[max(0, line - 2) : line]):
        return "; a no-break space (U+00A0) stands here or on the line above, where a space may be meant"
    if re.match(rb" *\t", text):
        return "; indent with spaces, not tabs"
    return "; quote a value that starts with *, @ or {{" if re.search(rb"[:,\[-] *([*@]|\{\{)", text) else ""


def line_of(raw: bytes, place: str) -> int | None:
    """The line of a dotted key path in a one-document file, or of its nearest parent that exists."""
    nodes = list(yaml.compose_all(raw, Loader))
    node, line = nodes[0] if len(nodes) == 1 else None, None
    for part in place.split("."):
        if isinstance(node, yaml.MappingNode):
            found = [(key, value) for key, value in node.value if key.value == part.rpartition(":")[2]]
        elif isinstance(node, yaml.SequenceNode):
            found = [(item, item) for index, item in enumerate(node.value) if str(index) == part]
        else:
            break
        if not found:
            break
        line, node = found[0][0].start_mark.line + 1, found[0][1]
    return line


class Dumper(yaml.CSafeDumper):
    def represent_text(self, text: str) -> yaml.ScalarNode:
        numeric = re.fullmatch(PLAIN_SCALARS["float"][0], text)
        return self.represent_scalar("tag:yaml.org,2002:str", text, "|" if "\n" in text else "'" if numeric else None)

    def ignore_aliases(self, data: Any) -> bool:
        return True


Dumper.add_representer(str, Dumper.represent_text)


def dump_documents(documents: list[Any]) -> str:
    return yaml.dump_all(documents, Dumper=Dumper, sort_keys=False, allow_unicode=True, width=120)
