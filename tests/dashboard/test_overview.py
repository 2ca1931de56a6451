import pytest

from tests.dashboard.samples import LISTS, TRIGGERS, furnish
from tests.dashboard.visitor import text_of
from triggerhub.models import AuditEntry


@pytest.fixture
def troubled(hub):
    furnish(hub).fire("by-hand")
    hub.work()
    hub.api.post("triggers/heard/disable")
    return hub


def test_an_empty_hub_teaches_the_first_step_and_every_list_answers(admin):
    assert "No triggers yet" in admin.read("/")
    assert "Add a job" in admin.read("/")
    assert [admin.get(path).status_code for path in LISTS] == [200] * len(LISTS)


def test_each_card_counts_what_its_filter_lists(troubled, admin):
    assert "Total Triggers 8 Active Triggers 7 Failed Triggers 1 In Cooldown 1" in admin.read("/")
    assert admin.names() == TRIGGERS
    assert admin.names(status="failed") == admin.names(status="cooldown") == ["by-hand"]
    assert admin.names(status="disabled") == ["heard"]
    assert len(admin.names(status="active")) == 7


def test_a_row_shows_its_cooldown_and_results(troubled, admin):
    response = admin.get("/", {"q": "by-hand"})
    assert "by-hand starts break manual" in text_of(response)
    assert "5m 30s failed" in text_of(response)
    assert b'aria-label="Recent results: 1 failed"' in response.content


def test_search_and_filters_combine_and_the_cards_keep_them(troubled, admin):
    assert admin.names(q="greet", type="webhook") == ["hook"]
    assert admin.names(q="orders") == ["changed"]
    assert b'href="/?status=failed&amp;q=greet"' in admin.get("/", {"q": "greet", "status": "active"}).content
    assert "No trigger matches." in admin.read("/", q="nothing")


@pytest.mark.parametrize(
    ("sort", "first"),
    [
        ("-name", "ready"),
        ("-type", "hook"),
        ("source", "changed"),
        ("-last_evaluation", "by-hand"),
        ("cooldown", "by-hand"),
        ("last_status", "by-hand"),
        ("-next_check", "nightly"),
    ],
)
def test_sorting_puts_empty_cells_last(troubled, admin, sort, first):
    assert admin.names(sort=sort)[0] == first


def test_pages_follow_each_other_without_gaps(hub, admin):
    names = [f"t{number:02}" for number in range(60)]
    triggers = {name: {"type": "manual", "job": "j"} for name in names}
    hub.apply({"jobs": {"j": {"kind": "command", "command": ["true"]}}, "triggers": triggers})
    assert admin.names() + admin.names(page=2) == names
    assert "Next" not in admin.read("/", page=2).partition("t59")[2]


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("/?sort=nmae", "did you mean 'name'"),
        ("/?page=0", "page: must be a whole number"),
        ("/?status=odd", "status: Select a valid choice"),
        ("/jobs/?q=%00", "Null characters"),
        ("/executions/?after=x", "after: must be"),
        ("/calendar/?at=soon", "at: must be a number"),
    ],
)
def test_a_bad_query_names_its_cause(troubled, admin, path, cause):
    response = admin.get(path)
    assert response.status_code == 400
    assert cause in text_of(response)


def test_bulk_pause_resume_and_reset_are_on_record(troubled, admin):
    rows = [troubled.trigger("hook"), troubled.trigger("by-hand")]
    assert "Paused 2 triggers." in admin.press("pause", *rows)
    assert admin.names(status="disabled") == ["by-hand", "heard", "hook"]
    assert "Resumed 2 triggers." in admin.press("resume", *rows)
    assert "Reset the cooldown of by-hand." in admin.press("reset", rows[1])
    assert admin.names(status="cooldown") == []
    assert AuditEntry.objects.filter(actor="admin-0").count() == 5
    assert "Select at least one trigger first." in admin.press("pause")


@pytest.mark.parametrize(("origin", "back"), [("http://testserver/?q=h", "http://testserver/?q=h"), ("//other/", "/")])
def test_a_control_leads_back_but_never_to_another_site(troubled, admin, origin, back):
    assert admin.post("/controls/triggers/", {"action": "pause", "id": "hook"}, headers={"Referer": origin}).url == back


def test_a_banner_says_that_nothing_is_at_work(admin):
    assert "No scheduler is running" in admin.read("/")
    assert "No worker is running" in admin.read("/executions/")
