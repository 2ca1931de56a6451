from typing import Literal

from triggerhub.triggers.base import TriggerSettings


class ManualTrigger(TriggerSettings):
    color = "gray"

    type: Literal["manual"] = "manual"

    def summary(self) -> str:
        return "When it is fired by hand"
