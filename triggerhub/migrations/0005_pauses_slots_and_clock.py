"""Kept and unheard events, the slots of pauses and archives, overdue executions, and the clock's last reading."""

from typing import Any

import django.db.models.deletion
from django.db import migrations, models


def mark_recurring(apps: Any, editor: Any) -> None:
    """Only executions that can still get a result need it."""
    executions = apps.get_model("triggerhub", "Execution").objects.using(editor.connection.alias)
    undecided = executions.filter(status__in=["queued", "running", "waiting", "uncertain"], backfill=None)
    undecided.filter(trigger_type__in=["cron", "interval", "data_change"]).update(recurs=True)


class Migration(migrations.Migration):
    dependencies = [
        ("triggerhub", "0004_token_owners"),
    ]

    operations = [
        migrations.CreateModel(
            name="ArchivedSlots",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("first", models.DateTimeField()),
                ("last", models.DateTimeField()),
                ("step", models.DurationField(null=True)),
            ],
        ),
        migrations.CreateModel(
            name="ClockCheck",
            fields=[
                ("id", models.PositiveSmallIntegerField(default=1, primary_key=True, serialize=False)),
                ("seen_at", models.DateTimeField()),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="UnheardEvent",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("namespace", models.CharField(max_length=100)),
                ("type", models.CharField(max_length=255)),
                ("count", models.BigIntegerField(default=0)),
                ("event_id", models.CharField(default="", max_length=600)),
                ("actor", models.CharField(default="", max_length=200)),
                ("last_at", models.DateTimeField()),
            ],
        ),
        migrations.AddField(
            model_name="decision",
            name="kept",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="execution",
            name="overdue",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="execution",
            name="recurs",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="trigger",
            name="furthest_slot",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="trigger",
            name="paused_slot",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddIndex(
            model_name="decision",
            index=models.Index(condition=models.Q(("kept", True)), fields=["trigger", "id"], name="decision_kept"),
        ),
        migrations.AddIndex(
            model_name="decision",
            index=models.Index(
                condition=models.Q(("slot__isnull", False)), fields=["trigger", "slot"], name="decision_slot"
            ),
        ),
        migrations.AddField(
            model_name="archivedslots",
            name="trigger",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="+", to="triggerhub.trigger"
            ),
        ),
        migrations.AddConstraint(
            model_name="clockcheck",
            constraint=models.CheckConstraint(condition=models.Q(("id", 1)), name="clockcheck_has_one_row"),
        ),
        migrations.AddConstraint(
            model_name="unheardevent",
            constraint=models.UniqueConstraint(fields=("namespace", "type"), name="one_row_for_each_unheard_name"),
        ),
        migrations.RunPython(mark_recurring),
    ]
