"""The gate and joins against a small reference model, over seeded random histories."""

import random

import pytest

COOLDOWN, WITHIN, LONGEST = 10, 25, 35


class Model:
    """A keyed `and` of two inputs, with a cooldown. Time is in whole seconds; ties go by the order of steps."""

    def __init__(self, policy):
        self.policy, self.now, self.enabled = policy, 0, True
        self.seen, self.waiting, self.held, self.started = set(), {}, [], []
        self.running, self.failures, self.cooldown_ends, self.batch = 0, 0, None, []

    def send(self, input, key, id, value):
        if (input, id) in self.seen:
            return "refused.replay"
        if not self.enabled:
            return "refused.disabled"
        self.seen.add((input, id))
        self.waiting[key, input] = (self.now, value)
        if not {(key, "a"), (key, "b")} <= self.waiting.keys():
            return "waiting.join"
        firing = (key, self.waiting.pop((key, "a"))[1], self.waiting.pop((key, "b"))[1])
        busy = self.busy()
        if not busy:
            self.start(firing)
            return "queued"
        if self.policy != "skip":
            self.held = [*self.held, firing] if self.policy != "latest" else [firing]
        return f"{'skipped' if self.policy == 'skip' else 'held'}.{busy}"

    def busy(self):
        if self.cooldown_ends is not None:
            return "cooldown"
        return "running" if self.running and self.policy != "allow" else None

    def start(self, firing):
        self.started.append(firing)
        self.running += 1

    def release(self):
        while self.held and self.enabled and not self.busy():
            self.start(self.held.pop(0))

    def end(self, failed):
        self.running -= 1
        self.failures = self.failures + 1 if failed else 0
        if failed or self.cooldown_ends is not None or not (self.held and self.held[0] in self.batch):
            self.cooldown_ends = self.now + (min(COOLDOWN * 2 ** (self.failures - 1), LONGEST) if failed else COOLDOWN)
        self.release()

    def end_cooldown(self):
        self.cooldown_ends, self.batch = None, list(self.held)
        self.release()

    def advance(self, seconds):
        self.now += seconds
        self.waiting = {place: input for place, input in self.waiting.items() if self.now < input[0] + WITHIN}
        if self.cooldown_ends is not None and self.cooldown_ends <= self.now:
            self.end_cooldown()


def manifest(policy):
    inputs = {name: {"type": "event", "events": [name], "map": {"key": "$.key", name: "$.value"}} for name in "ab"}
    trigger = {"type": "composite", "job": "job", "key": ["key"], "within": WITHIN, "triggers": inputs}
    pacing = {"cooldown_seconds": COOLDOWN, "max_cooldown": LONGEST, "when_busy": policy}
    parameters = {name: {"type": "integer"} for name in ("key", "a", "b")}
    return {
        "jobs": {"job": {"kind": "command", "command": ["true"], "parameters": parameters}},
        "triggers": {"t": trigger | pacing},
    }


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("policy", ["hold", "latest", "skip", "allow"])
def test_the_engine_agrees_with_the_model(hub, policy, seed):
    hub.apply(manifest(policy))
    model, dice, sent = Model(policy), random.Random(seed), []
    for step in range(150):
        action = dice.choices(["send", "resend", "end", "advance", "reset", "toggle"], [14, 2, 5, 4, 1, 1])[0]
        if action in ("send", "resend"):
            sent.append(
                dice.choice(sent) if action == "resend" and sent else (dice.choice("ab"), dice.randrange(2), step, step)
            )
            input, key, id, value = sent[-1]
            answer = hub.api.post("events", {"type": input, "id": id, "payload": {"key": key, "value": value}}).json()
            assert ".".join(filter(None, [answer["status"], answer["reason"]])) == model.send(*sent[-1]), step
        elif action == "end" and model.running:
            failed = dice.random() < 0.3
            hub.end(status="failed" if failed else "success")
            model.end(failed)
        elif action == "advance":
            hub.advance(seconds := dice.choice([1, 3, 10]))
            model.advance(seconds)
        elif action == "reset":
            hub.api.post("triggers/t/reset-cooldown")
            model.failures = 0
            model.end_cooldown()
        elif action == "toggle" or (not model.enabled and dice.random() < 0.5):
            model.enabled = not model.enabled
            hub.api.post(f"triggers/t/{'enable' if model.enabled else 'disable'}")
            model.release()
        trigger = hub.trigger("t")
        assert (trigger.held, trigger.waiting, trigger.unfinished) == (
            len(model.held),
            len(model.waiting),
            model.running,
        ), step
    assert [tuple(run.arguments[name] for name in ("key", "a", "b")) for run in hub.executions()] == model.started
    assert len(model.started) > 2
