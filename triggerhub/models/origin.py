from django.db import models

from triggerhub.models.base import Named


class Origin(models.Model):
    """The manifest that last applied a definition."""

    section = models.CharField(max_length=20)
    namespace = models.CharField(max_length=100)
    name = models.CharField(max_length=100)
    manifest = models.TextField()
    folder = models.TextField(default="")  # Where its relative paths started, if it was applied locally.
    home = models.TextField(default="")  # Where the hub's home was then.

    class Meta:
        constraints = [models.UniqueConstraint(fields=["namespace", "section", "name"], name="one_origin_each")]

    def __str__(self) -> str:
        return self.manifest

    @staticmethod
    def section_of(row: Named) -> str:
        return f"{row._meta.verbose_name}s"

    @classmethod
    def of(cls, row: Named) -> Origin | None:
        return cls.objects.filter(section=cls.section_of(row), **row.address._asdict()).first()
