"""Prometheus metrics. They are read from the database, so every web process gives the same."""

from collections import Counter
from collections.abc import Iterator, Mapping
from datetime import datetime
from itertools import chain

from django.db.models import Count
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from monitoring.health import health
from monitoring.state import stats_of
from triggerhub.ledger.snapshot import snapshot
from triggerhub.models import Execution, Job, Process, RemovedCounts, Trigger, clock
from triggerhub.models.execution import stored_statuses
from triggerhub.models.removed_counts import counts_of
from triggerhub.values.roles import Access
from triggerhub.values.statuses import FAILURES, UNFINISHED

RECENT = 1000
MOST_JOBS = 1000
QUANTILES = (0.5, 0.9, 0.99, 1)


class HubMetrics(Collector):
    def __init__(self, access: Access) -> None:
        self._triggers = Trigger.objects.visible_to(access)
        self._executions = Execution.objects.visible_to(access).filter(progress__isnull=True)
        self._jobs = Job.objects.visible_to(access)
        self._removed = RemovedCounts.objects.visible_to(access)

    def collect(self) -> Iterator[Metric]:
        now = clock.now()
        return chain(self._decisions(), self._backlog(now), self._timings(), self._each_job(), self._hub(now))

    def _decisions(self) -> Iterator[Metric]:
        with snapshot():  # A trigger that is removed meanwhile counts once.
            totals = counts_of(self._triggers)
            for removed in self._removed:
                totals.update(removed.counters)
        final = CounterMetricFamily("triggerhub_decisions", "Final decisions of triggers.", labels=["status", "reason"])
        pending = GaugeMetricFamily(
            "triggerhub_pending_events", "Events that are held or waiting.", labels=["status", "reason"]
        )
        for key, count in sorted(totals.items()):
            status, _, reason = key.partition(".")
            (pending if status in ("held", "waiting") else final).add_metric([status, reason], count)
        yield from (final, pending)

    def _backlog(self, now: datetime) -> Iterator[Metric]:
        unfinished = self._executions.filter(status__in=UNFINISHED).values_list("status").annotate(Count("pk"))
        stored = Counter(dict(unfinished))
        counts = {status: sum(stored[one] for one in stored_statuses(status)) for status in ("queued", "running")}
        yield _gauge("backlog_executions", "Unfinished executions.", "status", counts)
        dead_letters = self._executions.filter(dead_letter=True).count()
        yield GaugeMetricFamily("triggerhub_dead_letters", "Executions that need a person.", dead_letters)
        stats = stats_of(self._triggers, now)
        states = {"all": stats.total_triggers, "active": stats.active_triggers, "failed": stats.failed_triggers}
        yield _gauge(
            "triggers", "Triggers by state; the states overlap.", "state", states | {"cooldown": stats.in_cooldown}
        )

    def _timings(self) -> Iterator[Metric]:
        recent = list(self._executions.order_by("-id").values_list("created_at", "started_at", "finished_at")[:RECENT])
        waits = [(started - created).total_seconds() for created, started, _ in recent if started]
        durations = [(finished - started).total_seconds() for _, started, finished in recent if started and finished]
        for name, text, values in (
            ("start_lateness", "From queued to started", waits),
            ("duration", "From started to finished", durations),
        ):
            values.sort()
            summary = Metric(
                f"triggerhub_execution_{name}_seconds", f"{text}, over the last {RECENT} executions.", "summary"
            )
            for quantile in QUANTILES if values else ():
                summary.add_sample(
                    summary.name, {"quantile": str(quantile)}, values[round(quantile * (len(values) - 1))]
                )
            yield summary

    def _each_job(self) -> Iterator[Metric]:
        """The oldest jobs, so that the same ones have series at every scrape."""
        labels = ["job_namespace", "job_name"]  # Prometheus and Kubernetes set `job` and `namespace` themselves.
        success = GaugeMetricFamily("triggerhub_job_last_success_timestamp_seconds", "0 without one.", labels=labels)
        failures = CounterMetricFamily("triggerhub_job_failures", "Executions that failed.", labels=labels)
        failing = GaugeMetricFamily("triggerhub_job_failing", "1 if its last execution failed.", labels=labels)
        overdue = GaugeMetricFamily("triggerhub_job_overdue", "1 if it is past its expect_every.", labels=labels)
        for job in self._jobs.order_by("pk")[:MOST_JOBS]:
            success.add_metric(job.address, job.last_success_at.timestamp() if job.last_success_at else 0)
            failures.add_metric(job.address, job.total_failures)
            failing.add_metric(job.address, job.last_status in FAILURES)
            overdue.add_metric(job.address, job.overdue)
        yield from (success, failures, failing, overdue)
        left_out = max(0, self._jobs.count() - MOST_JOBS)
        yield GaugeMetricFamily("triggerhub_jobs_left_out", "Jobs that have no series of their own.", left_out)

    def _hub(self, now: datetime) -> Iterator[Metric]:
        hub = health(now)
        due = Trigger.objects.filter(due_at__lte=now).order_by("due_at").values_list("due_at", flat=True).first() or now
        yield GaugeMetricFamily(
            "triggerhub_scheduler_lateness_seconds", "Of the oldest thing due.", (now - due).total_seconds()
        )
        yield GaugeMetricFamily(
            "triggerhub_backlog_age_seconds", "The longest wait for a worker.", hub.longest_wait.total_seconds()
        )
        yield GaugeMetricFamily("triggerhub_ledger_used_ratio", "Of its size limit; 0 without one.", hub.ledger_share)
        live = {role: sum(process.role == role for process in hub.processes) for role in ("web", "worker", "beat")}
        yield _gauge("processes", "Live processes.", "role", live)
        ages = GaugeMetricFamily(
            "triggerhub_heartbeat_age_seconds", "Since each process was heard.", labels=["role", "process"]
        )
        for process in Process.objects.all():
            ages.add_metric([process.role, process.id], (now - process.seen_at).total_seconds())
        yield ages


def _gauge(name: str, text: str, label: str, values: Mapping[str, float]) -> Metric:
    gauge = GaugeMetricFamily(f"triggerhub_{name}", text, labels=[label])
    for key, value in values.items():
        gauge.add_metric([key], value)
    return gauge
