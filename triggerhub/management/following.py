"""Following executions from the command line."""

from triggerhub.models import Decision, Execution, Process, clock


def hub_is_running(role: str = "worker") -> bool:
    return any(process.exists_still for process in Process.objects.alive(clock.now()).filter(role=role))


def describe(execution: Execution) -> str:
    took = "" if execution.duration_ms is None else f" after {execution.duration_ms / 1000:.2f} s"
    return f"Execution {execution.id} ended as {execution.status}{took}. {execution.details.get('error', '')}".strip()


def verdict(decision: Decision) -> str:
    reason = f" ({decision.reason})" if decision.reason else ""
    which = f" Execution {decision.execution_id}." if decision.execution_id else ""
    return f"{decision.status}{reason}: {decision.message}{which}"
