"""Which role each of a sign-in provider's groups gives."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from triggerhub.values.names import NAME
from triggerhub.values.roles import EVERYWHERE, ROLES

# A group's name may hold commas and equals signs, as an LDAP name does.
ENTRY = re.compile(rf"\s*(.+?)\s*=\s*({'|'.join(ROLES)})(?::({NAME.pattern}))?\s*")


class GroupRole(NamedTuple):
    group: str
    role: str
    namespace: str


def parse_group_roles(text: str) -> list[GroupRole]:
    """From `group=role` or `group=role:namespace`, with semicolons between."""
    found = []
    for entry in filter(str.strip, text.split(";")):
        if not (match := ENTRY.fullmatch(entry)) or re.search(rf"=({'|'.join(ROLES)})(:[\w-]+)?\s*,", match[1]):
            raise ValueError(f"takes group=role or group=role:namespace, with semicolons between, not '{entry}'")
        found.append(GroupRole(match[1], match[2], match[3] or EVERYWHERE))
    return found


def highest(roles: Iterable[GroupRole]) -> dict[str, str]:
    """The highest role in each namespace."""
    return {one.namespace: one.role for one in sorted(roles, key=lambda one: ROLES.index(one.role))}
