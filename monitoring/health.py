"""Whether the hub itself is at work."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from triggerhub.ledger.size import share_used
from triggerhub.models import Execution, LedgerSize, LedgerWarning, Process
from triggerhub.values.durations import roughly

BACKING_UP = timedelta(minutes=1)


@dataclass(frozen=True)
class Health:
    processes: list[Process]
    """The live ones."""
    longest_wait: timedelta
    """The longest that a due execution has been waiting for a worker."""
    waiting_queue: str
    ledger_share: float
    full_job_ids: list[int]
    """The jobs for which a nearly full ledger refuses new entries."""
    full_trigger_ids: list[int]
    """The triggers for which it refuses the hub's own events too."""

    def has(self, role: str) -> bool:
        return any(process.role == role for process in self.processes)

    def serves(self, queue: str) -> bool:
        return any({queue, "*"} & set(process.details.get("queues", ())) for process in self.processes)

    @property
    def warnings(self) -> list[str]:
        found = []
        if not self.has("beat"):
            found.append("No scheduler is running: schedules do not fire, and held events are not released.")
        if not self.has("worker"):
            found.append("No worker is running: executions stay queued.")
        elif self.waiting_queue and not self.serves(self.waiting_queue):
            found.append(f"No worker serves the queue '{self.waiting_queue}': its executions stay queued.")
        elif self.longest_wait > BACKING_UP:
            found.append(f"Work is backing up: an execution has waited {roughly(self.longest_wait)} for a worker.")
        if self.ledger_share >= 1:
            found.append("The ledger is full: new events are refused. Deal with dead letters, or raise its limit.")
        elif self.full_trigger_ids:
            found.append(
                "The ledger is nearly full of events that wait. The triggers that hold them are losing events."
            )
        elif self.full_job_ids:
            found.append(
                "The ledger is nearly full: the jobs that fill it get nothing new. Deal with their dead letters."
            )
        return found


def health(now: datetime) -> Health:
    due = Execution.objects.filter(needs_place=False, run_at__lte=now).past_maintenance(now)
    oldest = due.order_by("run_at").values_list("run_at", "queue").first()
    since, queue = oldest or (now, "")
    processes, share = list(Process.objects.alive(now).order_by("role", "id")), share_used()
    warning = (share >= LedgerSize.NEARLY_FULL and LedgerWarning.get()) or LedgerWarning()
    return Health(processes, now - (since or now), queue, share, warning.full_job_ids, warning.full_trigger_ids)
