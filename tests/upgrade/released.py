"""A hub that the released code has filled, and then lost its power."""

import signal
import threading

import httpx

from tests.support.live import LiveHub
from tests.support.servers import LOOPBACK, PATIENCE, wait_for

COMMIT = "7843e77"
WAREHOUSE_PASSWORD = "correct horse battery staple"
QUEUE_A_CHECK = (
    "from triggerhub.actions.triggers import evaluate; from triggerhub.models import Trigger;"
    "from triggerhub.values.roles import COMMAND_LINE; evaluate(COMMAND_LINE, Trigger.objects.find('stock-moved'))"
)


class Service:
    """What the hub's http jobs call. It outlives the upgrade."""

    def __init__(self, mock):
        self.mock, self.refreshed, self.let_go = mock, False, threading.Event()
        mock.reply = self.reply

    def reply(self, request):
        if request.path == "/render-at-once":
            self.let_go.wait(6 * PATIENCE)
        return 200, {"ticket": 7, "done": self.refreshed}

    def calls(self, execution_id):
        return [request for request in self.mock.requests if request.json and request.json["id"] == execution_id]


class UpgradedHub(LiveHub):
    """Driven only through the API and the command line, which both versions have."""

    def get(self, path, **query):
        return self.api.get(path, params=query).raise_for_status().json()

    def post(self, path, body=None):
        response = self.api.post(path, json=body)
        assert response.is_success, response.text
        return response.json()

    def run(self, job, **arguments):
        return self.post(f"jobs/{job}/run", {"arguments": arguments})["execution_id"]

    def deliver(self, trigger, who):
        headers = {"Authorization": f"Bearer {self.tokens[trigger]}", "X-Event-Id": who}
        return self.api.post(f"triggers/webhook/{trigger}", json={"who": who}, headers=headers).json()

    def call_back(self, execution_id, **body):
        (call,) = wait_for(lambda: self.service.calls(execution_id))
        headers = {"Authorization": f"Bearer {call.json['token']}"}
        return self.api.post(f"executions/{execution_id}/complete", json=body, headers=headers)

    def state(self, trigger):
        return self.get(f"triggers/monitoring/{trigger}")

    def history(self, trigger):
        return self.executions(trigger=trigger)[::-1]

    def idle(self, trigger):
        """Its executions, oldest first, once all have ended."""
        wait_for(lambda: not self.state(trigger)["running"])
        return self.history(trigger)

    def waiting(self, execution_id):
        wait_for(lambda: "answered" in self.api.get(f"executions/{execution_id}/log").text)
        return execution_id

    def check(self, trigger):
        last = self.state(trigger)["last_evaluation_at"]
        self.post(f"triggers/{trigger}/evaluate")
        wait_for(lambda: self.state(trigger)["last_evaluation_at"] != last)

    def write_rows(self, name, ids):
        (self.folder / name).write_text("id\n" + "".join(f"{id}\n" for id in ids))

    def signs_in(self, password):
        with httpx.Client(base_url=self.url, **LOOPBACK) as browser:
            browser.get("/login/")
            form = {"username": "admin", "password": password, "csrfmiddlewaretoken": browser.cookies["csrftoken"]}
            return browser.post("/login/", data=form).is_redirect

    def everything(self):
        """What the API shows, less what moves by itself."""
        shown = {path: self.get(path, limit=1000)["results"] for path in ("secrets", "sources", "jobs", "triggers")}
        shown["ledger"] = self.get("ledger", limit=1000)["results"]
        for execution in self.executions():
            if execution["id"] != self.called_back_early:
                path = f"executions/{execution['id']}"
                shown[path] = execution
                if execution["finished_at"]:
                    shown[f"{path}/log"] = self.api.get(f"{path}/log").text
                    shown[f"{path}/trace"] = self.get(f"{path}/trace")["steps"]
        for state in self.get("triggers/monitoring", limit=1000)["results"]:
            if state["name"] != "stock-moved":
                moving = ("cooldown_remaining_seconds",)
                shown[f"state of {state['name']}"] = {key: state[key] for key in state if key not in moving}
                shown[f"counters of {state['name']}"] = self.get("ledger", trigger=state["id"], limit=1)["counters"]
        for name in ("monthly", "monthly-render"):
            shown[f"backfills of {name}"] = self.get(f"triggers/{name}/backfill")["results"]
        return shown


def fill(hub, manifest):
    hub.write_rows("orders.csv", range(10))
    hub.write_rows("stock.csv", range(10))
    secrets = {"WAREHOUSE_PASSWORD": WAREHOUSE_PASSWORD, "SERVICE_URL": hub.service.mock.url}
    hub.tokens = hub.apply(manifest, **secrets)["tokens"]
    hub.viewer = hub.command("token", "create", "sales", "--role", "viewer", "--namespace", "sales").stdout.strip()
    hub.start("--trace-dir", "traces")
    _archive_some_history(hub)
    _change_data(hub)
    _leave_events_waiting(hub)
    _leave_executions_unfinished(hub)
    hub.before = hub.everything()
    hub.stop(signal.SIGKILL)
    hub.service.let_go.set()
    hub.command("shell", "-c", QUEUE_A_CHECK)
    hub.exported = hub.json("export")
    hub.command("backup", "backup.sqlite3")


def _archive_some_history(hub):
    hub.archived = hub.ended(hub.deliver("hook", "archived")["execution_id"])
    wait_for((hub.folder / "traces" / f"{hub.archived['id']}.json").exists)
    hub.post("triggers/archived-days/backfill", {"start": "2020-02-01", "end": "2020-03-01"})
    wait_for(lambda: hub.get("triggers/archived-days/backfill")["results"][0]["status"] == "finished")
    hub.command("archive", "--before", "0s", "--out", "archive.sqlite3", "--apply")
    hub.kept = hub.ended(hub.deliver("hook", "kept")["execution_id"])
    hub.ended(hub.run("sales:forecast"))
    hub.post("triggers/hook/rotate-token")  # Later deliveries use the old token, within its overlap.


def _change_data(hub):
    for name in ("orders-checked", "orders-rendered", "stock-moved"):
        wait_for(lambda: hub.state(name)["last_evaluation_at"])  # noqa: B023
    hub.write_rows("orders.csv", [*range(10), *range(10)])
    hub.check("orders-checked")
    hub.check("orders-rendered")
    assert [execution["status"] for execution in hub.idle("orders-checked")] == ["failed"]
    hub.waiting(hub.history("orders-rendered")[0]["id"])


def _leave_events_waiting(hub):
    hub.ended(hub.deliver("resting", "first")["execution_id"])
    assert [hub.deliver("resting", who)["status"] for who in ("second", "third")] == ["held", "held"]
    hub.post("events", {"type": "greeting", "payload": {"who": "latecomer"}})
    hub.post("jobs/extract/report", {"status": "success", "arguments": {"day": "Monday"}})
    assert hub.deliver("approved.request", "applicant")["status"] == "waiting"
    for name in ("monthly", "monthly-render"):
        hub.post(f"triggers/{name}/backfill", {"start": "2020-01-01", "end": "2020-03-01"})
    hub.idle("monthly")
    hub.waiting(hub.history("monthly-render")[0]["id"])


def _leave_executions_unfinished(hub):
    hub.redriven = hub.ended(hub.run("needs-repair"))["id"]
    hub.dead_letter = hub.ended(hub.post(f"executions/{hub.redriven}/redrive")["execution_id"])["id"]
    hub.ended(hub.post("triggers/gives-up/fire")["execution_id"])
    hub.retried = hub.run("retried")
    wait_for(lambda: hub.get(f"executions/{hub.retried}/trace")["steps"][-1]["step"] == "attempt_ended")
    hub.rendering, hub.blocked = hub.waiting(hub.run("render-alone")), hub.run("render-alone")
    hub.to_be_stopped = hub.waiting(hub.run("render"))
    hub.polling = hub.waiting(hub.run("refresh"))
    hub.called_back_early = hub.run("render-at-once")
    hub.call_back(hub.called_back_early, outputs={"pages": 3}).raise_for_status()
