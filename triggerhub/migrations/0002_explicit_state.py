"""Stores waiting as a status, gives what steers the engine columns of its own, and splits the meters."""

from datetime import UTC, datetime
from itertools import batched
from typing import Any

import django.db.models.deletion
from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor


def carry_over(apps: Any, editor: BaseDatabaseSchemaEditor) -> None:
    def table(name: str) -> Any:
        return apps.get_model("triggerhub", name).objects.using(editor.connection.alias)

    executions = table("Execution")
    checks = executions.filter(is_check=True)
    requests = {
        check.trigger_id: {"queue": check.queue, "requested_at": check.created_at, "claimable_at": check.created_at}
        for check in checks
    }
    checks.delete()
    executions.filter(status="running", run_at__isnull=False).update(status="waiting")
    executions.filter(details__has_any_keys=["redriven_as", "resolved_by"]).update(handled=True)
    shared = {"slot": "slot", "profiles": "marks"}
    _move_details(table("Decision"), shared | {"force": "force"})
    own = {"backfill": "backfill_id", "early_callback": "early_callback", "redriven_as": "redriven_as_id"}
    _move_details(executions, shared | own)
    for id, baseline, fired in table("Trigger").filter(type="data_change").values_list("pk", "baseline", "fired"):
        cursor = {key: profile for key, profile in (("baseline", baseline), ("fired", fired)) if profile}
        table("Poll").create(trigger_id=id, cursor=cursor, **requests.get(id, {}))
    for name, value in table("Meter").values_list("name", "value"):
        if name == "definitions":
            table("DefinitionsVersion").create(value=value)
        elif name == "ledger bytes":
            table("LedgerSize").create(value=value)
        elif name == "ledger warned" and value:
            table("LedgerWarning").create()
        elif name == "leases watched at":
            table("LeaseCheck").create(at=datetime.fromtimestamp(value / 1000, UTC))
        elif name.startswith("login "):
            table("LoginAllowance").create(name=name, forgiven_at=value)


def _move_details(rows: Any, columns: dict[str, str]) -> None:
    ids = list(rows.filter(details__has_any_keys=list(columns)).values_list("pk", flat=True))
    for some in batched(ids, 200, strict=False):
        changed = list(rows.filter(pk__in=some))
        for row in changed:
            for key, column in columns.items():
                if value := row.details.pop(key, None):
                    setattr(row, column, datetime.fromisoformat(value) if key == "slot" else value)
        every = [field.name for field in rows.model._meta.concrete_fields if field.attname in columns.values()]
        rows.bulk_create(changed, update_conflicts=True, unique_fields=["id"], update_fields=["details", *every])


class Migration(migrations.Migration):
    dependencies = [("triggerhub", "0001_initial")]

    operations = [
        migrations.CreateModel(
            name="DefinitionsVersion",
            fields=[
                ("id", models.PositiveSmallIntegerField(default=1, primary_key=True, serialize=False)),
                ("value", models.BigIntegerField(default=0)),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="LeaseCheck",
            fields=[
                ("id", models.PositiveSmallIntegerField(default=1, primary_key=True, serialize=False)),
                ("at", models.DateTimeField()),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="LedgerSize",
            fields=[
                ("id", models.PositiveSmallIntegerField(default=1, primary_key=True, serialize=False)),
                ("value", models.BigIntegerField(default=0)),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="LedgerWarning",
            fields=[
                ("id", models.PositiveSmallIntegerField(default=1, primary_key=True, serialize=False)),
                ("full_job_ids", models.JSONField(default=list)),
                ("full_trigger_ids", models.JSONField(default=list)),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="LoginAllowance",
            fields=[
                ("name", models.CharField(max_length=50, primary_key=True, serialize=False)),
                ("forgiven_at", models.BigIntegerField(default=0)),
            ],
        ),
        migrations.CreateModel(
            name="Poll",
            fields=[
                (
                    "trigger",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="triggerhub.trigger",
                    ),
                ),
                ("cursor", models.JSONField(default=dict)),
                ("queue", models.CharField(default="", max_length=100)),
                ("requested_at", models.DateTimeField(null=True)),
                ("afresh", models.BooleanField(default=False)),
                ("claimable_at", models.DateTimeField(null=True)),
                ("claims", models.PositiveIntegerField(default=0)),
            ],
        ),
        migrations.RemoveIndex(
            model_name="decision",
            name="decision_held_ping",
        ),
        migrations.RenameField(
            model_name="decision",
            old_name="bare",
            new_name="is_ping",
        ),
        migrations.RenameField(
            model_name="decision",
            old_name="lanes",
            new_name="max_parallel",
        ),
        migrations.AddField(
            model_name="decision",
            name="force",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="decision",
            name="marks",
            field=models.JSONField(null=True),
        ),
        migrations.AddField(
            model_name="decision",
            name="slot",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="execution",
            name="backfill",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="+",
                to="triggerhub.backfill",
            ),
        ),
        migrations.AddField(
            model_name="execution",
            name="early_callback",
            field=models.JSONField(null=True),
        ),
        migrations.AddField(
            model_name="execution",
            name="handled",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="execution",
            name="marks",
            field=models.JSONField(null=True),
        ),
        migrations.AddField(
            model_name="execution",
            name="redriven_as",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="+",
                to="triggerhub.execution",
            ),
        ),
        migrations.AddField(
            model_name="execution",
            name="slot",
            field=models.DateTimeField(null=True),
        ),
        migrations.AlterField(
            model_name="execution",
            name="rank",
            field=models.PositiveSmallIntegerField(
                choices=[(0, "an alert"), (1, "its job's only one"), (2, "Ordinary")], default=2
            ),
        ),
        migrations.AddIndex(
            model_name="decision",
            index=models.Index(
                condition=models.Q(("is_ping", True), ("status", "held")),
                fields=["trigger", "backfill", "ready_at", "id"],
                name="decision_held_ping",
            ),
        ),
        migrations.AddIndex(
            model_name="poll",
            index=models.Index(
                condition=models.Q(("claimable_at__isnull", False)), fields=["claimable_at"], name="poll_claimable"
            ),
        ),
        migrations.RunPython(carry_over),
        migrations.DeleteModel(
            name="Meter",
        ),
        migrations.RemoveField(
            model_name="execution",
            name="is_check",
        ),
        migrations.RemoveField(
            model_name="trigger",
            name="baseline",
        ),
        migrations.RemoveField(
            model_name="trigger",
            name="checking",
        ),
        migrations.RemoveField(
            model_name="trigger",
            name="fired",
        ),
        migrations.AddConstraint(
            model_name="decision",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("execution__isnull", False), ("reason", ""), ("status", "queued")),
                    models.Q(("join__isnull", False), ("reason", "join"), ("status", "waiting")),
                    models.Q(("status", "held"), ("trigger__isnull", False), models.Q(("reason", ""), _negated=True)),
                    models.Q(("status__in", ("skipped", "refused")), models.Q(("reason", ""), _negated=True)),
                    _connector="OR",
                ),
                name="decision_fits_its_status",
            ),
        ),
        migrations.AddConstraint(
            model_name="execution",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("blocked", True), ("lease_until", None), ("run_at", None), ("status", "queued")),
                    models.Q(
                        ("blocked", False),
                        ("lease_until", None),
                        ("run_at__isnull", False),
                        ("status__in", ("queued", "waiting")),
                    ),
                    models.Q(
                        ("blocked", False), ("lease_until__isnull", False), ("run_at", None), ("status", "running")
                    ),
                    models.Q(
                        ("blocked", False), ("finished_at__isnull", False), ("lease_until", None), ("run_at", None)
                    ),
                    _connector="OR",
                ),
                name="execution_cannot_be_stranded",
            ),
        ),
        migrations.AddConstraint(
            model_name="execution",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(
                        ("dead_letter", False), ("finished_at", None), ("status__in", ("queued", "running", "waiting"))
                    ),
                    models.Q(
                        ("finished_at__isnull", False), ("status__in", ("success", "failed", "stopped", "uncertain"))
                    ),
                    _connector="OR",
                ),
                name="execution_ends_with_final_status",
            ),
        ),
        migrations.AddConstraint(
            model_name="job",
            constraint=models.CheckConstraint(
                condition=models.Q(("active__lte", models.F("unfinished"))), name="job_active_are_unfinished"
            ),
        ),
        migrations.AddConstraint(
            model_name="definitionsversion",
            constraint=models.CheckConstraint(condition=models.Q(("id", 1)), name="definitionsversion_has_one_row"),
        ),
        migrations.AddConstraint(
            model_name="leasecheck",
            constraint=models.CheckConstraint(condition=models.Q(("id", 1)), name="leasecheck_has_one_row"),
        ),
        migrations.AddConstraint(
            model_name="ledgersize",
            constraint=models.CheckConstraint(condition=models.Q(("id", 1)), name="ledgersize_has_one_row"),
        ),
        migrations.AddConstraint(
            model_name="ledgerwarning",
            constraint=models.CheckConstraint(condition=models.Q(("id", 1)), name="ledgerwarning_has_one_row"),
        ),
        migrations.AddConstraint(
            model_name="poll",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("claimable_at", None), ("requested_at", None)),
                    models.Q(("claimable_at__isnull", False), ("requested_at__isnull", False)),
                    _connector="OR",
                ),
                name="poll_is_claimable_while_requested",
            ),
        ),
    ]
