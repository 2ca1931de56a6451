"""Lets jobs and sources follow a project that was moved with the hub's home inside it."""

import glob
import logging
from pathlib import Path
from typing import Any

from django.conf import settings

from triggerhub.config import editing
from triggerhub.engine.store.transactions import writing
from triggerhub.models import Job, Origin, Source
from triggerhub.values.errors import HubError
from triggerhub.values.folders import moved
from triggerhub.values.roles import COMMAND_LINE

logger = logging.getLogger(__name__)


def follow_home() -> None:
    home: Path = settings.HUB_HOME
    elsewhere = Origin.objects.exclude(folder="").exclude(home=str(home))
    for old, old_home in list(elsewhere.values_list("folder", "home").distinct()):
        if Path(old).is_relative_to(project := Path(old_home).parent) and not Path(old).exists():
            new = home.parent / Path(old).relative_to(project)
            if new.is_dir():
                logger.warning("%s has moved to %s, and its jobs and sources follow it.", old, new)
                for origin in list(elsewhere.filter(folder=old, section__in=("jobs", "sources"))):
                    _follow(origin, str(new))
                elsewhere.filter(folder=old).update(home=str(home))


def _follow(origin: Origin, folder: str) -> None:
    """A source that a file trigger watches is left for `apply`, since its files would all count as new."""
    rows = Job.objects.all() if origin.section == "jobs" else Source.objects.exclude(triggers__type="file")
    row: Any = rows.filter(namespace=origin.namespace, name=origin.name).first()
    shape, changes = editing.shape_of(row) if row else {}, {}
    for key in shape.keys() & {"cwd", "path", "url"}:
        is_glob = key == "path" and glob.has_magic(shape[key].removeprefix(origin.folder))
        if value := moved(shape[key], origin.folder, folder, is_glob):
            changes[key] = value
    try:
        if changes:
            editing.patch(COMMAND_LINE, row, changes)
            with writing():
                Origin.objects.filter(pk=origin.pk).update(folder=folder, home=str(settings.HUB_HOME))
    except HubError as error:
        logger.warning("'%s' stays where it was until its manifest is applied: %s", row, error)
