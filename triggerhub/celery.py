"""The Celery application. `celery -A triggerhub worker` and `beat` work like `triggerhub worker` and `beat`."""

import os
import ssl
from functools import cached_property
from typing import Any

import django
from celery import Celery, signals
from django.apps import apps
from django.conf import settings

lazy from triggerhub.runtime.beat import BeatCommand
lazy from triggerhub.runtime.home import prepare
lazy from triggerhub.runtime.worker import Worker

if not apps.ready:
    os.environ["DJANGO_SETTINGS_MODULE"] = "triggerhub.settings"
    django.setup()

TIMEOUTS = {"socket_timeout": 3, "socket_connect_timeout": 3}
VERIFIED = {"ssl_cert_reqs": ssl.CERT_REQUIRED, "ssl_check_hostname": True}  # Kombu's default trusts any certificate.


class App(Celery):
    @cached_property
    def Beat(self) -> Any:
        return self.subclass_with_self(BeatCommand)


# Without Django's fixup, which would put the current folder first on the import path.
app = App("triggerhub", broker=settings.HUB_BROKER_URL, backend="disabled", include=["triggerhub.tasks"], fixups=[])
app.conf.update(
    # These override CELERY_BROKER_URL in the environment, which is meant for the user's own Celery.
    broker_read_url=settings.HUB_BROKER_URL,
    broker_write_url=settings.HUB_BROKER_URL,
    broker_use_ssl=settings.HUB_BROKER_URL.startswith("rediss://") and VERIFIED,
    task_default_queue="default",
    task_ignore_result=True,
    worker_pool="threads",
    worker_concurrency=3,
    worker_prefetch_multiplier=0,  # The messages are hints, and are dealt with at once.
    worker_enable_remote_control=False,
    worker_hijack_root_logger=False,
    broker_connection_retry_on_startup=True,
    broker_connection_max_retries=None,
    broker_transport_options={
        "global_keyprefix": "triggerhub:",
        # Saves two round trips per message. The messages are only hints, so losing one is harmless.
        "ack_emulation": False,
        "master_name": settings.HUB_BROKER_MASTER,
        "sentinel_kwargs": {"password": settings.HUB_SENTINEL_PASSWORD or None, **TIMEOUTS},
        **TIMEOUTS,
    },
    beat_scheduler="triggerhub.runtime.beat:Beat",
)


@signals.celeryd_after_setup.connect
def start_worker(instance: Any, **_: Any) -> None:
    """Only Celery's own command sends this signal."""
    prepare()
    worker = Worker(list(instance.app.amqp.queues.consume_from))
    worker.start()
    signals.worker_shutdown.connect(lambda **_: worker.stop(), weak=False)
