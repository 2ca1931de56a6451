"""Keeps why a trigger paused itself, whether its failure was accepted, and the decision that redrove an execution."""

import json
from typing import Any

import django.db.models.deletion
from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor


def carry_over(apps: Any, editor: BaseDatabaseSchemaEditor) -> None:
    def table(name: str) -> Any:
        return apps.get_model("triggerhub", name).objects.using(editor.connection.alias)

    redrives = table("Decision").filter(kind="redrive").exclude(status="refused").order_by("id")
    for id, original in list(redrives.values_list("pk", "caused_by")):
        table("Execution").filter(pk=original).update(redrive=id)
    paused = table("Trigger").filter(enabled=False, failures__gt=0)
    for id, spec, failures in list(paused.values_list("pk", "spec", "failures")):
        if failures >= (json.loads(spec).get("pause_after_failures") or failures + 1):
            streak = f"{failures} failures in a row" if failures > 1 else "a failure"
            table("Trigger").filter(pk=id).update(pause_reason=f"paused itself after {streak}.")


class Migration(migrations.Migration):
    dependencies = [
        ("triggerhub", "0002_explicit_state"),
    ]

    operations = [
        migrations.AddField(
            model_name="execution",
            name="redrive",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="+",
                to="triggerhub.decision",
            ),
        ),
        migrations.AddField(
            model_name="trigger",
            name="failure_accepted",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="trigger",
            name="pause_reason",
            field=models.TextField(default=""),
        ),
        migrations.RunPython(carry_over),
    ]
