from argparse import ArgumentParser
from typing import Any

from triggerhub.config.documents import dump_documents
from triggerhub.config.export import export
from triggerhub.management.base import HubCommand
from triggerhub.values.roles import EVERYWHERE, VIEWER


class Command(HubCommand):
    help = "Print what is stored as a manifest, with a document for each namespace. Secrets' values are left out."
    works_remotely = True

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--namespace", help="only this namespace")

    def perform(self, **options: Any) -> None:
        namespace, visible = options["namespace"], self.access.namespaces(VIEWER)
        if namespace:
            self.access.require(VIEWER, namespace)
        wanted = [namespace] if namespace or EVERYWHERE in visible else sorted(visible)
        manifests = [manifest for one in wanted for manifest in export(one)]
        if self.json:
            self.print_json(manifests[0] if len(manifests) == 1 else manifests)
        else:
            self.stdout.write(dump_documents(manifests))
