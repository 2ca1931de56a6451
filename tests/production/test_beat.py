from datetime import timedelta

from django.utils import timezone
from django_celery_beat.models import IntervalSchedule, PeriodicTask

from triggerhub.celery import app
from triggerhub.runtime import beat


def test_beat_sends_only_the_housekeeping(transactional_db, monkeypatch):
    sent, long_ago = [], timezone.now() - timedelta(days=1)
    monkeypatch.setattr(beat, "prepare", lambda: None)
    monkeypatch.setattr(beat, "HOUSEKEEPING_SECONDS", 0)
    monkeypatch.setattr(beat.publisher, "send", lambda task, *_, **__: sent.append(task))
    hourly = IntervalSchedule.objects.create(every=1, period="hours")
    for task in ("shop.send_invoices", "triggerhub.tidy"):
        PeriodicTask.objects.create(name=task, task=task, interval=hourly, last_run_at=long_ago)
    scheduler = beat.Beat(app)
    for _ in range(5):
        scheduler.tick()
    scheduler.close()
    assert "triggerhub.tidy" in sent
    assert "shop.send_invoices" not in sent
    assert PeriodicTask.objects.get(task="shop.send_invoices").last_run_at == long_ago
