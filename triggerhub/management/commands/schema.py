from typing import Any

from triggerhub.config.schema import manifest_schema
from triggerhub.management.base import HubCommand


class Command(HubCommand):
    help = "Print the JSON Schema of manifests, for editors to complete and check them."
    needs_hub = False

    def perform(self, **options: Any) -> None:
        self.print_json(manifest_schema())
