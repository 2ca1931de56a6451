from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("triggerhub", "0006_poll_notes"),
    ]

    operations = [
        migrations.CreateModel(
            name="RemovedCounts",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("namespace", models.CharField(max_length=100, unique=True)),
                ("counters", models.JSONField(default=dict)),
            ],
            options={
                "verbose_name_plural": "removed counts",
            },
        ),
        migrations.AddField(
            model_name="job",
            name="total_failures",
            field=models.BigIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="secret",
            name="file",
            field=models.TextField(blank=True, default=""),
        ),
        migrations.CreateModel(
            name="Origin",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("section", models.CharField(max_length=20)),
                ("namespace", models.CharField(max_length=100)),
                ("name", models.CharField(max_length=100)),
                ("manifest", models.TextField()),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("namespace", "section", "name"), name="one_origin_each")
                ],
            },
        ),
    ]
