"""The how-to, on a real Django project with its worker."""

import os
import subprocess
import sys

import pytest

from tests.docs.test_docs import PROJECT, blocks, run_script

PAGE = PROJECT / "docs/how-to/from-celery-beat.md"
SETTINGS = """
DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": "db.sqlite3"}}
INSTALLED_APPS = ["django_celery_beat", "shop"]
TIME_ZONE = "UTC"
"""
APPLICATION = """
from celery import Celery

app = Celery(broker={broker!r})
app.autodiscover_tasks()
"""
SCHEDULES = """
import django
from django.core.management import call_command

django.setup()
call_command("migrate", verbosity=0)
from django_celery_beat.models import CrontabSchedule, PeriodicTask

for hour, name, task in ((2, "Close day", "close_day"), (3, "Send report", "send_report")):
    crontab = CrontabSchedule.objects.create(minute="0", hour=hour)
    PeriodicTask.objects.create(name=name, task=f"shop.tasks.{task}", crontab=crontab)
"""


@pytest.mark.standalone
def test_the_tasks_end_up_chained_under_the_hub(embedded, redis):
    shop = embedded.folder / "shop"
    shop.mkdir()
    (tasks,) = blocks(PAGE, "python")
    for name, text in {
        "__init__": APPLICATION.format(broker=redis.url()),
        "settings": SETTINGS,
        "tasks": tasks,
    }.items():
        (shop / f"{name}.py").write_text(text)
    theirs = {"DJANGO_SETTINGS_MODULE": "shop.settings", "C_FORCE_ROOT": "1"}
    subprocess.run([sys.executable, "-c", SCHEDULES], cwd=embedded.folder, env=os.environ | theirs, check=True)
    worker = ["celery", "-A", "shop", "worker", "--pool", "threads", "--without-mingle", "--loglevel", "info"]
    embedded.launch(*worker, program=[sys.executable, "-m"], ready=" ready.", **theirs)

    run_script(embedded, "".join(blocks(PAGE, "sh")).replace("redis://127.0.0.1:6379/0", redis.url()))

    report, closing = embedded.json("history")["results"]
    assert (closing["outputs"], report["outputs"]) == ({"total": "1249.50"}, {"result": "Reported 1249.50"})
    assert embedded.json("export")["triggers"].keys() == {"close-day", "send-report"}  # None is left from the import.
