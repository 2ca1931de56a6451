from django.urls import path
from drf_spectacular.views import SpectacularJSONAPIView, SpectacularSwaggerSplitView

from triggerhub.accounts.documentation import browsable
from triggerhub.api import approvals, backfills, definitions, events, executions, jobs, schedules, sources, triggers

urlpatterns = [
    path("triggers/<str:id>/fire", triggers.Fire.as_view()),
    path("triggers/<str:id>/history", triggers.History.as_view()),
    path("triggers/<str:id>/enable", triggers.Enable.as_view()),
    path("triggers/<str:id>/disable", triggers.Disable.as_view()),
    path("triggers/<str:id>/reset-cooldown", triggers.ResetCooldown.as_view()),
    path("triggers/<str:id>/evaluate", triggers.Evaluate.as_view()),
    path("triggers/<str:id>/accept-baseline", triggers.AcceptBaseline.as_view()),
    path("triggers/<str:id>/discard-joins", triggers.DiscardJoins.as_view()),
    path("triggers/<str:id>/discard-held", triggers.DiscardHeld.as_view()),
    path("triggers/<str:id>/rotate-token", triggers.RotateToken.as_view()),
    path("triggers/<str:id>/backtest", triggers.RunBacktest.as_view()),
    path("triggers/<str:id>/backfill", backfills.Backfills.as_view()),
    path("triggers/<str:id>/backfill/<int:backfill>/cancel", backfills.CancelBackfill.as_view()),
    path("jobs/<str:id>/run", jobs.Run.as_view()),
    path("jobs/<str:id>/report", jobs.Report.as_view()),
    path("jobs/<str:id>/inbound", jobs.Inbound.as_view()),
    path("jobs/<str:id>/outbound", jobs.Outbound.as_view()),
    path("sources/<str:id>/test", sources.TestConnection.as_view()),
    path("events", events.Events.as_view()),
    path("executions", executions.Executions.as_view()),
    path("executions/redrive", executions.RedriveMany.as_view()),
    path("executions/<str:id>", executions.Detail.as_view()),
    path("executions/<str:id>/log", executions.Log.as_view()),
    path("executions/<str:id>/trace", executions.Steps.as_view()),
    path("executions/<str:id>/stop", executions.Stop.as_view()),
    path("executions/<str:id>/redrive", executions.Redrive.as_view()),
    path("executions/<str:id>/resolve", executions.Resolve.as_view()),
    path("executions/<str:id>/dismiss", executions.Dismiss.as_view()),
    path("executions/<str:id>/complete", executions.Complete.as_view()),
    path("executions/<str:id>/approve", approvals.Approve.as_view()),
    path("executions/<str:id>/reject", approvals.Reject.as_view()),
    path("approvals", approvals.Pending.as_view()),
    path("ledger", executions.Ledger.as_view()),
    path("schedules/preview", schedules.PreviewSchedule.as_view()),
    *definitions.urlpatterns,
    path("schema", SpectacularJSONAPIView.as_view(), name="schema"),
    path(
        "docs",
        browsable(SpectacularSwaggerSplitView.as_view(url_name="schema", template_name="admin/api_docs.html")),
        name="api-docs",
    ),
]
