from argparse import ArgumentParser
from typing import Any

from triggerhub.actions.applying import ignore_secret_values
from triggerhub.config.definitions import Definitions, SecretSettings
from triggerhub.config.saving import save
from triggerhub.management import applying
from triggerhub.management.base import HubCommand
from triggerhub.runtime.home import prepare
from triggerhub.values.names import Address


class Command(HubCommand):
    help = "Check manifests as `apply` would on an empty hub. It needs no hub, and no secret's value."
    needs_hub = False

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("paths", nargs="+", metavar="PATH", help="a manifest, a folder, or - for standard input")
        applying.add_filling_arguments(parser)

    def perform(self, **options: Any) -> None:
        files = applying.files_of(self.caller, options["paths"], options)
        definitions = files.definitions()
        counts = {section: len(parsed) for section, parsed in definitions.sections.items() if parsed}
        elsewhere = _secrets_elsewhere(definitions)
        definitions.secrets |= dict.fromkeys(elsewhere, SecretSettings(value="unknown"))
        prepare()  # The entry point has given this command a temporary home.
        ignore_secret_values(definitions)
        with files.locating_errors():
            warnings = save(definitions, self.access, dry_run=True).warnings
        warnings += [
            f"secrets.{address}: It is not in these files, so the hub has to have it." for address in elsewhere
        ]
        tally = ", ".join(f"{count} in {section}" for section, count in counts.items()) or "nothing is defined"
        self.show(
            {"counts": counts, "warnings": warnings}, *(f"warning: {one}" for one in warnings), f"Valid: {tally}."
        )


def _secrets_elsewhere(definitions: Definitions) -> list[Address]:
    """The secrets that are used but get no value from these files, as after `export`."""
    used = {
        Address(address.namespace, name)
        for parsed in definitions.sections.values()
        for address, settings in parsed.items()
        for name in getattr(settings, "secret_names", ())
    }
    given = {address for address, secret in definitions.secrets.items() if secret.is_given}
    generated = {
        Address(address.namespace, name)
        for address, trigger in definitions.triggers.items()
        if (name := trigger.generated_secret(address.name))
    }
    return sorted((used | definitions.secrets.keys()) - given - generated)
