"""The `triggerhub` command with one guard taken out: `python unguarded.py GUARD COMMAND ...`."""

import os
import sys
import threading

import django


def forget_event_ids():
    from triggerhub.engine.admission import gate

    gate._consumed_key = lambda event: None


def ignore_pools():
    from triggerhub.engine.runs import pools

    pools._room = lambda pool, now: 100


def answer_before_committing():
    from triggerhub.engine import intake
    from triggerhub.models import Decision

    def answer_at_once(events):
        threading.Timer(10, commit, [events]).start()
        return [Decision(status="queued") for _ in events]

    commit, intake.submit = intake.submit, answer_at_once


if __name__ == "__main__":
    from triggerhub.cli import main

    os.environ["DJANGO_SETTINGS_MODULE"] = "triggerhub.settings"
    django.setup()
    globals()[sys.argv.pop(1)]()
    main()
