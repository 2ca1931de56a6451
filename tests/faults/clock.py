"""A PostgreSQL whose clock the harness can set. The hub's reading of it finds this function first."""

import time

import psycopg

from tests.faults.records import query

AHEAD_SECONDS = 90  # Enough to count as a step, and few enough slots to run within the trial.
SETTABLE = """
CREATE SCHEMA harness;
CREATE TABLE harness.step AS SELECT 0 AS seconds;
CREATE FUNCTION harness.clock_timestamp() RETURNS timestamptz LANGUAGE sql
    AS 'SELECT pg_catalog.clock_timestamp() + make_interval(secs => seconds) FROM harness.step';
ALTER ROLE CURRENT_USER SET search_path = public, harness, pg_catalog;
"""
LATEST = "SELECT count(*) FROM triggerhub_execution WHERE job_name = 'latest-slot'"


def make_settable(hub):
    with psycopg.connect(hub.env["TRIGGERHUB_DATABASE_URL"]) as connection:
        connection.execute(SETTABLE)


def step_ahead_and_back(hub, meanwhile):
    """Gives whether a schedule then went on."""
    query(hub, f"UPDATE harness.step SET seconds = {AHEAD_SECONDS} RETURNING seconds")
    meanwhile()
    time.sleep(8)
    query(hub, "UPDATE harness.step SET seconds = 0 RETURNING seconds")
    time.sleep(1)
    before, deadline = query(hub, LATEST), time.monotonic() + AHEAD_SECONDS / 3
    while query(hub, LATEST) == before and time.monotonic() < deadline:
        time.sleep(0.2)
    return query(hub, LATEST) != before
