from datetime import timedelta

from triggerhub.engine.store.transactions import release_connection
from triggerhub.models import Source
from triggerhub.models.secret import secret_values
from triggerhub.values.roles import OPERATOR, Access
lazy from triggerhub.sources import access as reading

PATIENCE = timedelta(seconds=20)


def test_connection(access: Access, source: Source) -> str:
    """A sentence on what was found. Raises SourceError with the cause."""
    access.require(OPERATOR, source.namespace)
    settings = source.settings.model_copy(update={"timeout": min(source.settings.timeout, PATIENCE)})
    secrets = secret_values(source.namespace, settings.secret_names)
    release_connection()
    return reading.test_connection(settings, secrets)
