"""Gives tokens the owners who made them, and deletes the webhook tokens that were left behind."""

import json
from typing import Any

import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor


def find_owners(apps: Any, editor: BaseDatabaseSchemaEditor) -> None:
    """The audit trail says who made each token."""
    alias = editor.connection.alias
    users = apps.get_model(settings.AUTH_USER_MODEL).objects.using(alias)
    made = apps.get_model("triggerhub", "AuditEntry").objects.using(alias).filter(kind="token", action="create")
    for token in apps.get_model("triggerhub", "Token").objects.using(alias):
        if entry := made.filter(name=token.name).order_by("id").last():
            token.owner = users.filter(username=entry.actor, date_joined__lte=token.created_at).first()
            token.save(update_fields=["owner"])


def delete_retired_tokens(apps: Any, editor: BaseDatabaseSchemaEditor) -> None:
    """Generated webhook tokens that no trigger uses any more."""
    alias = editor.connection.alias
    used = set()
    for trigger in apps.get_model("triggerhub", "Trigger").objects.using(alias).filter(type="webhook"):
        auth = json.loads(trigger.spec).get("auth", {})
        if not auth.get("secret") and auth.get("scheme") != "none":
            used.add((trigger.namespace, f"{trigger.name}.token"))
    for secret in apps.get_model("triggerhub", "Secret").objects.using(alias).filter(generated=True):
        if (secret.namespace, secret.name) not in used:
            secret.delete()


class Migration(migrations.Migration):
    dependencies = [
        ("triggerhub", "0003_pause_reasons_and_redrives"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.AddField(
            model_name="token",
            name="owner",
            field=models.ForeignKey(
                editable=False,
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="tokens",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.RunPython(find_owners),
        migrations.RunPython(delete_retired_tokens),
        # PostgreSQL does not index a table whose foreign keys are still waiting to be checked.
        migrations.RunPython(lambda apps, editor: editor.connection.check_constraints()),
    ]
