"""Why a source could not be read."""

from triggerhub.values.errors import HubError


class SourceError(HubError):
    """The message names the cause and never holds a secret."""

    reason = "source_error"


class NotReady(SourceError):
    """A file is still being written; a later try will do."""

    reason = "not_ready"


class Stopped(SourceError):
    """The caller's stop flag ended the work."""

    reason = "stopped"
