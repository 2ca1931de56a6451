from django.apps import AppConfig


class TriggerHubConfig(AppConfig):
    name = "triggerhub"
    verbose_name = "TriggerHub"
