"""Who may do what, in which namespace."""

from dataclasses import dataclass

from triggerhub.values.errors import Forbidden

ROLES = VIEWER, OPERATOR, ADMIN = ("viewer", "operator", "admin")
EVERYWHERE = ""


@dataclass(frozen=True)
class Access:
    name: str
    roles: dict[str, str]
    """The role in each namespace, or in EVERYWHERE."""

    def namespaces(self, role: str) -> set[str]:
        return {namespace for namespace, held in self.roles.items() if ROLES.index(held) >= ROLES.index(role)}

    def allows(self, role: str, namespace: str = EVERYWHERE) -> bool:
        return not self.namespaces(role).isdisjoint((namespace, EVERYWHERE))

    def require(self, role: str, namespace: str = EVERYWHERE) -> None:
        if not self.allows(role, namespace):
            place = f"namespace '{namespace}'" if namespace else "all namespaces"
            raise Forbidden(f"This takes the {role} role in {place}.")


# Whoever runs the command line holds the database and the keys already.
COMMAND_LINE = Access("command line", {EVERYWHERE: ADMIN})
HUB = Access("hub", {EVERYWHERE: ADMIN})
