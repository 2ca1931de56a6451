"""Prometheus metrics. They are read from the database, so every web process gives the same."""

from collections import Counter
from collections.abc import Iterator, Mapping
from datetime import datetime
from itertools import chain

from django.db.models import Count, Sum
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from monitoring.health import health
from monitoring.state import stats_of
from triggerhub.models import Execution, Process, Tally, Trigger, clock
from triggerhub.models.execution import stored_statuses
from triggerhub.values.roles import Access
from triggerhub.values.statuses import UNFINISHED

RECENT = 1000
QUANTILES = (0.5, 0.9, 0.99, 1)


class HubMetrics(Collector):
    def __init__(self, access: Access) -> None:
        self._triggers = Trigger.objects.visible_to(access)
        self._executions = Execution.objects.visible_to(access)

    def collect(self) -> Iterator[Metric]:
        now = clock.now()
        return chain(self._decisions(), self._backlog(now), self._timings(), self._hub(now))

    def _decisions(self) -> Iterator[Metric]:
        totals: Counter[str] = Counter()
        for counters in self._triggers.exclude(last_evaluation_at=None).values_list("counters", flat=True).iterator():
            totals.update(counters)
        turned_away = Tally.objects.filter(trigger__in=self._triggers, kind="unauthorized")
        totals["refused.unauthorized"] = turned_away.aggregate(count=Sum("count", default=0))["count"]
        final = CounterMetricFamily(
            "triggerhub_decisions", "Final decisions of today's triggers.", labels=["status", "reason"]
        )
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
            quantiles = {str(q): values[round(q * (len(values) - 1))] for q in QUANTILES if values}
            yield _gauge(
                f"execution_{name}_seconds", f"{text}, over the last {RECENT} executions.", "quantile", quantiles
            )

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
