"""One run of the harness, from empty servers to the verdict."""

import math
import time
from collections import Counter
from contextlib import ExitStack
from random import Random

from tests.faults import clock, drills, workload
from tests.faults.cluster import Cluster
from tests.faults.faults import EMBEDDED, SEPARATE, draw_faults
from tests.faults.judge import judge
from tests.faults.marks import Marks
from tests.faults.records import records, unfinished
from tests.faults.senders import Senders
from tests.faults.writers import Writers, unheard
from tests.support.live import TRIGGERHUB, LiveHub
from tests.support.servers import Postgres, Redis

STALLED_SECONDS = 60


def hold_trial(folder, events, faults, seed, embedded=False, program=TRIGGERHUB, timed=True):
    """`program` starts the hub's processes. Without `timed` the drills are left out."""
    random, kinds = Random(seed), EMBEDDED if embedded else SEPARATE
    to_send, to_inject = workload.draw_events(events, random), draw_faults(kinds, faults, random)
    with ExitStack() as stack:
        servers = [] if embedded else [stack.enter_context(Postgres()), stack.enter_context(Redis())]
        hub = LiveHub(folder, *(server.url() for server in servers))
        hub.env["TMPDIR"] = str(folder)  # A worker that is killed cannot remove its temporary folder.
        writers = Writers(folder, None if embedded else servers[0].new_database())
        hub.apply(workload.manifest(writers.url), SENDERS_TOKEN=workload.TOKEN)
        if not embedded:
            clock.make_settable(hub)
        with (
            Marks(folder) as marks,
            Cluster(hub, program, *servers) as cluster,
            Senders(cluster.ports, writers) as senders,
        ):
            cluster.wait_until_whole()
            spared = 0 if embedded else len(to_send) // 50
            _storm(cluster, senders, to_send[spared:], [kinds[name] for name in to_inject], random)
            _wait_out(lambda: senders.unsent)
            cluster.wait_until_whole()
            deadlines = _time_drills(cluster) if timed else {}
            went_on = embedded or _step_clock(cluster, senders, to_send[:spared])
            _wait_out(lambda: unheard(senders.acknowledged, records(hub)))
            _end_schedules(hub, workload.manifest(writers.url))
            _wait_out(lambda: unfinished(hub))
        verdict = judge(senders.acknowledged, marks.heard, records(hub), cluster.absences)
        problems = hub.json("verify", check=False)["problems"]
    verdict.figures |= {
        "Faults": f"{faults} {dict(sorted(Counter(to_inject).items()))}",
        "Answers": dict(senders.answers),
    }
    verdict.charges |= {
        "Never acknowledged": sorted(set(to_send) - senders.acknowledged),
        "Answers other than 200, 202 and 503": sorted(senders.answers.keys() - {200, 202, 503, None}),
        "Silent after the clock was set back": [] if went_on else ["latest-slot"],
        "Processes that ended unasked": cluster.crashes,
        "Problems that `triggerhub verify` found": problems,
    }
    verdict.deadlines |= deadlines
    return verdict


def _storm(cluster, senders, events, faults, random):
    """Each fault strikes into a burst of events, and the next comes before it has healed."""
    share = math.ceil(len(events) / max(len(faults), 1))
    for fault in faults:
        burst, events = events[:share], events[share:]
        _wait_out(lambda: max(0, senders.unsent - 3 * share))
        senders.send(burst)
        time.sleep(random.uniform(0.05, 0.6))
        fault(cluster, random)
        time.sleep(random.uniform(0.3, 1.2))
    senders.send(events)


def _step_clock(cluster, senders, events):
    """Alone, since the judge compares the hub's times with its own for each lost worker."""
    cluster.wait_until_whole()
    _wait_out(lambda: unfinished(cluster.hub) > 2)
    went_on = clock.step_ahead_and_back(cluster.hub, lambda: senders.send(events))
    _wait_out(lambda: senders.unsent)
    return went_on


def _time_drills(cluster):
    _wait_out(lambda: unfinished(cluster.hub) > 2)
    takeover = {"Latest slot while a beat is away": (drills.slowest_takeover(cluster), 2)} if cluster.postgres else {}
    return takeover | {f"Slowest 503 to {drills.CALLERS} callers at once": (drills.slowest_refusal(cluster), 3)}


def _end_schedules(hub, manifest):
    """By moving their next slots far away: a disabled trigger would keep the slots that it holds."""
    manifest["triggers"]["every-slot"]["every"] = "300d"
    manifest["triggers"]["latest-slot"]["enabled"] = False
    hub.apply(manifest, SENDERS_TOKEN=workload.TOKEN)


def _wait_out(left):
    """Until nothing is left, or it has stopped getting less. The judge finds what then remains."""
    least, deadline = math.inf, math.inf
    while (count := left()) and time.monotonic() < deadline:
        if count < least:
            least, deadline = count, time.monotonic() + STALLED_SECONDS
        time.sleep(0.2)
