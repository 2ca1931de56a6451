"""Runs one claimed execution: builds its context, runs the job, and masks secrets in the result."""

import json
import logging
import os
import threading
import time
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any

from django.conf import settings as hub_settings
from django.db import Error as DatabaseError

from triggerhub.engine.runs.completion import Result
from triggerhub.jobs.log import Log
from triggerhub.jobs.run import MAX_ERROR_LENGTH, SEALED, Context, JobError, Outcome, Stopped, check_outputs
from triggerhub.models import Execution, Secret, Source
from triggerhub.models.cache import until_definitions_change
from triggerhub.models.links import link
from triggerhub.models.secret import decrypt, encrypt
from triggerhub.runtime.inbox import inbox
from triggerhub.values.brief import last_line
from triggerhub.values.errors import HubError
from triggerhub.values.masked_outputs import mask_outputs
from triggerhub.values.masking import Masker
from triggerhub.values.parameters import ArgumentError
from triggerhub.values.statuses import Status

logger = logging.getLogger(__name__)
OWN_VARIABLES = ("TRIGGERHUB_", "DJANGO_SETTINGS_MODULE", "CELERY_LOG_", "_MP_FORK_")


class Attempt:
    """One attempt. It is built inside the claim's transaction, so that running it needs no database."""

    def __init__(self, execution: Execution, now: datetime) -> None:
        self.execution = execution
        self.stop = threading.Event()
        self.cut_short = False
        """Stopped because the worker shuts down, not because someone asked."""
        self._masker = Masker([])
        self._source: Source | None = None
        self._problem: Exception | None = None
        self.log = Log(self._masker)
        try:
            self._context = self._prepare(execution, now)
        except DatabaseError:
            raise
        except Exception as error:
            self._problem = error

    def _prepare(self, execution: Execution, now: datetime) -> Context:
        settings = execution.settings
        secrets = _secrets(execution.namespace, frozenset(settings.secret_names))
        values = {f"secrets.{name}": value for name, value in secrets.items()}
        if settings.waits:
            values["callback.token"] = execution.callback_token()
        if settings.reads_source:
            self._source = Source.objects.filter(pk=execution.source_id or 0).first()
        source = self._source.settings if self._source else None
        source_secrets = (
            _secrets(self._source.namespace, frozenset(source.secret_names)) if self._source and source else {}
        )
        self._masker = Masker([*values.values(), *source_secrets.values()])
        self.log = Log(self._masker)
        values |= {
            **execution.arguments,
            "execution.id": str(execution.id),
            "execution.url": link(f"executions/{execution.id}/"),
            "callback.url": link(f"api/v1/executions/{execution.id}/complete"),
        }
        return Context(
            execution_id=str(execution.id),
            attempt=execution.attempts,
            arguments=execution.arguments,
            values=values,
            log=self.log,
            stop=self.stop,
            timeout=timedelta(milliseconds=execution.timeout_ms) if execution.timeout_ms else None,
            environment=_inherited_environment(),
            started=time.monotonic() - (now - (execution.attempt_started_at or now)).total_seconds(),
            details=execution.details,
            resume=_unsealed(execution.resume),
            source=source,
            source_secrets=source_secrets,
            inbox=inbox() if settings.waits else None,
        )

    def run(self) -> Result:
        try:
            outcome = self._perform()
            check_outputs(outcome.outputs)
            check_outputs(outcome.resume or {})
        except Stopped:
            outcome = self._stopped()
        except (JobError, HubError, ArgumentError) as error:
            outcome = Outcome(Status.FAILED, error=str(error))
        except BaseException as error:  # A library's SystemExit would otherwise leave the claim running for ever.
            outcome = Outcome(Status.FAILED, error=f"{type(error).__name__}: {error}")
            logger.error("Execution %s broke: %s", self.execution.id, self._masker.mask(outcome.error))
        outcome = self._masked(outcome)
        if self._source:
            outcome.details["source"] = self._source.name
        self.log.close()
        if outcome.status == Status.FAILED and not outcome.conclusive and (line := last_line(self.log.text())):
            outcome.details["last_line"] = self._masker.mask(line)  # Colour codes may have hidden a secret.
        return Result(self.execution, outcome, self.log.text())

    def _perform(self) -> Outcome:
        if self._problem:
            raise self._problem
        if not self.execution.stop_requested:
            return self.execution.settings.run(self._context)
        try:
            self.execution.settings.cancel(self._context)
        except JobError as error:
            self.log.line(str(error))
        raise Stopped

    def _stopped(self) -> Outcome:
        if not self.cut_short:
            return Outcome(Status.STOPPED)
        if self.execution.resume is not None:  # The work goes on elsewhere, and another worker can watch it.
            return Outcome(Status.WAITING, resume=self._context.resume)
        return Outcome(Status.FAILED, error="Its worker shut down before it had finished.", interrupted=True)

    def _masked(self, outcome: Outcome) -> Outcome:
        mask = self._masker.mask
        outputs, noted = mask_outputs(self._masker, outcome.outputs)
        return replace(
            outcome,
            outputs=outputs,
            error=mask(outcome.error)[:MAX_ERROR_LENGTH],
            details=self._masker.mask_data(outcome.details) | noted,
            events={type: mask(message) for type, message in outcome.events.items()},
            resume=outcome.resume and self._sealed(outcome.resume),
        )

    def _sealed(self, resume: dict[str, Any]) -> dict[str, Any]:
        """Mask secrets in `resume`, and keep an encrypted original, because the wait needs the real values."""
        masked, noted = mask_outputs(self._masker, resume)
        return masked | {SEALED: {"original": encrypt(json.dumps(resume)), **noted}} if noted else resume


def _unsealed(resume: dict[str, Any] | None) -> dict[str, Any] | None:
    if resume and SEALED in resume:
        resume = json.loads(decrypt(resume[SEALED]["original"], "What it waits for"))
    return resume


@until_definitions_change
def _stored_secrets(namespace: str, names: frozenset[str]) -> list[Secret]:
    return list(Secret.objects.filter(namespace=namespace, name__in=names))


def _secrets(namespace: str, names: frozenset[str]) -> dict[str, str]:
    values = {secret.name: secret.reveal() for secret in _stored_secrets(namespace, names)}
    for name in names - values.keys():
        raise JobError(f"Secret '{name}' has been removed.")
    return values


@until_definitions_change
def _inherited_environment() -> frozendict[str, str]:
    """This process's environment, without the hub's settings and the variables that secrets were read from."""
    secret = set(Secret.objects.exclude(env="").values_list("env", flat=True))
    kept = {name: value for name, value in os.environ.items() if not (name in secret or name.startswith(OWN_VARIABLES))}
    del kept["TZ"]  # Django's, not the host's.
    return frozendict(kept) | ({"TZ": hub_settings.HUB_HOST_TZ} if hub_settings.HUB_HOST_TZ else {})
