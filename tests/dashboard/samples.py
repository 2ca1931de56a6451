"""A hub with a trigger of every type, and a past."""

from pathlib import Path

MANIFEST = Path(__file__).with_name("every_type.yaml").read_text()
TRIGGERS = ["both", "by-hand", "changed", "heard", "hook", "hourly", "nightly", "ready"]
LISTS = [
    "/",
    "/jobs/",
    "/pipeline/",
    "/calendar/",
    "/grid/",
    "/approvals/",
    "/executions/",
    "/ledger/",
    "/dead-letters/",
    "/sources/",
    "/workers/",
]
PAGES = [
    *LISTS,
    *(f"/triggers/{name}/" for name in [*TRIGGERS, "both.either.call"]),
    *("/jobs/extract/", "/jobs/load/", "/sources/orders/"),
]
FORMS = ["/triggers/hook/fire/", "/triggers/nightly/backfill/", "/jobs/greet/run/"]
ADMIN_FORMS = ["/triggers/hook/rotate-token/", "/jobs/load/add-trigger/"]


def write_orders(folder, rows=100, least=0):
    lines = (f"{id},{least + id % 50},{'paid' if id % 3 else 'open'}\n" for id in range(rows))
    (folder / "orders.csv").write_text("".join(["id,total,status\n", *lines]))


def furnish(hub):
    write_orders(hub.folder)
    hub.apply(MANIFEST)
    return hub


def change_orders(hub):
    """Stores a baseline, and then fires for data that fails its validation."""
    for rows, least in ((100, 0), (200, -20)):
        write_orders(hub.folder, rows, least)
        hub.advance("5m")
        hub.work()
