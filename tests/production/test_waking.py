"""Workers also find work by themselves, so only this test notices when the message that wakes them is lost."""

import subprocess
import sys

import pytest

from tests.support.live import LiveHub

BOTH_SIDES = """
import os, queue, threading
from triggerhub.celery import app
from triggerhub.engine.store import wake
from triggerhub.runtime import roles

wake.wake({"reports"})
woken = queue.SimpleQueue()
wake.local_workers.append(woken.put)
threading.Thread(target=roles._consume, args=[["default", "reports"]], daemon=True).start()
print(*woken.get(timeout=60), flush=True)
os._exit(0)
"""


@pytest.mark.standalone
def test_a_message_through_redis_wakes_a_worker_for_its_queue(tmp_path, redis):
    env = LiveHub(tmp_path, broker=redis.url()).env
    assert subprocess.check_output([sys.executable, "-c", BOTH_SIDES], env=env, text=True).split() == ["reports"]
