"""Gives a database the hub's tables."""

from django.apps import apps
from django.core.management import call_command
from django.db import DEFAULT_DB_ALIAS, connections
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder


def create_or_migrate(alias: str = DEFAULT_DB_ALIAS) -> None:
    if not MigrationRecorder(connections[alias]).has_table():
        _create(alias)
    call_command("migrate", database=alias, verbosity=0, skip_checks=True)


def _create(alias: str) -> None:
    """Make the tables straight from the models, because replaying every migration takes seconds.

    It is one transaction, so a first start that breaks off leaves the database empty.
    """
    connection, record = connections[alias], MigrationRecorder.Migration
    migrations = MigrationLoader(None).disk_migrations
    names = {name for key, migration in migrations.items() for name in (key, *migration.replaces)}
    with connection.schema_editor() as editor:
        editor.create_model(record)
        for model in apps.get_models():
            if model._meta.can_migrate(connection):
                editor.create_model(model)
        record.objects.using(alias).bulk_create(record(app=app, name=name) for app, name in sorted(names))
