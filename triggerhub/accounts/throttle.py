"""Slows password guessing. The state is in the database, so all web processes share it.

An allowance is one number: the time at which its tries so far stop counting. A refused try does not add to it, so the
wait is never longer than one pause.
"""

import math
from typing import NamedTuple

from django.db.models import F
from django.db.models.functions import Greatest
from django.utils.crypto import salted_hmac

from triggerhub.engine.store.transactions import writing
from triggerhub.models import LoginAllowance, clock

ROWS = 4096  # Per rule. Keys are hashed onto these rows, so made-up names cannot grow the database.


class Rule(NamedTuple):
    name: str
    tries: int
    pause: int
    """The seconds after which one more try is allowed."""

    def row(self, *key: str) -> str:
        return f"login {self.name} {int(salted_hmac('triggerhub login', ascii(key)).hexdigest(), 16) % ROWS}"


CALLER = Rule("caller", tries=5, pause=30)
ADDRESS = Rule("address", tries=30, pause=5)
ACCOUNT = Rule("account", tries=30, pause=10)
BROWSER = Rule("browser", tries=5, pause=30)


class Throttle:
    def __init__(self, username: str, address: str, known_browser: str | None) -> None:
        """A browser that has signed in as this user before is counted alone, so nobody else can lock it out."""
        keys = {CALLER: [username, address], ADDRESS: [address], ACCOUNT: [username]}
        if known_browser:
            keys = {BROWSER: [known_browser]}
        self._rules = {rule.row(*key): rule for rule, key in keys.items()}

    def take(self) -> int:
        """Counts a try before its password is checked. If none is left, gives the seconds to wait instead."""
        with writing():
            locked = LoginAllowance.objects.select_for_update()  # The row lock serializes simultaneous tries.
            forgiven = {rule: locked.get_or_create(pk=row)[0].forgiven_at for row, rule in self._rules.items()}
            now = math.floor(clock.now().timestamp())
            wait = max(at - (rule.tries - 1) * rule.pause - now for rule, at in forgiven.items())
            if wait > 0:
                return wait
            for row, rule in self._rules.items():
                LoginAllowance.objects.filter(pk=row).update(forgiven_at=Greatest(F("forgiven_at"), now) + rule.pause)
        return 0

    def give_back(self) -> None:
        """Undo the count, because the password was right."""
        for row, rule in self._rules.items():
            LoginAllowance.objects.filter(pk=row).update(forgiven_at=F("forgiven_at") - rule.pause)
