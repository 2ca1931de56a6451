"""Patterns, paths and YAML that would take hours or gigabytes are refused."""

from functools import reduce

import jsonpath
import pytest
from hypothesis import given
from hypothesis import strategies as st

from triggerhub.config.documents import load_documents
from triggerhub.values.errors import Invalid
from triggerhub.values.parameters import ArgumentError
from triggerhub.values.paths import find, matches

DEEP = reduce(lambda inner, _: {"a": inner}, range(60), 1)
JSON = st.recursive(
    st.none() | st.integers(0, 2) | st.sampled_from(["a", "ab", "("]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("ab"), inner),
    max_leaves=12,
)


def define(hub, pattern):
    hub.apply({"jobs": {"job": {"kind": "command", "command": ["true"], "parameters": {"x": {"pattern": pattern}}}}})


@pytest.mark.parametrize(
    ("pattern", "value", "cause"),
    [
        ("([a-z0-9]+[-/]?)+", "dependabot/pip/requirements/production/django-5.2.1", "the pattern"),
        ("(a|aa)+", "a" * 80 + "b", "takes too long"),
    ],
)
def test_a_pattern_that_backtracks_gives_a_refusal(hub, pattern, value, cause):
    define(hub, pattern)
    answer = hub.api.post("jobs/job/run", {"arguments": {"x": value}}).json()
    assert (answer["reason"], cause in answer["message"]) == ("invalid_argument", True)
    assert hub.run("job", x="a" * 100_000).status == "queued"


@pytest.mark.parametrize(
    "pattern",
    [
        "a{99999999999999}",
        "a{1,99999999999999}",
        "((a{999}){999}|b){999}",
        "(?x)(a{999}) {999}",
        "(" * 5000 + ")" * 5000,
    ],
    ids=lambda pattern: pattern[:24],
)
def test_a_pattern_that_is_too_large_is_refused_on_saving(hub, pattern):
    with pytest.raises(Invalid, match=r"parameters\.x\.pattern"):
        define(hub, pattern)
    job = {"kind": "validation", "source": "s", "checks": [{"pattern": {"column": "c", "regex": pattern}}]}
    with pytest.raises(Invalid, match=r"pattern\.regex"):
        hub.apply({"jobs": {"job": job}})


def test_a_filter_that_takes_too_much_work_refuses_the_event(hub):
    define(hub, ".*")
    hub.apply(
        {"triggers": {"t": {"type": "webhook", "job": "job", "arguments": {"x": "a"}, "when": "$" + "..*" * 6 + ".no"}}}
    )
    assert "too much work" in hub.webhook("t", DEEP).json()["message"]
    assert hub.verdicts("t") == ["refused.invalid_payload"]


@pytest.mark.parametrize(
    ("path", "payload"),
    [
        ("$" + "[*,*]" * 40, DEEP),
        ("$" + "['a','a']" * 40, DEEP),
        ("$..[?$..[?$..[?$..[?$.no]]]]", DEEP),
        ("$[" + ",".join(["0"] * 500) + "]", ["x" * 20_000]),
        ("$[?match(@, '(a|aa)+')]", ["a" * 80 + "b"]),
        ("$[?search(@, '(a|aa)+c')]", ["a" * 20 + "bc"] * 2000),
        ("$[?match('a', @)]", ["(a{9999}){9999}"]),
    ],
    ids=range(7),
)
def test_a_path_that_takes_too_much_work_is_refused(path, payload):
    with pytest.raises(ArgumentError, match="too much work"):
        find(path, payload)


def test_a_large_payload_may_be_searched_whole():
    payload = {"k" * 100_000: [{"id": number, "tags": ["a"]} for number in range(20_000)]}
    assert find("$..id", payload) == list(range(20_000))
    assert matches("$..[?@.id == 19999]", payload)


@given(
    st.lists(JSON),
    st.sampled_from(
        ["$..*", "$..a", "$..[0,'b']", "$[*][1:]", "$..[?@.a == $[0]]", "$..[?match(@, 'a.')]", "$..[?search(@, $[0])]"]
    ),
)
def test_the_limit_changes_no_result(payload, path):
    assert find(path, payload) == jsonpath.JSONPathEnvironment(strict=True).findall(path, payload)


@pytest.mark.parametrize("anchored", ["x" * 100_000, f"[{'x' * 100_000}]"], ids=["text", "list"])
def test_aliases_count_with_their_text(anchored):
    with pytest.raises(Invalid, match="64 MiB with its aliases"):
        load_documents(f"- &a {anchored}\n{'- *a\n' * 5000}".encode())


def test_an_alias_inside_its_own_anchor_is_refused():
    with pytest.raises(Invalid, match="its own anchor"):
        load_documents(b"&a [*a]")


def test_defaults_count_once_for_each_trigger(hub):
    triggers = {f"t{number}": {"type": "manual", "job": "job"} for number in range(5000)}
    with pytest.raises(Invalid, match=r"defaults.*64 MiB"):
        hub.apply({"defaults": {"description": "x" * 100_000}, "triggers": triggers})
