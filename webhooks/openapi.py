"""The webhook endpoints in the OpenAPI document. They are plain views, which its generator does not see."""

from typing import Any

from pydantic.json_schema import models_json_schema

from triggerhub.api.answers import Answer
from webhooks.envelope import Envelope
from webhooks.intake import ID_HEADERS
from webhooks.payloads import FORM

COMPONENTS = "#/components/schemas/"
TOKEN = "The webhook trigger's own token, not an API token. A trigger with another `auth` scheme checks a signature."
ANSWERS = {
    "202": "Accepted: queued, held, or waiting for a join.",
    "200": "Skipped, or a replay. A service such as GitHub also gets it for a refusal, and Slack for every decision.",
    "default": "Refused; `reason` says why. 429 and 503 come with Retry-After.",
}


def add_webhooks(result: dict[str, Any], **_: Any) -> dict[str, Any]:
    """A postprocessing hook of drf-spectacular."""
    components = result.setdefault("components", {})
    schemas = models_json_schema(
        [(Answer, "serialization"), (Envelope, "validation")], ref_template=f"{COMPONENTS}{{model}}"
    )[1]
    components["schemas"] = schemas["$defs"] | components.get("schemas", {})
    components.setdefault("securitySchemes", {})["webhook"] = {"type": "http", "scheme": "bearer", "description": TOKEN}
    payload = {"content": {"application/json": {"schema": {}}, FORM: {"schema": {"type": "object"}}}}
    result["paths"] |= {
        "/api/v1/triggers/webhook": _post(
            "shared",
            "Send an event to a webhook trigger, or to those of a source, which also answers with `results`.",
            {"required": True, "content": _json("Envelope")},
        ),
        "/api/v1/triggers/webhook/{id}": _post("one", "Send an event to a webhook trigger.", payload, "id"),
        "/webhook/{path}": _post("path", "Send an event to the trigger that has this `path`.", payload, "path"),
    }
    return result


def _post(name: str, description: str, body: dict[str, Any], *in_path: str) -> dict[str, Any]:
    text = {"schema": {"type": "string"}}
    event_id = {"name": ID_HEADERS[0], "in": "header", "description": "An id is accepted once per trigger.", **text}
    return {
        "post": {
            "operationId": f"post_webhook_{name}",
            "description": description,
            "tags": ["webhooks"],
            "security": [{"webhook": []}],
            "parameters": [*({"name": part, "in": "path", "required": True, **text} for part in in_path), event_id],
            "requestBody": body,
            "responses": {code: {"description": about, "content": _json("Answer")} for code, about in ANSWERS.items()},
        }
    }


def _json(component: str) -> dict[str, Any]:
    return {"application/json": {"schema": {"$ref": f"{COMPONENTS}{component}"}}}
