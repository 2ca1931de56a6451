"""Several people edit at the same instant, through two web processes, on PostgreSQL and Redis."""

import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from threading import Barrier

import httpx
import pytest

from tests.admin.pages import Form
from tests.support.live import PASSWORD
from tests.support.servers import LOOPBACK, free_port, wait_for

pytestmark = pytest.mark.standalone
PEOPLE = 8
MANIFEST = {
    "jobs": {"work": {"kind": "command", "command": ["true"]}},
    "triggers": {
        "busy": {"type": "interval", "job": "work", "every": "1s"},
        "hook": {"type": "webhook", "job": "work"},
    },
}
EDITS = {
    "description": "Edited",
    "timezone": "Asia/Tokyo",
    "catch_up": "none",
    "when_disabled": "hold",
    "max_cooldown": 99,
    "expect_every": "1h",
    "pause_after_failures": 7,
    "when_busy": "skip",
}


class Browser(httpx.Client):
    def post(self, path, data, follow=True):
        return super().post(path, data=data | {"csrfmiddlewaretoken": self.cookies["csrftoken"]})


def at_once(calls):
    barrier = Barrier(len(calls))
    with ThreadPoolExecutor(len(calls)) as threads:
        return list(threads.map(lambda call: (barrier.wait(), call())[1], calls))


@pytest.fixture
def people(separate):
    separate.apply(MANIFEST)
    separate.start()
    separate.launch("worker")
    separate.launch("web", "--port", port := free_port())
    with ExitStack() as stack:
        browsers = [
            stack.enter_context(Browser(base_url=url, follow_redirects=True, **LOOPBACK))
            for url in [separate.url, f"http://127.0.0.1:{port}"] * (PEOPLE // 2)
        ]
        browsers[0].get("/login/")
        browsers[0].post("/login/", {"username": "admin", "password": PASSWORD}).raise_for_status()
        for browser in browsers[1:]:
            browser.cookies = browsers[0].cookies
        yield browsers


def test_no_edit_is_lost_and_each_clash_has_one_winner(separate, people):
    api = separate.api
    busy, hook = (
        f"/admin/triggerhub/trigger/{api.get(f'triggers/{name}').json()['id']}/change/" for name in MANIFEST["triggers"]
    )
    wait_for(lambda: separate.executions(status="success"))

    forms = [Form(person, busy).fill({key: value}) for person, (key, value) in zip(people, EDITS.items(), strict=True)]
    at_once([form.save for form in forms])
    assert api.get("triggers/busy").json().items() >= EDITS.items()

    forms = [Form(person, busy).fill({"description": f"By {index}"}) for index, person in enumerate(people)]
    statuses = [page.response.status_code for page in at_once([form.press for form in forms])]
    assert sorted(statuses) == [200] + [409] * (PEOPLE - 1)
    read = api.get("triggers/busy").json()
    assert read["description"] == f"By {statuses.index(200)}"

    puts = [lambda n=n: api.put("triggers/busy", json=read | {"description": f"Put {n}"}) for n in range(PEOPLE)]
    assert sorted(answer.status_code for answer in at_once(puts)) == [200] + [412] * (PEOPLE - 1)

    rotation = {"_rotate": "", "_replaces": re.search(r'name="_replaces" value="(.+?)"', people[0].get(hook).text)[1]}
    pages = at_once([lambda person=person: person.post(hook, rotation) for person in people])
    assert sum("thw_" in page.text for page in pages) == 1

    names = {"first_name": "First", "last_name": "Last", "email": "admin@example.com", "grants-0-role": "viewer"}
    user = "/admin/auth/user/1/change/"
    at_once([Form(person, user).fill({key: names[key]}).save for person, key in zip(people, names, strict=False)])
    assert {key: Form(people[0], user).data[key][0] for key in names} == names
    assert separate.json("verify")["problems"] == []
