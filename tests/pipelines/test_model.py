"""Groups and reruns against a small reference model, over seeded random histories."""

import random

import pytest

from tests.pipelines.manifests import after, fanned, job

DAYS, TABLES = ("mon", "tue"), "xyz"


class Day:
    """A group of items and one other step join into `publish`. A result is a number, or None for a failure."""

    def __init__(self, tables):
        self.tables, self.results = tables, {}
        self.pending, self.published = {*tables, "check"}, []

    def end(self, step, result):
        self.pending.remove(step)
        self.results[step] = result
        if not self.pending and None not in self.results.values():
            self.published.append(([self.results[table] for table in self.tables], self.results["check"]))


@pytest.mark.parametrize("seed", range(8))
def test_the_engine_agrees_with_the_model(hub, seed):
    manifest, dice = fanned(), random.Random(seed)
    manifest["jobs"] |= {"check": job("day"), "publish": job("day", ("rows", "array"), ("n", "integer"))}
    whole = {"job": "load", "wait": "all", "map": {"rows": "$.items[*].outputs.n"}}
    manifest["triggers"]["all"] = after("publish", whole, {"job": "check", "map": {"n": "$.outputs.n"}})
    manifest["triggers"]["to-check"] = after("check", "list")
    hub.apply(manifest)
    days = {day: Day(TABLES[: dice.randrange(4)]) for day in DAYS}
    for day, model in days.items():
        hub.run("list", day=day)
        hub.end("list", outputs={"tables": list(model.tables)})
    latest = {}
    for turn in range(70):
        for run in hub.claim():
            if run.job_name != "publish":
                latest[run.arguments["day"], run.arguments.get("table", "check")] = run
        day, step = dice.choice(sorted(latest))
        model, run = days[day], latest[day, step]
        if step in model.pending:
            result = turn if dice.random() < 0.8 else None
            hub.finish(run, "failed" if result is None else "success", outputs={"n": result})
            model.end(step, result)
        elif model.results[step] is None or dice.random() < 0.3:
            assert hub.api.post(f"executions/{run.id}/redrive").status_code == 202
            model.pending.add(step)
        published = [run.arguments for run in hub.executions("publish")]
        assert [(each["rows"], each["n"]) for each in published if each["day"] == day] == model.published, turn
    assert len(hub.executions("publish")) > 0
