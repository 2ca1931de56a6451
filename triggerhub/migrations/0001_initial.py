import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Decision",
            fields=[
                ("id", models.UUIDField(primary_key=True, serialize=False)),
                ("namespace", models.CharField(max_length=100)),
                ("trigger_name", models.CharField(max_length=620)),
                ("kind", models.CharField(max_length=20)),
                ("event_id", models.CharField(max_length=600)),
                ("status", models.CharField(max_length=10)),
                ("reason", models.CharField(max_length=20)),
                ("message", models.TextField()),
                ("until", models.DateTimeField(null=True)),
                ("arguments", models.JSONField(default=dict)),
                ("details", models.JSONField(default=dict)),
                ("depth", models.PositiveSmallIntegerField(default=0)),
                ("ready_at", models.DateTimeField()),
                ("lanes", models.PositiveSmallIntegerField(default=0)),
                ("backfill", models.PositiveIntegerField(default=0)),
                ("bare", models.BooleanField(default=False)),
                ("join_input", models.CharField(default="", max_length=220)),
                ("join_key", models.CharField(default="", max_length=32)),
                ("created_at", models.DateTimeField()),
                ("decided_at", models.DateTimeField()),
                ("size", models.PositiveIntegerField(default=0)),
            ],
        ),
        migrations.CreateModel(
            name="Job",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("namespace", models.CharField(default="default", max_length=100)),
                ("name", models.CharField(max_length=620)),
                ("created_at", models.DateTimeField(editable=False)),
                ("unfinished", models.PositiveIntegerField(default=0)),
                ("counted_day", models.DateField(null=True)),
                ("runs_that_day", models.PositiveIntegerField(default=0)),
                ("last_status", models.CharField(default="", max_length=10)),
                ("last_success_at", models.DateTimeField(null=True)),
                ("overdue_at", models.DateTimeField(null=True)),
                ("overdue", models.BooleanField(default=False)),
                ("kind", models.CharField(max_length=20)),
                ("active", models.PositiveIntegerField(default=0)),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="JobVersion",
            fields=[
                ("id", models.CharField(max_length=32, primary_key=True, serialize=False)),
                ("spec", models.TextField()),
            ],
        ),
        migrations.CreateModel(
            name="Meter",
            fields=[
                ("name", models.CharField(max_length=50, primary_key=True, serialize=False)),
                ("value", models.BigIntegerField(default=0)),
            ],
        ),
        migrations.CreateModel(
            name="Process",
            fields=[
                ("id", models.CharField(max_length=200, primary_key=True, serialize=False)),
                ("role", models.CharField(max_length=10)),
                ("details", models.JSONField(default=dict)),
                ("started_at", models.DateTimeField()),
                ("seen_at", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="Token",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "role",
                    models.CharField(
                        choices=[("viewer", "viewer"), ("operator", "operator"), ("admin", "admin")],
                        help_text="A viewer reads. An operator also fires, stops, pauses and resets. An admin also configures.",
                        max_length=10,
                    ),
                ),
                (
                    "namespace",
                    models.CharField(blank=True, help_text="Leave empty for all namespaces.", max_length=100),
                ),
                ("name", models.CharField(max_length=100, unique=True)),
                ("digest", models.CharField(editable=False, max_length=64, unique=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="AuditEntry",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("at", models.DateTimeField()),
                ("actor", models.CharField(max_length=200)),
                ("action", models.CharField(max_length=30)),
                ("kind", models.CharField(max_length=20)),
                ("namespace", models.CharField(max_length=100)),
                ("name", models.CharField(max_length=620)),
                ("details", models.JSONField(default=dict)),
            ],
            options={
                "verbose_name_plural": "audit trail",
                "indexes": [
                    models.Index(fields=["namespace", "id"], name="audit_namespace"),
                    models.Index(fields=["name", "id"], name="audit_name"),
                    models.Index(fields=["actor", "id"], name="audit_actor"),
                ],
            },
        ),
        migrations.CreateModel(
            name="Execution",
            fields=[
                ("id", models.UUIDField(primary_key=True, serialize=False)),
                ("namespace", models.CharField(max_length=100)),
                ("job_name", models.CharField(max_length=100)),
                ("trigger_name", models.CharField(max_length=620)),
                ("trigger_type", models.CharField(max_length=20)),
                ("event_id", models.CharField(max_length=600)),
                ("depth", models.PositiveSmallIntegerField(default=0)),
                ("is_check", models.BooleanField(default=False)),
                ("arguments", models.JSONField(default=dict)),
                ("timeout_ms", models.PositiveIntegerField(null=True)),
                ("queue", models.CharField(max_length=100)),
                (
                    "rank",
                    models.PositiveSmallIntegerField(
                        choices=[(0, "a check or an alert"), (1, "its job's only one"), (2, "Ordinary")], default=2
                    ),
                ),
                ("status", models.CharField(default="queued", max_length=10)),
                ("blocked", models.BooleanField(default=False)),
                ("run_at", models.DateTimeField(null=True)),
                ("lease_until", models.DateTimeField(null=True)),
                ("worker", models.CharField(default="", max_length=200)),
                ("claims", models.PositiveIntegerField(default=0)),
                ("attempts", models.PositiveSmallIntegerField(default=0)),
                ("stop_requested", models.BooleanField(default=False)),
                ("resume", models.JSONField(null=True)),
                ("outputs", models.JSONField(default=dict)),
                ("details", models.JSONField(default=dict)),
                ("steps", models.JSONField(default=list)),
                ("dead_letter", models.BooleanField(default=False)),
                ("created_at", models.DateTimeField()),
                ("started_at", models.DateTimeField(null=True)),
                ("attempt_started_at", models.DateTimeField(null=True)),
                ("finished_at", models.DateTimeField(null=True)),
                ("size", models.PositiveIntegerField(default=0)),
                (
                    "caused_by",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="triggerhub.execution",
                    ),
                ),
                (
                    "decision",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="triggerhub.decision",
                    ),
                ),
                (
                    "job",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="triggerhub.job",
                    ),
                ),
                (
                    "version",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="triggerhub.jobversion",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="decision",
            name="caused_by",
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
            model_name="decision",
            name="execution",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="+",
                to="triggerhub.execution",
            ),
        ),
        migrations.CreateModel(
            name="ConsumedId",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "scope", "event_id", blank=True, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("scope", models.CharField(max_length=30)),
                ("event_id", models.CharField(max_length=600)),
                ("fingerprint", models.CharField(max_length=64)),
                (
                    "decision",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="triggerhub.decision",
                    ),
                ),
                (
                    "execution",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="triggerhub.execution",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="decision",
            name="job",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="+",
                to="triggerhub.job",
            ),
        ),
        migrations.AddField(
            model_name="job",
            name="version",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="+", to="triggerhub.jobversion"
            ),
        ),
        migrations.CreateModel(
            name="LogPart",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "execution_id",
                        "attempt",
                        "resumed",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("attempt", models.PositiveSmallIntegerField()),
                ("resumed", models.BooleanField()),
                ("text", models.TextField()),
                (
                    "execution",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="triggerhub.execution",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Secret",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("namespace", models.CharField(default="default", max_length=100)),
                ("name", models.CharField(max_length=620)),
                ("created_at", models.DateTimeField(editable=False)),
                ("ciphertext", models.TextField()),
                ("env", models.CharField(blank=True, max_length=200)),
                ("generated", models.BooleanField(default=False)),
                ("previous_ciphertext", models.TextField(blank=True)),
                ("previous_until", models.DateTimeField(null=True)),
                ("changed_at", models.DateTimeField()),
            ],
            options={
                "abstract": False,
                "constraints": [models.UniqueConstraint(fields=("namespace", "name"), name="secret_name_is_unique")],
            },
        ),
        migrations.CreateModel(
            name="Source",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("namespace", models.CharField(default="default", max_length=100)),
                ("name", models.CharField(max_length=620)),
                ("created_at", models.DateTimeField(editable=False)),
                ("spec", models.TextField()),
            ],
            options={
                "abstract": False,
                "constraints": [models.UniqueConstraint(fields=("namespace", "name"), name="source_name_is_unique")],
            },
        ),
        migrations.CreateModel(
            name="Profile",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("fingerprint", models.TextField()),
                ("digest", models.CharField(max_length=128)),
                ("row_count", models.BigIntegerField()),
                ("data", models.TextField()),
                ("taken_at", models.DateTimeField()),
                ("checked_at", models.DateTimeField()),
                (
                    "source",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="profiles", to="triggerhub.source"
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="job",
            name="source",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.PROTECT, related_name="jobs", to="triggerhub.source"
            ),
        ),
        migrations.AddField(
            model_name="execution",
            name="source",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="+",
                to="triggerhub.source",
            ),
        ),
        migrations.CreateModel(
            name="Trigger",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("namespace", models.CharField(default="default", max_length=100)),
                ("name", models.CharField(max_length=620)),
                ("created_at", models.DateTimeField(editable=False)),
                ("unfinished", models.PositiveIntegerField(default=0)),
                ("counted_day", models.DateField(null=True)),
                ("runs_that_day", models.PositiveIntegerField(default=0)),
                ("last_status", models.CharField(default="", max_length=10)),
                ("last_success_at", models.DateTimeField(null=True)),
                ("overdue_at", models.DateTimeField(null=True)),
                ("overdue", models.BooleanField(default=False)),
                ("type", models.CharField(max_length=20)),
                ("spec", models.TextField()),
                ("declared_enabled", models.BooleanField(default=True)),
                ("enabled", models.BooleanField(default=True)),
                ("next_slot", models.DateTimeField(null=True)),
                ("next_check_at", models.DateTimeField(null=True)),
                ("release_at", models.DateTimeField(null=True)),
                ("join_due_at", models.DateTimeField(null=True)),
                ("due_at", models.DateTimeField(null=True)),
                ("cooldown_until", models.DateTimeField(null=True)),
                ("failures", models.PositiveIntegerField(default=0)),
                ("held", models.PositiveIntegerField(default=0)),
                ("waiting", models.PositiveIntegerField(default=0)),
                ("last_evaluation_at", models.DateTimeField(null=True)),
                ("last_success_slot", models.DateTimeField(null=True)),
                ("error", models.TextField(default="")),
                ("recent", models.CharField(default="", max_length=20)),
                ("counters", models.JSONField(default=dict)),
                ("checking", models.BooleanField(default=False)),
                (
                    "baseline",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="triggerhub.profile",
                    ),
                ),
                (
                    "fired",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="triggerhub.profile",
                    ),
                ),
                (
                    "job",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="triggers", to="triggerhub.job"
                    ),
                ),
                (
                    "parent",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="children",
                        to="triggerhub.trigger",
                    ),
                ),
                (
                    "root",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="descendants",
                        to="triggerhub.trigger",
                    ),
                ),
                (
                    "source",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="triggers",
                        to="triggerhub.source",
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Tally",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("kind", models.CharField(max_length=20)),
                ("count", models.BigIntegerField(default=0)),
                ("latest", models.JSONField(default=list)),
                (
                    "trigger",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="tallies",
                        to="triggerhub.trigger",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Subscription",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("topic", models.CharField(db_index=True, max_length=300)),
                (
                    "trigger",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="subscriptions",
                        to="triggerhub.trigger",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="execution",
            name="trigger",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="+",
                to="triggerhub.trigger",
            ),
        ),
        migrations.AddField(
            model_name="decision",
            name="join",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="+",
                to="triggerhub.trigger",
            ),
        ),
        migrations.AddField(
            model_name="decision",
            name="origin",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="+",
                to="triggerhub.trigger",
            ),
        ),
        migrations.AddField(
            model_name="decision",
            name="trigger",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="+",
                to="triggerhub.trigger",
            ),
        ),
        migrations.CreateModel(
            name="Backfill",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("start", models.DateTimeField()),
                ("end", models.DateTimeField()),
                ("concurrency", models.PositiveSmallIntegerField()),
                ("total", models.PositiveIntegerField()),
                ("results", models.JSONField(default=dict)),
                ("actor", models.CharField(max_length=200)),
                ("created_at", models.DateTimeField()),
                (
                    "trigger",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="backfills", to="triggerhub.trigger"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Grant",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "role",
                    models.CharField(
                        choices=[("viewer", "viewer"), ("operator", "operator"), ("admin", "admin")],
                        help_text="A viewer reads. An operator also fires, stops, pauses and resets. An admin also configures.",
                        max_length=10,
                    ),
                ),
                (
                    "namespace",
                    models.CharField(blank=True, help_text="Leave empty for all namespaces.", max_length=100),
                ),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="grants", to=settings.AUTH_USER_MODEL
                    ),
                ),
            ],
            options={
                "verbose_name": "role",
                "constraints": [models.UniqueConstraint(fields=("user", "namespace"), name="one_role_per_namespace")],
            },
        ),
        migrations.CreateModel(
            name="Identity",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("issuer", models.CharField(max_length=300)),
                ("subject", models.CharField(max_length=255)),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="identities",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "identities",
                "constraints": [models.UniqueConstraint(fields=("issuer", "subject"), name="one_user_per_identity")],
            },
        ),
        migrations.AddIndex(
            model_name="job",
            index=models.Index(
                condition=models.Q(("overdue_at__isnull", False)), fields=["overdue_at"], name="job_overdue"
            ),
        ),
        migrations.AddConstraint(
            model_name="job",
            constraint=models.UniqueConstraint(fields=("namespace", "name"), name="job_name_is_unique"),
        ),
        migrations.AddIndex(
            model_name="trigger",
            index=models.Index(condition=models.Q(("due_at__isnull", False)), fields=["due_at"], name="trigger_due_at"),
        ),
        migrations.AddIndex(
            model_name="trigger",
            index=models.Index(condition=models.Q(("parent__isnull", False)), fields=["parent"], name="trigger_parent"),
        ),
        migrations.AddIndex(
            model_name="trigger",
            index=models.Index(condition=models.Q(("root__isnull", False)), fields=["root"], name="trigger_root"),
        ),
        migrations.AddConstraint(
            model_name="trigger",
            constraint=models.UniqueConstraint(fields=("namespace", "name"), name="trigger_name_is_unique"),
        ),
        migrations.AddConstraint(
            model_name="tally",
            constraint=models.UniqueConstraint(fields=("trigger", "kind"), name="one_tally_of_each_kind"),
        ),
        migrations.AddIndex(
            model_name="execution",
            index=models.Index(
                condition=models.Q(("run_at__isnull", False)), fields=["run_at", "id"], name="execution_claimable"
            ),
        ),
        migrations.AddIndex(
            model_name="execution",
            index=models.Index(
                condition=models.Q(("blocked", True)), fields=["job", "created_at", "id"], name="execution_blocked"
            ),
        ),
        migrations.AddIndex(
            model_name="execution",
            index=models.Index(
                condition=models.Q(("lease_until__isnull", False)), fields=["lease_until"], name="execution_leased"
            ),
        ),
        migrations.AddIndex(
            model_name="execution",
            index=models.Index(fields=["job", "id"], name="execution_job"),
        ),
        migrations.AddIndex(
            model_name="execution",
            index=models.Index(fields=["trigger", "id"], name="execution_trigger"),
        ),
        migrations.AddIndex(
            model_name="execution",
            index=models.Index(fields=["status", "id"], name="execution_status"),
        ),
        migrations.AddIndex(
            model_name="execution",
            index=models.Index(fields=["namespace", "id"], name="execution_namespace"),
        ),
        migrations.AddIndex(
            model_name="execution",
            index=models.Index(condition=models.Q(("dead_letter", True)), fields=["id"], name="execution_dead_letter"),
        ),
        migrations.AddIndex(
            model_name="execution",
            index=models.Index(
                condition=models.Q(("dead_letter", True)), fields=["namespace", "id"], name="execution_dead_letter_in"
            ),
        ),
        migrations.AddIndex(
            model_name="execution",
            index=models.Index(
                condition=models.Q(("caused_by__isnull", False)), fields=["caused_by"], name="execution_caused_by"
            ),
        ),
        migrations.AddIndex(
            model_name="decision",
            index=models.Index(
                condition=models.Q(("status", "held")),
                fields=["trigger", "backfill", "ready_at", "id"],
                name="decision_held",
            ),
        ),
        migrations.AddIndex(
            model_name="decision",
            index=models.Index(
                condition=models.Q(("bare", True), ("status", "held")),
                fields=["trigger", "backfill", "ready_at", "id"],
                name="decision_held_ping",
            ),
        ),
        migrations.AddIndex(
            model_name="decision",
            index=models.Index(
                condition=models.Q(("status", "waiting")), fields=["trigger", "until"], name="decision_waiting"
            ),
        ),
        migrations.AddIndex(
            model_name="decision",
            index=models.Index(fields=["trigger", "id"], name="decision_trigger"),
        ),
        migrations.AddIndex(
            model_name="decision",
            index=models.Index(
                condition=models.Q(("origin__isnull", False)), fields=["origin", "id"], name="decision_origin"
            ),
        ),
        migrations.AddIndex(
            model_name="decision",
            index=models.Index(fields=["event_id"], name="decision_event"),
        ),
        migrations.AddIndex(
            model_name="decision",
            index=models.Index(fields=["status", "id"], name="decision_status"),
        ),
        migrations.AddIndex(
            model_name="decision",
            index=models.Index(fields=["reason", "id"], name="decision_reason"),
        ),
        migrations.AddIndex(
            model_name="decision",
            index=models.Index(fields=["namespace", "id"], name="decision_namespace"),
        ),
        migrations.AddConstraint(
            model_name="decision",
            constraint=models.UniqueConstraint(
                condition=models.Q(("status", "waiting")),
                fields=("join", "join_key", "join_input"),
                name="one_event_per_input",
            ),
        ),
    ]
