from argparse import ArgumentParser
from typing import Any

from triggerhub.config import tokens
from triggerhub.config.namespaces import warnings_about
from triggerhub.config.secrets import OVERLAP, rotate_token
from triggerhub.management.base import HubCommand
from triggerhub.models import Token, Trigger
from triggerhub.values.durations import parse_duration
from triggerhub.values.errors import Forbidden
from triggerhub.values.roles import ADMIN, EVERYWHERE, ROLES


class Command(HubCommand):
    help = "Create, list and revoke API tokens, and rotate a webhook trigger's."
    works_remotely = True

    def add_arguments(self, parser: ArgumentParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)
        create = self.add_action(actions, "create", "print a new API token; only its hash is stored")
        create.add_argument("name", help="what it is for")
        create.add_argument("--role", choices=ROLES, required=True)
        create.add_argument("--namespace", default=EVERYWHERE, help="left out, all namespaces")
        self.add_action(actions, "list", "list the API tokens")
        self.add_action(actions, "revoke", "remove an API token").add_argument("name")
        rotate = self.add_action(actions, "rotate", "print a new token for a webhook trigger")
        rotate.add_argument("trigger", help="its name or id")
        rotate.add_argument(
            "--overlap",
            type=parse_duration,
            default=OVERLAP,
            metavar="DURATION",
            help="how long the old one is still accepted (1d)",
        )

    def perform(self, **options: Any) -> None:
        if options["action"] == "create":
            if self.caller.is_remote:
                raise Forbidden("A token cannot make another, which would outlive its revocation; use the admin.")
            token = tokens.create(
                self.access, Token(name=options["name"], role=options["role"], namespace=options["namespace"])
            )
            for warning in warnings_about(self.access, [options["namespace"]]):
                self.stderr.write(warning)
            self.show({"token": token}, token)
        elif options["action"] == "rotate":
            token = rotate_token(
                self.access, Trigger.objects.visible_to(self.access).find(options["trigger"]), options["overlap"]
            )
            self.show({"token": token}, token)
        elif options["action"] == "revoke":
            tokens.revoke(self.access, options["name"])
            self.show({"revoked": options["name"]}, f"Revoked {options['name']}.")
        else:
            stored = Token.objects.order_by("name").values("name", "role", "namespace", "created_at")
            rows = [row for row in stored if self.access.allows(ADMIN, row["namespace"])]
            self.show(
                rows, *(f"{row['name']}: {row['role']} in {row['namespace'] or 'all namespaces'}" for row in rows)
            )
