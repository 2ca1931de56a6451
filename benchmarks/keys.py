"""Gives a trigger many keys that cool down for an hour. Run as a program, in that hub's environment."""

import sys
from datetime import timedelta

import django

django.setup()

from django.db import connection  # noqa: E402

from triggerhub.models import Trigger, TriggerKey, clock  # noqa: E402

trigger = Trigger.objects.get(name=sys.argv[1])
keys = [TriggerKey.blank(trigger, trigger.job, {"n": -n - 1}) for n in range(int(sys.argv[2]))]
until = clock.now() + timedelta(hours=1)
for key in keys:
    key.cooldown_until = until
    key.due_at = key.deadline()
TriggerKey.objects.bulk_create(keys, 5000)
if connection.vendor == "postgresql":
    connection.close_pool()
