"""Names of namespaces, jobs, triggers, sources and secrets, and references to them."""

import re
from typing import Annotated, NamedTuple

from pydantic import AfterValidator

DEFAULT_NAMESPACE = "default"
NAME = re.compile(r"[A-Za-z][A-Za-z0-9_-]{0,99}")


def check_name(name: str) -> str:
    if not isinstance(name, str) or not NAME.fullmatch(name):
        raise ValueError(f"'{name}' is not a name: start with a letter, then up to 99 letters, digits, '-' or '_'")
    return name


def _check_reference(reference: str) -> str:
    for part in reference.split(":", 1):
        check_name(part)
    return reference


class Address(NamedTuple):
    namespace: str
    name: str

    @classmethod
    def of(cls, reference: str, namespace: str = DEFAULT_NAMESPACE) -> Address:
        """`name` or `namespace:name`, as written inside the given namespace."""
        other, _, name = reference.rpartition(":")
        return cls(other or namespace, name)

    def within(self, namespace: str) -> str:
        """As it is written inside that namespace."""
        return self.name if self.namespace == namespace else f"{self.namespace}:{self.name}"

    def __str__(self) -> str:
        return self.within(DEFAULT_NAMESPACE)


Name = Annotated[str, AfterValidator(check_name)]
Reference = Annotated[str, AfterValidator(_check_reference)]
