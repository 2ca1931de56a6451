"""What jobs add to the ledger, several old values of a secret, tests of sources, and manifests' folders.

It also notes the spans in which version 0.1.0 archived slots, since that version only counted them.
"""

from datetime import timedelta
from typing import Any

from django.db import migrations, models


def keep_overlaps(apps: Any, editor: Any) -> None:
    secrets = apps.get_model("triggerhub", "Secret").objects.using(editor.connection.alias)
    for secret in secrets.filter(previous_until__isnull=False):
        secrets.filter(pk=secret.pk).update(previous=[[secret.previous_ciphertext, secret.previous_until.timestamp()]])


def note_archived_spans(apps: Any, editor: Any) -> None:
    def table(name: str) -> Any:
        return apps.get_model("triggerhub", name).objects.using(editor.connection.alias)

    archived = table("Tally").filter(kind="archived", count__gt=0).values("trigger")
    schedules = table("Trigger").filter(type__in=["cron", "interval"], pk__in=archived)
    for trigger in list(schedules.exclude(pk__in=table("ArchivedSlots").values("trigger"))):
        slots = table("Decision").filter(trigger=trigger, slot__isnull=False)
        # Archiving takes the oldest first, and leaves no success behind.
        succeeded = slots.filter(backfill=0, execution__status="success")
        oldest = succeeded.aggregate(slot=models.Min("slot"))["slot"]
        spans = [(trigger.created_at, oldest or trigger.last_evaluation_at or trigger.created_at)]
        for backfill in table("Backfill").filter(trigger=trigger):
            ran = backfill.total - backfill.results.get("cancelled", 0)
            if slots.filter(backfill=backfill.pk, status__in=["queued", "held"]).count() < ran:
                spans.append((backfill.start, min(backfill.end, backfill.created_at)))
        for first, last in spans:
            table("ArchivedSlots").create(trigger=trigger, first=first, last=last, step=timedelta(0))


class Migration(migrations.Migration):
    dependencies = [
        ("triggerhub", "0010_earlier_zones"),
    ]

    operations = [
        migrations.AddField(model_name="job", name="recent_bytes", field=models.BigIntegerField(default=0)),
        migrations.AddField(model_name="origin", name="folder", field=models.TextField(default="")),
        migrations.AddField(model_name="origin", name="home", field=models.TextField(default="")),
        migrations.AddField(model_name="source", name="tested_at", field=models.DateTimeField(null=True)),
        migrations.AddField(model_name="source", name="test_error", field=models.TextField(default="")),
        migrations.AddField(model_name="secret", name="previous", field=models.JSONField(default=list)),
        migrations.RunPython(keep_overlaps),
        migrations.RemoveField(model_name="secret", name="previous_ciphertext"),
        migrations.RemoveField(model_name="secret", name="previous_until"),
        migrations.RunPython(note_archived_spans),
    ]
