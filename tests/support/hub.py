"""The hub inside the test's own process, on a clock that the test moves."""

import json
import os
import threading
from datetime import UTC, datetime, timedelta
from textwrap import dedent

from django.db.models import Q
from django.test import Client

from triggerhub.actions import firing
from triggerhub.config import tokens
from triggerhub.config.manifest import parse_manifests
from triggerhub.config.manifest_files import manifests_in
from triggerhub.config.saving import save
from triggerhub.config.variables import Variables
from triggerhub.engine.runs import claims, completion
from triggerhub.engine.scope import unit_of_work
from triggerhub.engine.store.locks import restartable
from triggerhub.engine.store.transactions import writing
from triggerhub.engine.timers import polls
from triggerhub.engine.timers.scheduler import Scheduler
from triggerhub.jobs.run import Outcome
from triggerhub.ledger.verification import verify
from triggerhub.models import Decision, Execution, Job, Rank, Token, Trigger
from triggerhub.runtime import poller
from triggerhub.runtime.attempt import Attempt
from triggerhub.values.durations import parse_duration
from triggerhub.values.roles import COMMAND_LINE
from triggerhub.values.statuses import Status

START = datetime(2027, 3, 1, 12, tzinfo=UTC)  # A Monday.


class Clock:
    """Stands still but for a microsecond at each reading, so that nothing happens at the same instant."""

    def __init__(self):
        self.time = START

    def now(self):
        self.time += timedelta(microseconds=1)
        return self.time


class Api(Client):
    """Paths are under /api/v1 unless they start with a slash."""

    def call(self, method, path, body=None, **extra):
        data = body if isinstance(body, bytes | str) else "" if body is None else json.dumps(body)
        extra.setdefault("content_type", "application/json")
        return self.generic(method, path if path.startswith("/") else f"/api/v1/{path}", data, **extra)

    def get(self, path, **query):
        return self.call("GET", path, query_params=query)

    def post(self, path, body=None, **extra):
        return self.call("POST", path, body, **extra)

    def results(self, path, **query):
        response = self.get(path, **query)
        assert response.status_code == 200, response.content
        return response.json()["results"]


class Hub:
    def __init__(self, folder, clock):
        self.folder, self.clock = folder, clock
        self.scheduler = Scheduler()
        self.tokens = {}
        self.api = self.client("admin")

    def client(self, role, namespace=""):
        token = Token(name=f"{role}-{Token.objects.count()}", role=role, namespace=namespace)
        return Api(headers={"Authorization": f"Bearer {tokens.create(COMMAND_LINE, token)}"})

    def apply(self, manifest, **options):
        if isinstance(manifest, str):
            manifest = manifests_in(dedent(manifest).encode())
        documents = manifest if isinstance(manifest, list) else [manifest]
        variables = Variables()
        for document in documents:
            variables.declare(document.get("vars") if isinstance(document, dict) else None)
        definitions = parse_manifests(variables.filled(documents), self.folder, os.environ)
        definitions.manifests = ["hub.yaml"]  # As ManifestFiles has it, whose errors would also name the file.
        definitions.origins = {(name, key): "hub.yaml" for name, part in definitions.sections.items() for key in part}
        report = save(definitions, COMMAND_LINE, **options)
        self.tokens |= {str(address): token for address, token in report.tokens.items()}
        return report

    def trigger(self, name):
        return Trigger.objects.find(name)

    def job(self, name):
        return Job.objects.find(name)

    def fire(self, name, **request):
        return firing.fire(COMMAND_LINE, self.trigger(name), firing.Fire.parse(request))

    def run(self, job, **arguments):
        decision = firing.run(COMMAND_LINE, self.job(job), firing.Run(arguments=arguments))
        return Execution.objects.get(pk=decision.execution_id)

    def webhook(self, name, body=None, id=None, **extra):
        headers = {"Authorization": f"Bearer {self.tokens[name]}", **({"X-Event-Id": id} if id else {})}
        return Api().post(f"triggers/webhook/{name}", body, headers=headers | extra.pop("headers", {}), **extra)

    def tick(self):
        while self.scheduler.tick() == 0:
            pass

    def jump(self, duration):
        """Downtime: no scheduler sees this time pass."""
        self.clock.time += parse_duration(duration)

    def advance(self, duration):
        """Time passes under a scheduler that is awake."""
        end = self.clock.time + parse_duration(duration)
        self.tick()
        while self.clock.time < end:
            due = Trigger.objects.exclude(due_at=None).order_by("due_at").values_list("due_at", flat=True).first()
            self.clock.time = self.scheduler._last_pass = max(self.clock.time, min(due or end, end))
            self.tick()

    def claim(self, most=100, worker="tester", wanted=None):
        with writing():
            return claims.claim(worker, wanted or Q(), [claims.Room(Rank.ORDINARY, most)], self.clock.now())

    def finish(self, claimed, status="success", **outcome):
        """Hand in a result for claimed executions without running them."""
        executions = claimed if isinstance(claimed, list) else [claimed]
        assert executions, "nothing was claimed"
        self._store([completion.Result(execution, Outcome(Status(status), **outcome)) for execution in executions])

    def end(self, job=None, status="success", **outcome):
        """Claim the oldest execution, of one job or of any, and end it."""
        (execution,) = self.claim(1, wanted=Q(job_name=job) if job else None)
        self.finish(execution, status, **outcome)
        return Execution.objects.get(pk=execution.pk)

    def work(self):
        """Really run whatever is due, and whatever that starts."""
        while self.poll() + len(claimed := self.claim()):
            self._store([Attempt(execution, self.clock.now()).run() for execution in claimed])

    def claim_polls(self):
        with writing():
            return polls.claim(Q(), 100, self.clock.now())

    def poll(self):
        """Really run the polls that are due, and give their number."""
        for claim in (claimed := self.claim_polls()):
            poller.commit(poller.run_poll(claim, threading.Event()))
        return len(claimed)

    def perform(self, job, **arguments):
        execution = self.run(job, **arguments)
        self.work()
        execution.refresh_from_db()
        return execution

    def _store(self, results):
        restartable(self._finish)(results)

    def _finish(self, results):
        with unit_of_work() as unit:
            completion.finish(unit, results)

    def decisions(self, name):
        return list(Decision.objects.of(self.trigger(name)).order_by("id"))

    def verdicts(self, name):
        """Such as ["queued", "held.cooldown"]."""
        return [decision.counter for decision in self.decisions(name)]

    def executions(self, job=None):
        return list(Execution.objects.filter(**{"job_name": job} if job else {}).order_by("id"))

    def arguments(self, job, name):
        return [execution.arguments[name] for execution in self.executions(job)]

    def check_books(self):
        assert verify()["problems"] == []
