"""A DRF view that calls task.delay, with results stored, and django-celery-beat for schedules."""

import os
import sys

import django
import requests
from celery import Celery
from django.conf import settings
from small_work import mark
from work import start_sh

database = {"ENGINE": "django.db.backends.postgresql", "HOST": "127.0.0.1", "USER": "postgres", "CONN_MAX_AGE": None}
settings.configure(
    SECRET_KEY="benchmark",
    ALLOWED_HOSTS=["*"],
    ROOT_URLCONF=__name__,
    INSTALLED_APPS=["django_celery_results", "django_celery_beat"],
    DATABASES={"default": database | {"PORT": os.environ["DATABASE_PORT"], "NAME": os.environ["DATABASE_NAME"]}},
    TIME_ZONE="UTC",
    REST_FRAMEWORK={
        "DEFAULT_AUTHENTICATION_CLASSES": [],
        "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
        "UNAUTHENTICATED_USER": None,
    },
)
django.setup()

from django.core.management import call_command  # noqa: E402
from django.core.wsgi import get_wsgi_application  # noqa: E402
from django.urls import path  # noqa: E402
from django_celery_beat.models import CrontabSchedule, PeriodicTask  # noqa: E402
from rest_framework.decorators import api_view  # noqa: E402
from rest_framework.response import Response  # noqa: E402

# Without Django's fixup, workers keep their database connections between tasks.
app = Celery(broker=os.environ["BROKER_URL"], backend="django-db", fixups=[])
app.conf.update(beat_scheduler="django_celery_beat.schedulers:DatabaseScheduler", worker_prefetch_multiplier=16)
app.task(name="job")(start_sh)
app.task(name="mark")(mark)
app.task(name="mark_unstored", ignore_result=True)(mark)
session = requests.Session()


@app.task(name="post")
def post(n):
    session.post(os.environ["SERVICE_URL"], json={"n": n}, timeout=60).raise_for_status()


@api_view(["POST"])
def hook(request, task="job"):
    return Response({"id": app.tasks[task].delay(request.data["n"]).id}, 202)


urlpatterns = [path("hook", hook), path("hook/<task>", hook)]
application = get_wsgi_application()

if __name__ == "__main__":  # Makes the tables, and with COUNT MINUTE that many tasks due together.
    call_command("migrate", verbosity=0)
    if sys.argv[1:]:
        crontab = CrontabSchedule.objects.create(minute=sys.argv[2])
        tasks = (
            PeriodicTask(name=f"t{n}", task="job", args=f"[{n}]", crontab=crontab) for n in range(int(sys.argv[1]))
        )
        PeriodicTask.objects.bulk_create(tasks)
