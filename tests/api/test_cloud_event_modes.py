import json

HEADERS = {"ce-specversion": "1.0", "ce-type": '"made"', "ce-source": "shop", "ce-id": r'"a \"b\" %C3%A9"'}


def test_the_content_type_decides_the_mode_and_headers_are_unquoted(hub):
    job = {"kind": "command", "command": ["true"], "parameters": {"n": {"type": "integer"}}}
    hub.apply(
        {
            "jobs": {"job": job},
            "triggers": {"t": {"type": "event", "events": ["made"], "job": "job", "map": {"n": "$.n"}}},
        }
    )
    assert hub.api.post("events", {"n": 1}, headers=HEADERS).json()["event_id"] == 'shop a "b" é'
    whole = json.dumps({"specversion": "1.0", "type": "made", "source": "shop", "id": "2", "data": {"n": 2}})
    answer = hub.api.generic("POST", "/api/v1/events", whole, "application/cloudevents+json", headers=HEADERS)
    assert (answer.json()["event_id"], hub.arguments("job", "n")) == ("shop 2", [1, 2])
