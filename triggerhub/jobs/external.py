from typing import Literal

from triggerhub.jobs.base import JobSettings
from triggerhub.jobs.run import Context, JobError, Outcome


class ExternalJob(JobSettings):
    """Another system runs it and reports each run."""

    startable = False

    kind: Literal["external"] = "external"

    def run(self, context: Context) -> Outcome:
        raise JobError("An external job cannot be run from here; its own system reports its runs.")
