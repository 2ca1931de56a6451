"""A backtest plays an edited trigger against the job that it would start."""

import pytest

from tests.admin.pages import changing, signed_in
from triggerhub.jobs import KINDS
from triggerhub.ledger.backtest import backtest
from triggerhub.ledger.backtest_job import job_after
from triggerhub.models import JobVersion
from triggerhub.values.roles import COMMAND_LINE

JOB = {"kind": "command", "command": ["true"]}
LIMITED = JOB | {"limits": {"max_runs_per_day": 1}}


@pytest.fixture(autouse=True)
def history(hub):
    hub.apply({"namespace": "other", "jobs": {"hidden": JOB}})
    hub.apply(
        {
            "jobs": {"old": JOB, "limited": LIMITED, "greet": JOB | {"parameters": {"who": {}}}},
            "triggers": {"hook": {"type": "webhook", "job": "old", "cooldown_seconds": 0}},
        }
    )
    for _ in range(3):
        hub.webhook("hook")
        hub.end()
        hub.advance("1m")


def test_the_new_jobs_limits_apply_only_after_the_edit(hub):
    result = hub.api.post("triggers/hook/backtest", {"job": "limited"}).json()
    assert (result["firings_before"], result["lost"] + result["delayed"]) == (3, 2)


def test_arguments_are_checked_against_the_new_job(hub):
    form = changing(signed_in("admin"), hub.trigger("hook")).press("_add", "arguments")
    page = form.fill({"job": "greet", "arguments.0:name": "who", "arguments.0": "all"}).press("_backtest")
    assert (page.errors, "3 firings become 3" in page.response.text) == ({}, True)
    assert "parameter 'who'" in hub.api.post("triggers/hook/backtest", {"job": "greet"}).json()["message"]


def test_events_whose_bodies_would_have_to_be_mapped_anew_are_not_called_lost(hub):
    result = hub.api.post("triggers/hook/backtest", {"job": "greet", "map": {"who": "$.who"}}).json()
    assert result["lost"] == 0 and result["unknown"][0].startswith("3 events were stored without an argument")


def test_the_job_must_exist_and_be_visible(hub):
    viewer = hub.client("viewer", "default")
    answers = [viewer.post("triggers/hook/backtest", {"job": job}) for job in ("nothing", "other:hidden")]
    assert [answer.status_code for answer in answers] == [400, 403]


def test_a_manifests_own_job_counts_and_is_not_stored(hub):
    trigger, versions = hub.trigger("hook"), JobVersion.objects.count()
    unsaved = {trigger.job.address: KINDS.parse(LIMITED | {"description": "Not saved"})}
    result = backtest(trigger, trigger.settings, job_after(COMMAND_LINE, trigger, trigger.settings, unsaved))
    assert (result.lost + result.delayed, JobVersion.objects.count()) == (2, versions)
