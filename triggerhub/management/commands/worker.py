from argparse import ArgumentParser
from typing import Any

from triggerhub.jobs.base import DEFAULT_QUEUE
from triggerhub.management.base import positive
from triggerhub.management.serving import Serving
from triggerhub.runtime import roles


class Command(Serving):
    help = "Run jobs and checks. Run any number."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "--queues", "-Q", default=DEFAULT_QUEUE, help="the queues to serve, with commas between (default)"
        )
        parser.add_argument(
            "--concurrency", "-c", type=positive, help="the most jobs that run at once, besides alerts (36)"
        )

    def perform(self, **options: Any) -> None:
        signals, queues = roles.Signals(), [name.strip() for name in options["queues"].split(",") if name.strip()]
        with roles.worker(signals, queues, options["concurrency"]):
            self.show({"queues": queues}, f"The worker is ready, for the queues: {', '.join(queues)}")
            signals.wait()
