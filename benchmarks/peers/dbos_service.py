"""A WSGI function that starts a durable DBOS workflow of one step."""

import json
import os

from dbos import DBOS
from work import start_sh

url = f"postgresql://postgres@127.0.0.1:{os.environ['DATABASE_PORT']}/{os.environ['DATABASE_NAME']}"
DBOS(config={"name": "benchmark", "system_database_url": url, "log_level": "WARNING", "max_executor_threads": 16})
step = DBOS.step()(start_sh)


@DBOS.workflow()
def job(n):
    step(n)


def application(environ, start_response):
    handle = DBOS.start_workflow(job, json.loads(environ["wsgi.input"].read())["n"])
    body = json.dumps({"id": handle.workflow_id}).encode()
    start_response("202 Accepted", [("Content-Type", "application/json"), ("Content-Length", str(len(body)))])
    return [body]


DBOS.launch()
