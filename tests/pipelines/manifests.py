DAY = {"day": "$.arguments.day"}


def job(*names, **more):
    parameters = {name: {} for name in names if isinstance(name, str)}
    parameters |= {name: {"type": type, "default": None} for name, type in (n for n in names if isinstance(n, tuple))}
    return {"kind": "command", "command": ["true"], "parameters": parameters, **more}


def after(job, *upstreams, **more):
    joins = {"mode": "and", "key": ["day"]} if len(upstreams) > 1 else {}
    return {"type": "upstream", "job": job, "upstreams": list(upstreams), "map": DAY, **joins, **more}


def fanned(**load):
    """list -> load, for each table -> publish."""
    each = {"table": "$.item", "day": "$.event.arguments.day"}
    return {
        "jobs": {"list": job("day"), "load": job("day", "table", **load), "publish": job("day", ("rows", "array"))},
        "triggers": {
            "each": after("load", "list", for_each="$.outputs.tables", map=each),
            "all": after("publish", {"job": "load", "wait": "all"}, map=DAY | {"rows": "$.items[*].outputs.rows"}),
        },
    }


def joined(**more):
    """a and b -> load -> publish."""
    inputs = ({"job": name, "map": {name: "$.outputs.n"}} for name in "ab")
    jobs = {
        "a": job("day"),
        "b": job("day"),
        "load": job("day", ("a", "integer"), ("b", "integer")),
        "publish": job("day"),
    }
    return {"jobs": jobs, "triggers": {"both": after("load", *inputs, **more), "then": after("publish", "load")}}


def step(hub, job, day, status="success", **outputs):
    hub.run(job, day=day)
    return hub.end(job, status, outputs=outputs)


def finish_all(hub):
    while claimed := hub.claim():
        hub.finish(claimed)
