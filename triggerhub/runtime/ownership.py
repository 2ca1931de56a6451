"""The hub needs a database of its own. In another Django project's, it would share users and periodic tasks."""

from django.apps import apps
from django.db import connection

from triggerhub.values.errors import HubError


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
