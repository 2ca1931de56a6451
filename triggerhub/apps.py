from django.apps import AppConfig

from triggerhub.runtime.own_process import hide_environment


class TriggerHubConfig(AppConfig):
    name = "triggerhub"
    verbose_name = "TriggerHub"

    def ready(self) -> None:
        hide_environment()
