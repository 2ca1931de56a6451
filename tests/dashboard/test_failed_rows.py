import csv
import io
import json

from triggerhub.sources.reports import SAMPLE_BYTES

MANIFEST = """
    sources: {orders: {path: orders.csv, settle: 0s}}
    jobs: {check: {kind: validation, source: orders, checks: [{not_null: id}, {range: {column: total, min: 0}}]}}
"""


def validate(hub, rows, remark="=1+1"):
    (hub.folder / "orders.csv").write_text("remark,total,id\n" + "".join(f"{remark},-5,{id}\n" for id in range(rows)))
    hub.apply(MANIFEST)
    return hub.perform("check")


def test_failed_rows_are_paged_and_downloaded_in_the_sources_column_order(hub, admin, sign_in):
    path = f"/executions/{validate(hub, 60).id}/"
    assert "See all 60 rows" in admin.read(path)
    pages = [admin.get(f"{path}checks/2/", {"page": number}).context["sheet"].rows for number in (1, 2)]
    assert pages[0] + pages[1] == [["=1+1", -5, id] for id in range(60)]
    rows = list(csv.reader(io.StringIO(admin.get(f"{path}checks/2.csv").content.decode("utf-8-sig"))))
    assert rows == [["remark", "total", "id"], *(["'=1+1", "-5", str(id)] for id in range(60))]
    assert [admin.get(f"{path}checks/{number}/").status_code for number in (0, 1, 3)] == [404] * 3
    assert sign_in("admin", "other").get(f"{path}checks/2.csv").status_code == 404


def test_past_the_limits_the_page_says_how_many_were_kept(hub, admin):
    path = f"/executions/{validate(hub, 1200).id}/"
    assert "See the first 1,000 rows" in admin.read(path)
    assert "1,000 were kept: a check keeps up to 1,000 rows" in admin.read(f"{path}checks/2/")
    samples = validate(hub, 1200, remark="é" * 150).details["validation"]["results"][1]["samples"]
    assert 0.9 * SAMPLE_BYTES < sum(len(json.dumps(row)) for row in samples) <= SAMPLE_BYTES
