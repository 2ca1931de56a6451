from argparse import ArgumentParser
from typing import Any

from triggerhub.management.serving import Serving
from triggerhub.runtime import roles
from triggerhub.runtime.home import create_first_admin
from triggerhub.runtime.web import WebServer


class Command(Serving):
    help = "Serve the dashboard, the admin, the API and webhooks. Run any number."

    def add_arguments(self, parser: ArgumentParser) -> None:
        self.add_address_arguments(parser)

    def perform(self, **options: Any) -> None:
        signals, server = roles.Signals(), WebServer(options["host"], options["port"])
        with roles.web(server):
            self.announce(server.url, create_first_admin())
            signals.wait()
