"""The part of a worker that runs triggers' polls. It has threads of its own, so that long jobs delay no poll."""

import logging
import threading
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from django.db import connection
from django.db.models import Q

from triggerhub.engine.scope import unit_of_work
from triggerhub.engine.store.transactions import OUTAGE, allow_pauses, release_connection, together_or_singly, writing
from triggerhub.engine.timers import polls
from triggerhub.engine.timers.polls import PollResult
from triggerhub.jobs.run import MAX_ERROR_LENGTH
from triggerhub.models import Poll, PollNotes, Trigger, clock
from triggerhub.models.secret import secret_values
from triggerhub.runtime.lease_renewer import RENEW_SECONDS
from triggerhub.runtime.loop import Resilient
from triggerhub.runtime.profiles import SourceProfiles
from triggerhub.sources.errors import NotReady, Stopped
from triggerhub.triggers.polling import PollContext, Polling
from triggerhub.values.errors import HubError
from triggerhub.values.masking import Masker

logger = logging.getLogger(__name__)
LOOK_SECONDS = 0.25
STOP_SECONDS = 2


def run_poll(claim: Poll, stop: threading.Event) -> PollResult:
    trigger = Trigger.objects.select_related("source").filter(pk=claim.pk).first()
    if trigger is None or not isinstance(trigger.settings, Polling):
        return PollResult(claim)
    source, masker = trigger.source, Masker([])
    name = source.name if source else None
    try:
        secrets = secret_values(trigger.namespace, trigger.settings.secret_names)
        source_secrets = secret_values(source.namespace, source.settings.secret_names) if source else {}
        masker = Masker([*secrets.values(), *source_secrets.values()])
        profiles = SourceProfiles(source, source_secrets, stop, claim.afresh)
        settings = source.settings if source else None
        release_connection()
        notes, started_at = PollNotes(claim.pk), claim.started_at or trigger.created_at
        context = PollContext(
            claim.cursor, stop, secrets, name, settings, source_secrets, profiles, notes, clock.now, started_at
        )
        return PollResult(claim, trigger.settings.poll(context))
    except (NotReady, Stopped, *OUTAGE):
        return PollResult(claim)
    except BaseException as error:  # Also a library's SystemExit.
        cause = str(error) if isinstance(error, HubError) else f"{type(error).__name__}: {error}"
        return PollResult(claim, error=masker.mask(cause)[:MAX_ERROR_LENGTH], source_name=name)


def commit(result: PollResult) -> None:
    together_or_singly(_conclude, [result], _conclude_as_failed)


def _conclude(results: Sequence[PollResult]) -> list[None]:
    with unit_of_work() as unit:
        allow_pauses(30)
        for result in results:
            polls.conclude(unit, result)
    return []


def _conclude_as_failed(result: PollResult, error: Exception) -> None:
    if result.polled:
        commit(PollResult(result.claim, error=f"What it found could not be stored: {type(error).__name__}"))


class Poller:
    def __init__(self, wanted: Q, threads: int) -> None:
        self._wanted, self._threads = wanted, threads
        self._pool = ThreadPoolExecutor(threads, "poll")
        self._running: dict[threading.Event, Poll] = {}
        """Each claim, by the flag that stops it."""
        self._renewed_at = time.monotonic()
        self._poked, self._ended = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._serve, name="poller", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        """Polls are ended at once, since another worker can run them again."""
        self._ended.set()
        self._poked.set()
        self._thread.join(STOP_SECONDS)
        for stop in list(self._running):
            stop.set()
        deadline = time.monotonic() + STOP_SECONDS
        while self._running and time.monotonic() < deadline:
            time.sleep(0.02)
        self._pool.shutdown(wait=False)

    def _serve(self) -> None:
        step = Resilient("poller", self._step)
        while not self._ended.is_set():
            self._poked.wait(step())
        connection.close()

    def _step(self) -> float:
        self._poked.clear()
        self._renew()
        if (room := self._threads - len(self._running)) and polls.any_claimable(self._wanted):
            with writing():
                claimed = polls.claim(self._wanted, room, clock.now())
            for claim in claimed:
                self._running[stop := threading.Event()] = claim
                self._pool.submit(self._run, claim, stop)
        release_connection()
        return LOOK_SECONDS

    def _renew(self) -> None:
        if not (running := dict(self._running)):
            self._renewed_at = time.monotonic()
        elif time.monotonic() - self._renewed_at >= RENEW_SECONDS:
            with writing():
                overtaken = polls.renew(running.values())
            self._renewed_at = time.monotonic()
            for stop, claim in running.items():
                if (claim.pk, claim.claims) in overtaken:
                    stop.set()

    def _run(self, claim: Poll, stop: threading.Event) -> None:
        try:
            commit(run_poll(claim, stop))
        except OUTAGE as error:
            logger.warning("A poll is run again when its lease ends: %s", error)
            connection.close()
        except Exception:
            logger.exception("The poll of trigger %d broke", claim.pk)
        finally:
            release_connection()
            del self._running[stop]
            self._poked.set()
