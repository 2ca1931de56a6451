"""A trigger type and a job kind that the engine has never heard of."""

import threading
from datetime import timedelta
from typing import Literal

import pytest
from django.db import DataError

from triggerhub.engine.admission import gate
from triggerhub.jobs import KINDS, JobSettings
from triggerhub.jobs.run import Outcome
from triggerhub.models import Poll
from triggerhub.runtime import poller
from triggerhub.triggers import TYPES, TriggerSettings
from triggerhub.triggers.polling import Found, Polled, Polling
from triggerhub.triggers.timing import Step, Timer
from triggerhub.triggers.topics import Heard, Topic, job_topic
from triggerhub.values.events import Event, Sender
from triggerhub.values.names import Address
from triggerhub.values.statuses import Status

pytestmark = pytest.mark.django_db(transaction=True)
MAILBOX = []


class Mailbox(Polling):
    color = "gray"
    type: Literal["mailbox"] = "mailbox"

    def poll(self, context):
        start = context.cursor.get("read", 0)
        page = MAILBOX[start : start + 2]
        found = [Found(f"letter:{start + index}", {"word": word}) for index, word in enumerate(page)]
        return Polled({"read": start + len(page)}, found, "Nothing new.", more=len(page) == 2)

    def summary(self):
        return "For each letter"


class Snooze(TriggerSettings):
    """Fires once, a minute after it is armed, and again whenever its job fails."""

    color = "gray"
    recurs = True
    type: Literal["snooze"] = "snooze"

    def arm(self, now, trigger_id):
        return Timer(now + timedelta(minutes=1))

    def fall_due(self, due):
        return Step(Timer(), [Event(self.type, due.trigger_id, sender=Sender.CLOCK, payload={"word": "wake up"})])

    def topics(self, namespace):
        return [Topic(job_topic(Address(namespace, self.job)))]

    def hear(self, notice, namespace):
        return Heard({"word": "again"}) if notice.execution.status == Status.FAILED else None

    def summary(self):
        return "In a minute"


class Shout(JobSettings):
    urgent = True
    kind: Literal["shout"] = "shout"

    def run(self, context):
        word = context.arguments["word"]
        return Outcome(Status.SUCCESS if word else Status.FAILED, {"said": word.upper()})


class Quiet(Shout):
    urgent = False
    kind: Literal["quiet"] = "quiet"


@pytest.fixture(autouse=True)
def registered(monkeypatch):
    MAILBOX.clear()
    for registry, name, settings in (
        (TYPES, "mailbox", Mailbox),
        (TYPES, "snooze", Snooze),
        (KINDS, "shout", Shout),
        (KINDS, "quiet", Quiet),
    ):
        monkeypatch.setitem(registry, name, settings)


def define(hub, kind="shout", **trigger):
    job = {"kind": kind, "parameters": {"word": {"type": "string"}}}
    hub.apply({"jobs": {"say": job}, "triggers": {"t": {"job": "say", "map": {"word": "$.word"}, **trigger}}})
    hub.tick()


def said(hub):
    return [execution.outputs["said"] for execution in hub.executions()]


def test_a_new_polling_type_starts_a_new_kind_once_for_each_thing_that_it_finds(hub):
    MAILBOX.extend("abcde")
    define(hub, type="mailbox", every="10s")
    hub.work()
    assert said(hub) == list("ABCDE")
    assert {execution.rank for execution in hub.executions()} == {0}
    MAILBOX.append("f")
    hub.advance("25s")
    hub.work()
    assert said(hub) == list("ABCDEF")
    shown = hub.api.get("triggers/monitoring/t").json()
    assert (shown["details"]["summary"], "checks again in" in shown["why"]) == ("For each letter", True)


def test_a_new_type_brings_its_own_timer_and_hears_of_finished_runs(hub):
    define(hub, "quiet", type="snooze")
    hub.advance("59s")
    assert hub.executions() == []
    hub.advance("1h")
    assert not hub.end(status="failed").dead_letter  # It comes round again.
    hub.perform("say", word="")
    assert hub.arguments("say", "word") == ["wake up", "", "again"]


def test_a_poll_whose_worker_vanishes_is_run_again_and_its_late_result_changes_nothing(hub):
    MAILBOX.append("a")
    define(hub, type="mailbox", every="1h")
    (lost,) = hub.claim_polls()
    late = poller.run_poll(lost, threading.Event())
    assert hub.poll() == 0
    hub.jump("16s")
    assert hub.poll() == 1
    poller.commit(late)
    assert hub.arguments("say", "word") == ["a"]


def test_events_and_cursor_are_committed_together_or_not_at_all(hub, monkeypatch):
    MAILBOX.extend("ab")
    define(hub, type="mailbox", every="10s")
    decide = gate.decide

    def break_at_the_second(unit, event):
        if event.id == "letter:1":
            unit.flush()
            raise DataError
        return decide(unit, event)

    with monkeypatch.context() as patch:
        patch.setattr(gate, "decide", break_at_the_second)
        hub.poll()
    assert (hub.executions(), Poll.cursor_of(hub.trigger("t"))) == ([], {})
    assert "could not be stored" in hub.trigger("t").error
    hub.advance("10s")
    hub.work()
    assert (said(hub), hub.trigger("t").error) == (["A", "B"], "")


def test_what_a_poll_finds_during_a_pause_is_found_again_afterwards(hub):
    MAILBOX.append("a")
    define(hub, type="mailbox", every="1h")
    (claim,) = hub.claim_polls()
    hub.api.post("triggers/t/disable")
    poller.commit(poller.run_poll(claim, threading.Event()))
    assert hub.decisions("t") == []
    hub.api.post("triggers/t/enable")
    hub.tick()
    hub.work()
    assert said(hub) == ["A"]
