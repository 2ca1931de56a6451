"""`fire --follow`, with which users test their manifests."""

import re

MANIFEST = """
jobs:
  extract:
    kind: command
    shell: echo "{\\"code\\":$TRIGGERHUB_ARG_CODE}" > $TRIGGERHUB_OUTPUT
    parameters: {code: {type: integer, default: 0}}
  left: {kind: command, command: [echo, left]}
  right: {kind: command, shell: exit $TRIGGERHUB_ARG_CODE, parameters: {code: {type: integer}}}
  load: {kind: command, command: [echo, loaded]}
  other: {kind: command, command: [echo, other]}
triggers:
  start: {type: manual, job: extract}
  unrelated: {type: manual, job: other}
  to-left: {type: upstream, job: left, upstreams: [extract], delay: 1s}
  to-right: {type: upstream, job: right, upstreams: [extract], map: {code: $.outputs.code}}
  to-load: {type: upstream, job: load, upstreams: [left, right], mode: and}
"""


def test_without_a_hub_the_whole_chain_runs_and_nothing_else(live):
    live.apply(MANIFEST)
    live.command("fire", "unrelated")
    output = live.command("fire", "start", "--wait", "--follow").stdout
    assert re.findall(r"^--- (\S+)$", output, re.MULTILINE) == ["extract", "right", "left", "load"]
    assert "loaded\n" in output
    assert [one["status"] for one in live.json("history", "--job", "other")["results"]] == ["queued"]


def test_it_fails_if_any_part_does_and_says_what_was_left(live):
    live.apply(MANIFEST)
    live.start()
    done = live.command("fire", "start", "--follow", "--arg", "code=3", check=False)
    assert (done.returncode, done.stderr) == (1, "error: The chain failed: right ended as failed.\n")
    assert "--- trigger to-load\nwaiting (join)" in done.stdout


def test_a_downstream_that_cannot_map_its_arguments_is_a_failure(live):
    live.apply(MANIFEST.replace("$.outputs.code", "$.outputs.missing"))
    done = live.command("fire", "start", "--follow", "--json", check=False)
    assert (done.returncode, "right" in done.stderr, '"chain"' in done.stdout) == (1, True, True)
