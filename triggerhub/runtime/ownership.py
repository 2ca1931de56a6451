"""The hub needs a database of its own. In another Django project's, it would share users and periodic tasks."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.apps import apps
from django.db import connection

from triggerhub.values.errors import HubError

MARKER = "triggerhub_migrating"


def require_own_database(may_be_shared: bool) -> None:
    """Refuse another project's database. `may_be_shared` lets a hub that is already in one be backed up."""
    tables = connection.introspection.table_names()
    if "django_migrations" not in tables:
        return
    with connection.cursor() as cursor:
        cursor.execute("SELECT DISTINCT app FROM django_migrations")
        migrated = {app for (app,) in cursor.fetchall()}
    others = migrated - {app.label for app in apps.get_app_configs()}
    refusal = (
        f"The database '{connection.settings_dict['NAME']}' belongs to another Django project, "
        f"with the apps {', '.join(sorted(others or migrated))}."
    )
    if migrated and not any(table.startswith("triggerhub_") for table in tables):
        raise HubError(f"{refusal} Set TRIGGERHUB_DATABASE_URL to an empty database.")
    if others and not may_be_shared:
        raise HubError(f"{refusal} Move the hub to one of its own with `triggerhub backup` and `triggerhub restore`.")


@contextmanager
def marked_as_ours() -> Iterator[None]:
    """Mark the database as the hub's while it is migrated.

    Django's own apps are migrated first, so an interrupted first start would look like another project's database.
    """
    with connection.cursor() as cursor:
        cursor.execute(f"CREATE TABLE IF NOT EXISTS {MARKER} (id integer)")
    yield
    with connection.cursor() as cursor:
        cursor.execute(f"DROP TABLE {MARKER}")
