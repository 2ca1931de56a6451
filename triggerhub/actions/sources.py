from datetime import timedelta

from triggerhub.engine.store.transactions import release_connection, writing
from triggerhub.models import Source, clock
from triggerhub.models.secret import secret_values
from triggerhub.sources.errors import SourceError
from triggerhub.values.roles import OPERATOR, Access
lazy from triggerhub.sources import access as reading

PATIENCE = timedelta(seconds=20)


def test_connection(access: Access, source: Source) -> str:
    """A sentence on what was found. Raises SourceError with the cause, which the source remembers."""
    access.require(OPERATOR, source.namespace)
    settings = source.settings.model_copy(update={"timeout": min(source.settings.timeout, PATIENCE)})
    secrets = secret_values(source.namespace, settings.secret_names)
    release_connection()
    try:
        found = reading.test_connection(settings, secrets)
    except SourceError as error:
        _remember(source, str(error))
        raise
    _remember(source, "")
    return found


def _remember(source: Source, error: str) -> None:
    """An edit during the test makes its result void."""
    with writing():
        Source.objects.filter(pk=source.pk, spec=source.spec).update(tested_at=clock.now(), test_error=error)
