from itertools import combinations

from hypothesis import given
from hypothesis import strategies as st

from monitoring.dashboard.drawing.layout import HEIGHT, Node, lay_out
from monitoring.dashboard.pipelines import MOST_NODES
from tests.dashboard.samples import furnish

JOB = {"kind": "command", "command": ["true"]}


@given(st.sets(st.tuples(st.integers(0, 11), st.integers(0, 11)).filter(lambda edge: edge[0] < edge[1])))
def test_edges_lead_right_and_nodes_never_overlap(edges):
    nodes = {key: Node("job", "name" * (1 + key * 2), "", "idle", "/") for key in range(12)}
    graph = lay_out(nodes, sorted(edges))
    assert all(nodes[start].x + nodes[start].width < nodes[end].x for start, end in edges)
    assert all(one.x != other.x or abs(one.y - other.y) > HEIGHT for one, other in combinations(graph.nodes, 2))
    assert all(0 < node.x < graph.width - node.width and 0 < node.y < graph.height - HEIGHT for node in nodes.values())


def test_the_graph_around_a_job_has_what_is_connected_and_its_state(hub, admin):
    furnish(hub).perform("extract", day="Monday")
    nodes = admin.get("/pipeline/", {"job": "load"}).context["graph"].nodes
    states = {"nightly": "active", "extract": "success", "export": "idle", "ready": "waiting", "load": "idle"}
    assert {node.label: node.status for node in nodes} == states
    assert all(admin.get(node.url).status_code == 200 for node in nodes)


def test_a_large_graph_is_cut_and_says_so(hub, admin):
    hub.apply({"jobs": {"j": JOB}, "triggers": {f"t{n}": {"type": "manual", "job": "j"} for n in range(100)}})
    assert f"Only the first {MOST_NODES} are drawn." in admin.read("/pipeline/")


def schedules(hub, **more):
    crons = {f"t{number}": {"type": "cron", "job": "j", "cron": "0 3 * * *", **more} for number in range(4)}
    hub.apply({"jobs": {"j": JOB}, "triggers": crons | {"often": {"type": "interval", "job": "j", "every": "10s"}}})


def piles(admin):
    return [(f"{pile.time:%d %H:%M}", pile.size) for pile in admin.get("/calendar/").context["piles"]]


def test_the_calendar_shows_a_pile_up_and_who_is_in_it(hub, admin):
    schedules(hub)
    assert piles(admin) == [("02 03:00", 5)]
    assert [trigger.name for trigger in admin.get("/calendar/").context["chosen"]["triggers"]] == [
        "often",
        *("t0", "t1", "t2", "t3"),
    ]
    admin.press("pause", hub.trigger("t0"))
    assert piles(admin) == [("02 03:00", 4)]


def test_jitter_spreads_a_pile_up_as_the_scheduler_will(hub, admin):
    schedules(hub, jitter="6h")
    start = hub.trigger("t0").next_check_at
    listed = admin.get("/calendar/", {"at": int(start.timestamp()) // 60}).context["chosen"]["triggers"]
    assert hub.trigger("t0") in listed
    assert ("02 03:00", 5) not in piles(admin)
