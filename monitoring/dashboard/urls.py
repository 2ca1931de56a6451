from django.urls import path

from monitoring.dashboard.views import (
    backfill,
    calendar,
    chaining,
    controls,
    executions,
    jobs,
    overview,
    pipeline,
    sources,
    starting,
    tokens,
    trigger,
    workers,
)

app_name = "dashboard"
urlpatterns = [
    path("", overview.overview, name="overview"),
    path("triggers/<str:id>/", trigger.trigger, name="trigger"),
    path("triggers/<str:id>/fire/", starting.fire, name="fire"),
    path("triggers/<str:id>/backfill/", backfill.backfill, name="backfill"),
    path("triggers/<str:id>/rotate-token/", tokens.rotate_token, name="rotate_token"),
    path("jobs/", jobs.jobs, name="jobs"),
    path("jobs/<str:id>/", jobs.job, name="job"),
    path("jobs/<str:id>/run/", starting.run, name="run"),
    path("jobs/<str:id>/add-trigger/", chaining.add_trigger, name="add_trigger"),
    path("pipeline/", pipeline.pipeline, name="pipeline"),
    path("calendar/", calendar.calendar, name="calendar"),
    path("executions/", executions.executions, name="executions"),
    path("executions.csv", executions.download, name="download"),
    path("executions/<str:id>/", executions.execution, name="execution"),
    path("executions/<str:id>/resolve/", executions.resolve, name="resolve"),
    path("dead-letters/", executions.dead_letters, name="dead_letters"),
    path("ledger/", executions.ledger, name="ledger"),
    path("sources/", sources.sources, name="sources"),
    path("sources/<str:id>/", sources.source, name="source"),
    path("sources/<str:id>/test/", sources.test_connection, name="test_connection"),
    path("workers/", workers.workers, name="workers"),
    path("controls/triggers/", controls.on_triggers, name="control_triggers"),
    path("controls/executions/", controls.on_executions, name="control_executions"),
]
