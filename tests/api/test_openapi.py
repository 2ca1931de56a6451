import subprocess
import sys
from pathlib import Path

import pytest
from drf_spectacular.drainage import GENERATOR_STATS
from drf_spectacular.validation import validate_schema

from tests.support.servers import PATIENCE

DEMO = """
    sources: {orders: {path: orders.csv}}
    jobs: {job: {kind: command, command: ["true"]}}
    triggers: {t: {type: cron, job: job, cron: "@daily"}}
"""


def test_the_document_is_valid_and_has_each_trigger_types_keys(hub):
    schema = hub.api.get("schema").json()
    validate_schema(schema)
    assert not GENERATOR_STATS  # It collects the generator's warnings.
    assert {"name", "cron", "timezone"} <= schema["components"]["schemas"]["NamedCronTrigger"]["properties"].keys()
    listing = schema["paths"]["/api/v1/executions"]["get"]
    assert {"limit", "after", "dead_letter", "job"} <= {parameter["name"] for parameter in listing["parameters"]}


@pytest.mark.standalone
def test_no_generated_request_gets_a_500(separate):
    """With no worker, so that no job that is generated can run."""
    separate.apply(DEMO)
    separate.launch("web", "--port", separate.port)
    (separate.folder / "schemathesis.toml").write_text('[parameters]\n"path.id" = "1"\n')
    # From a file, because Schemathesis waits only ten seconds for a document.
    (separate.folder / "schema.json").write_bytes(separate.api.get("schema").raise_for_status().content)
    options = {
        "--url": separate.url,
        "--header": f"Authorization: {separate.api.headers['Authorization']}",
        "--seed": 1,
        "--checks": "not_a_server_error",
        "--max-examples": 10,
        "--phases": "fuzzing",
        "--exclude-method": "DELETE",
        "--exclude-path-regex": "/test$",
        "--suppress-health-check": "all",
        "--request-timeout": PATIENCE,
    }
    command = [Path(sys.executable).with_name("schemathesis"), "run", "schema.json"]
    command += [f"{name}={value}" for name, value in options.items()]
    done = subprocess.run(command, cwd=separate.folder, capture_output=True, text=True, timeout=6 * PATIENCE)
    assert done.returncode == 0, done.stdout
