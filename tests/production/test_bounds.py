"""Nothing starves, and nothing grows without a limit."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.faults.records import query
from tests.production.scenes import GATED, HOOKED, QUICK, TICKING, begin, deliver, look, open_gate, run, wait_for_slots
from tests.support.servers import PATIENCE, free_port, wait_for

pytestmark = pytest.mark.standalone


def count(hub, job, status):
    return len(hub.executions(job=job, status=status))


def test_a_pool_full_of_long_jobs_delays_no_timer_and_starves_no_other_job(either):
    hub = either
    hub.env["TRIGGERHUB_WORKER_THREADS"] = "17"
    long = {"kind": "command", "command": ["sleep", "600"]}
    hub.apply({"jobs": {"long": long, "quick": QUICK, "burst": GATED}, "triggers": TICKING})
    hub.start()
    for _ in range(20):
        run(hub, "long")
    wait_for(lambda: count(hub, "long", "running") == 13)

    burst = [begin(hub, "burst"), *(run(hub, "burst") for _ in range(4))]
    open_gate(hub)
    assert [hub.ended(execution)["status"] for execution in burst] == ["success"] * 5
    wait_for_slots(hub)
    assert (count(hub, "long", "running"), count(hub, "long", "queued")) == (13, 7)


def test_a_worker_runs_no_more_jobs_than_its_concurrency(either):
    hub = either
    hub.env["TRIGGERHUB_WORKER_THREADS"] = "2"
    alert = {"kind": "notify", "urls": "nowhere://", "message": "Hello", "retry": {"attempts": 1}}
    hub.apply({"jobs": {f"job{number}": GATED for number in range(6)} | {"alert": alert}})
    hub.start()
    runs = [run(hub, f"job{number}") for number in range(6)]
    assert hub.ended(run(hub, "alert"))["attempts"] == 1  # It was last in line, so the others have had their chance.
    assert len(hub.executions(status="running")) == 2
    open_gate(hub)
    assert [hub.ended(execution)["status"] for execution in runs] == ["success"] * 6


def test_a_flooded_job_does_not_keep_another_behind_its_backlog(separate):
    hub = separate
    flood = {"kind": "command", "command": ["sleep", "0.01"]}
    hub.apply({"jobs": {"quick": flood, "other": QUICK}})
    hub.launch("web", "--port", hub.port)
    for _ in range(250):
        run(hub, "quick")
    others = [run(hub, "other") for _ in range(3)]

    hub.launch("worker", "--concurrency", 4)
    last = max(hub.ended(execution)["started_at"] for execution in others)
    ahead = [row for row in hub.executions(job="quick") if row["started_at"] and row["started_at"] < last]
    assert len(ahead) <= 100 + 4


def test_a_full_backlog_refuses_only_its_own_callers_and_only_while_it_is_full(embedded):
    hub = embedded
    hub.env["TRIGGERHUB_MAX_BACKLOG"] = "3"
    token = hub.apply(HOOKED | {"jobs": {"quick": GATED, "other": QUICK}})["tokens"]["hook"]
    hub.start()
    answers = [deliver(hub, token, f"event-{number}") for number in range(4)]
    assert [answer.status_code for answer in answers] == [202, 202, 202, 503]
    assert answers[3].json()["reason"] == "backlog_full"
    assert hub.ended(run(hub, "other"))["status"] == "success"
    open_gate(hub)
    hub.ended(answers[0].json()["execution_id"])
    assert deliver(hub, token, "event-3").status_code == 202


def test_an_endless_log_is_kept_at_its_ends(embedded):
    embedded.apply({"jobs": {"noisy": {"kind": "command", "shell": "echo first; yes | head -c 20000000; echo last"}}})
    embedded.start()
    execution = embedded.ended(run(embedded, "noisy"))
    ((log,),) = query(embedded, "SELECT text FROM triggerhub_logpart")
    assert execution["status"] == "success"
    assert (log[:6], log[-5:]) == ("first\n", "last\n")
    assert len(log) < 1024 * 1024 + 100


def test_the_default_process_set_fits_postgresqls_default_connections(fragile):
    hub = fragile
    hub.apply({"jobs": {"long": GATED | {"shell": "echo running; exec sleep 600"}}})
    ports = [hub.port, free_port()]
    for role in [*(["web", "--port", port] for port in ports), *[["worker"]] * 3, *[["beat"]] * 2]:
        hub.launch(*role)
    for _ in range(96):
        run(hub, "long")
    wait_for(lambda: count(hub, "long", "running") == 96, every=0.5)

    def read(number):
        return hub.api.get(f"http://127.0.0.1:{ports[number % 2]}/api/v1/executions?limit=5").status_code

    with ThreadPoolExecutor(80) as readers:
        assert set(readers.map(read, range(240))) - {503} == {200}
    # A pool keeps its connections for minutes, so this is the most that there were.
    ((used,),) = query(hub, "SELECT count(*) FROM pg_stat_activity WHERE application_name ^@ 'triggerhub'")
    assert 7 < used <= 70


def test_a_job_runs_only_on_a_worker_of_its_queue(separate):
    hub = separate
    parent = {"kind": "command", "shell": 'echo "{\\"worker\\": $PPID}" > "$TRIGGERHUB_OUTPUT"'}
    hub.apply({"jobs": {"plain": parent, "heavy": parent | {"queue": "gpu"}}})
    ordinary = hub.start()
    heavy = run(hub, "heavy")
    assert hub.ended(run(hub, "plain"))["outputs"] == {"worker": ordinary.pid}
    assert look(hub, heavy)["status"] == "queued"

    special = hub.launch("worker", "--queues", "gpu")
    assert hub.ended(heavy)["outputs"] == {"worker": special.pid}
    ordinary.terminate()
    ordinary.wait(PATIENCE)
    plain = run(hub, "plain")
    hub.ended(run(hub, "heavy"))
    assert look(hub, plain)["status"] == "queued"
