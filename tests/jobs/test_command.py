import sys

import pytest

from triggerhub.config.importing.cron_command import CronCommand
from triggerhub.values.errors import Invalid

TRICKY = "a b; $(touch pwned) `x` 'q' \"d\" {{ secrets.key }} é\n"


def define(hub, secrets=None, **job):
    hub.apply({"secrets": secrets or {}, "jobs": {"job": {"kind": "command", **job}}})


def test_a_value_stays_text_as_an_argument_and_in_the_environment(hub):
    script = 'printf "%s|" "$1" "$TRIGGERHUB_ARG_SOME_TEXT" "$COPY" "$TRIGGERHUB_ARG_FLAG"; pwd'
    parameters = {"some-text": {}, "flag": {"type": "boolean", "default": True}}
    define(
        hub,
        command=["sh", "-c", script, "sh", "{{ some-text }}"],
        env={"COPY": "{{ some-text }}"},
        parameters=parameters,
    )
    execution = hub.perform("job", **{"some-text": TRICKY})
    assert (execution.status, execution.log()) == ("success", f"{TRICKY}|" * 3 + f"true|{hub.folder}\n")


@pytest.mark.parametrize(
    "job",
    [
        {"shell": "echo {{ x }}"},
        {"command": ["sh", "-c", "echo {{ x }}"]},
        {"command": ["env", "A=1", "/bin/bash", "-o", "pipefail", "-ec", "echo {{ x }}"]},
        {"command": ["bash", "-c", "-o", "pipefail", "echo {{ x }}"]},
        {"command": ["python3", "-u", "-c", "print('{{ x }}')"]},
        {"command": ["su", "deploy", "-c", "echo {{ x }}"]},
        {"command": ["ssh", "host", "echo", "{{ x }}"]},
        {"command": ["psql", "-c", "SELECT '{{ x }}'"]},
        {"command": ["env", "A=1", "timeout", "5s", "{{ x }}"]},
        {"command": ["{{ x }}"]},
        {"command": ["echo", "{{ y }}"]},
        {"command": ["echo", "{{ secrets.absent }}"]},
    ],
)
def test_placeholders_that_are_refused_on_saving(hub, job):
    with pytest.raises(Invalid, match=r"jobs\.job.*'(x|y|absent)'"):
        define(hub, parameters={"x": {}}, **job)


@pytest.mark.parametrize(
    ("command", "arguments", "status"),
    [
        (["rm", "{{ x }}"], {"x": "-rf"}, 422),
        (["rm", "{{ y }}{{ x }}"], {"x": "-rf", "y": ""}, 422),
        (["rm", "{{ y }}-{{ x }}"], {"x": "rf", "y": ""}, 422),
        (["rm", "--", "{{ x }}"], {"x": "-rf"}, 202),
        (["rm", "--name={{ x }}"], {"x": "-rf"}, 202),
        (["sh", "script.sh", "-c", "{{ x }}"], {"x": "text"}, 202),
        (["python3", "script.py", "-c", "{{ x }}"], {"x": "text"}, 202),
        pytest.param(["true"], {"x": "x" * 140_000}, 422, id="too long for a variable"),
        (["seq", "{{ n }}"], {"n": -5}, 202),
        (["ls", "{{ x }}"], {}, 202),
    ],
)
def test_a_callers_text_cannot_become_an_option(hub, command, arguments, status):
    parameters = {"x": {"default": "-l"}, "y": {"default": "y"}, "n": {"type": "integer", "default": 0}}
    define(hub, command=command, parameters=parameters)
    assert hub.api.post("jobs/job/run", {"arguments": arguments}).status_code == status


def test_secrets_are_masked_and_the_hubs_own_settings_are_not_inherited(hub, monkeypatch, settings):
    settings.HUB_HOST_TZ = "Asia/Tokyo"
    monkeypatch.setenv("DEPLOY_KEY", "hunter2/+")
    monkeypatch.setenv("ORDINARY", "kept")
    script = 'env; echo "{\\"key\\": \\"$KEY\\"}" > "$TRIGGERHUB_OUTPUT"'
    define(hub, {"key": {"env": "DEPLOY_KEY"}}, shell=script, env={"KEY": "{{ secrets.key }}"})
    execution = hub.perform("job")
    lines = execution.log().splitlines()
    assert ({"KEY=***", "ORDINARY=kept", "TZ=Asia/Tokyo"} <= set(lines), execution.outputs) == (True, {"key": "***"})
    own = {line.partition("=")[0] for line in lines if line.startswith(("TRIGGERHUB", "DJANGO", "DEPLOY"))}
    assert own == {"TRIGGERHUB_EXECUTION_ID", "TRIGGERHUB_ATTEMPT", "TRIGGERHUB_OUTPUT"}


@pytest.mark.parametrize(
    ("job", "cause"),
    [
        ({"command": ["no-such-program"]}, "Cannot start 'no-such-program': No such file"),
        ({"command": ["true"], "cwd": "absent"}, "absent is not there. If the project has moved"),
        ({"shell": "exit 3"}, "Exited with code 3."),
        ({"shell": "kill -9 $$"}, "Killed"),
        ({"shell": 'echo "[1]" > "$TRIGGERHUB_OUTPUT"'}, "must be a JSON object"),
        ({"shell": 'echo "rows=1" > "$TRIGGERHUB_OUTPUT"'}, "not valid JSON"),
        ({"shell": 'printf %s \'{"a": "\\u0000"}\' > "$TRIGGERHUB_OUTPUT"'}, "NUL"),
        ({"shell": 'printf \'{"a": "%300000s"}\' x > "$TRIGGERHUB_OUTPUT"'}, "too large"),
    ],
)
def test_a_failure_has_its_cause(hub, job, cause):
    define(hub, **job)
    execution = hub.perform("job")
    assert (execution.status, cause in execution.details["error"]) == ("failed", True), execution.details


def test_any_bytes_can_be_logged_and_the_log_is_bounded(hub):
    define(
        hub,
        command=[sys.executable, "-c", "import sys; sys.stdout.buffer.write(b'\\0\\xff' + b'x' * 5_000_000 + b'end')"],
    )
    log = hub.api.get(f"executions/{hub.perform('job').id}/log").content.decode()
    assert (log[:3], log[-4:], len(log) < 1_100_000) == ("\ufffd\ufffdx", "xend", True)


def test_each_attempt_has_its_part_of_the_log(hub):
    define(
        hub, shell='echo "try $TRIGGERHUB_ATTEMPT"; [ "$TRIGGERHUB_ATTEMPT" = 2 ]', retry={"attempts": 3, "delay": 0}
    )
    execution = hub.perform("job")
    assert (execution.status, "error" in execution.details) == ("success", False)
    assert execution.log() == "--- attempt 1 ---\ntry 1\n--- attempt 2 ---\ntry 2\n"


@pytest.mark.parametrize(
    ("script", "status", "log"),
    [
        ("false\necho next\n", "failed", ""),
        ("echo first\n(exit 3); echo next", "failed", "first\n"),
        ("false; echo next", "success", "next\n"),
        ("\nfalse; echo next\n", "success", "next\n"),
        ("false || true\nif false; then :; fi\necho next", "success", "next\n"),
        ("set +e\nfalse\necho next", "success", "next\n"),
        (CronCommand.of("false; cat%one%two").job_keys("/bin/sh")["shell"], "success", "one\ntwo\n"),
    ],
)
def test_a_script_of_several_lines_stops_at_its_first_failing_command(hub, script, status, log):
    define(hub, shell=script)
    execution = hub.perform("job")
    assert (execution.status, execution.log()) == (status, log)
