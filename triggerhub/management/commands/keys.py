import os
import secrets
from argparse import ArgumentParser
from typing import Any

from django.conf import settings

from triggerhub.actions.applying import Applied
from triggerhub.config.secrets import forget_unreadable, reencrypt
from triggerhub.management import applying
from triggerhub.management.base import HubCommand
from triggerhub.management.following import hub_is_running
from triggerhub.runtime.home import write_private
from triggerhub.values.errors import Conflict


class Command(HubCommand):
    help = "Rotate the key that encrypts secrets, or recover from a lost one."
    needs_hub = False

    def add_arguments(self, parser: ArgumentParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)
        self.add_action(
            actions, "rotate", "put every secret under TRIGGERHUB_SECRET_KEY, or under a new key in the home"
        )
        self.add_action(actions, "forget", "remove the secrets that no key opens, and generate new webhook tokens")

    def perform(self, **options: Any) -> None:
        self.open_hub(check_key=options["action"] == "rotate")
        if options["action"] == "forget":
            report = forget_unreadable()
            self.show(Applied(report).dump(), *applying.diff(report), *applying.summary(report))
        else:
            count = reencrypt() if os.environ.get("TRIGGERHUB_SECRET_KEY") else _replace_home_key()
            self.show({"secrets": count}, f"{count} secrets are now under the newest key.")


def _replace_home_key() -> int:
    """The file holds both keys until every secret is under the new one, so a crash in between loses nothing."""
    if any(hub_is_running(role) for role in ("web", "worker")):
        raise Conflict("Stop the hub first: it would go on with the old key.")
    keys = [secrets.token_urlsafe(48), settings.SECRET_KEY, *settings.SECRET_KEY_FALLBACKS]
    write_private(settings.HUB_KEY_FILE, "\n".join(keys).encode())
    settings.SECRET_KEY, *settings.SECRET_KEY_FALLBACKS = keys
    count = reencrypt()
    write_private(settings.HUB_KEY_FILE, f"{keys[0]}\n".encode())
    return count
