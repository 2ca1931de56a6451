"""Settings classes by the value of one key, such as a trigger's `type`."""

from typing import Any

from triggerhub.values.errors import Invalid, suggest
from triggerhub.values.settings import Settings


class Registry[S: Settings](dict[str, type[S]]):
    def __init__(self, key: str, *classes: type[S]) -> None:
        self.key = key
        for settings in classes:
            self.add(settings)

    def add(self, settings: type[S]) -> None:
        self[settings.model_fields[self.key].default] = settings

    @staticmethod
    def spelled(name: Any) -> str:
        """Normalize a name, so that Cron and data-change become cron and data_change."""
        return str(name).lower().replace("-", "_")

    def migrated(self, data: dict[str, Any], version: int) -> dict[str, Any]:
        settings = self.get(str(data.get(self.key)))
        return settings.migrated(data, version) if settings else data

    def parse(self, data: Any) -> S:
        if not isinstance(data, dict):
            raise Invalid({"": "must be a mapping of keys to values"})
        name = data.get(self.key)
        if name is None:
            raise Invalid({self.key: f"is required: one of {', '.join(self)}"})
        if (known := self.spelled(name)) not in self:
            raise Invalid({self.key: f"unknown {self.key} '{name}'{suggest(str(name), self)}"})
        return self[known].parse(data | {self.key: known})
