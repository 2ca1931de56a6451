import json
from functools import cached_property

from django.db import models

from triggerhub.models.base import Addressed, Named
from triggerhub.models.reading import read_source
from triggerhub.sources import profiles
from triggerhub.sources.settings import SourceSettings


class Source(Named):
    spec = models.TextField()
    tested_at = models.DateTimeField(null=True)
    test_error = models.TextField(default="")  # Why the last test of its connection failed.

    objects = Addressed["Source"].as_manager()

    @property
    def settings(self) -> SourceSettings:
        return read_source(self.spec)


class Profile(models.Model):
    """A summary of a source at one time. A check that finds the same data only updates `checked_at`."""

    source = models.ForeignKey(Source, models.CASCADE, related_name="profiles")
    fingerprint = models.TextField()
    digest = models.CharField(max_length=128)
    row_count = models.BigIntegerField()
    data = models.TextField()
    taken_at = models.DateTimeField()
    checked_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"{self.row_count} rows at {self.taken_at}"

    @cached_property
    def value(self) -> profiles.Profile:
        return profiles.Profile.load(json.loads(self.data))
