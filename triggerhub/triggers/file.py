import json
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import AfterValidator, model_validator

from triggerhub.sources.deadline import Deadline
from triggerhub.sources.errors import SourceError
from triggerhub.sources.stores.globs import Entry, Glob
from triggerhub.sources.stores.local import Folder
from triggerhub.sources.stores.settings import Location, Storage, absolute, anchored, check_storage
from triggerhub.triggers.arrivals import PAGE, Arrivals, event_id, key_of
from triggerhub.triggers.polling import Cursor, Found, PollContext, Polled
from triggerhub.values.brief import count
from triggerhub.values.clock import rfc3339
from triggerhub.values.data import storable_text
from triggerhub.values.durations import Duration, Period, format_duration
from triggerhub.values.patterns import check_pattern, compile_pattern, has_match
from triggerhub.values.placeholders import secrets_in
from triggerhub.values.settings import Misplaced
lazy from triggerhub.sources.stores.remote import open_remote

UNFINISHED = (".tmp", ".part", ".partial", ".filepart", ".crdownload")


class Note(NamedTuple):
    """What a trigger remembers of a file. It is kept after the file is gone, so a remount fires nothing again."""

    fired: str = ""
    """The version that has fired, or was skipped."""
    settling: str = ""
    """The size and times of a newer version that has not yet settled."""
    since: str = ""

    @classmethod
    def parse(cls, text: str) -> Self:
        return cls(*text.split("\n"))

    def __str__(self) -> str:
        return "\n".join(self).rstrip("\n")


class FileTrigger(Arrivals):
    """Compares the whole listing with its notes, because neither times nor names reliably tell which files are new.

    Its cursor holds what it `watches`, its counts, and the `digest` of the last listing that was fully handled.
    """

    color = "teal"
    noun = "file"

    type: Literal["file"] = "file"
    path: Location | None = None
    """A glob such as inbox/**/*.csv, or one under s3://, gs://, az:// or sftp://. Left out, its source's."""
    storage: Storage = {}
    """Options for the store of a URL, such as key, secret and endpoint_url. Values may be {{ secrets.name }}."""
    pattern: Annotated[str, AfterValidator(check_pattern)] | None = None
    """A regular expression that a file's whole name must match. Its named groups are the payload's `match`."""
    settle: Duration = timedelta(seconds=5)
    """How long a file must stay unchanged to count as completely written."""
    timeout: Period = timedelta(minutes=5)
    """How long one listing may take."""

    @model_validator(mode="after")
    def _name_one_place(self) -> Self:
        if self.path and self.source:
            raise Misplaced("path", "give either a path or a source")
        check_storage(self.path, self.storage)
        return self

    @property
    def uses_source(self) -> bool:
        return not self.path

    @property
    def reads_as_worker(self) -> bool:
        return bool(self.path)

    @property
    def secret_names(self) -> set[str]:
        return secrets_in(self.storage)

    def anchored(self, folder: Path) -> Self:
        return self.model_copy(update={"path": anchored(self.path, folder)}) if self.path else self

    def poll(self, context: PollContext) -> Polled:
        began = context.now()
        glob, entries, unreadable = self._list(context)
        warning = f" It may not read {', '.join(unreadable[:3])}." if unreadable else ""
        watches = [glob.pattern, self.pattern]
        digest = key_of(json.dumps([watches, entries]))
        if digest == context.cursor.get("digest"):
            return Polled(context.cursor, message=f"No new file among {context.cursor['files']:,}.{warning}")

        wanted = (entry for entry in entries if _counts(glob, self.pattern, entry.name))
        files = {key_of(glob.folder + entry.name): entry for entry in wanted}
        existing = self._existing(context, glob, files, notes := context.notes.get(files))
        changes = {key: str(Note(_version(files[key]))) for key in existing}
        ready, ends = [], []
        listed = context.now()
        for key, entry in files.items():
            if key in existing or (note := Note.parse(notes.get(key, ""))).fired == _version(entry):
                continue
            # Compare two listings, because a file's own times may be old or come from another clock.
            looks = f"{_version(entry)} {entry.changed_ns}"
            # A first sight that lies in the future means that the clock has been set back since.
            if self.settle and (note.settling != looks or datetime.fromisoformat(note.since) > listed):
                changes[key] = str(note := Note(note.fired, looks, listed.isoformat()))
            if self.settle and (end := datetime.fromisoformat(note.since) + self.settle) > began:
                ends.append(end)
            else:
                ready.append(key)

        ready.sort(key=lambda key: (files[key].modified_ns, files[key].name))
        page = ready[: max(PAGE, min(len(files) // 10, 2 * PAGE))]  # Each page takes a listing of its own.
        more = len(page) < len(ready)
        settling = f"Waiting for {count(len(ends), self.noun)} to stop changing."
        return Polled(
            {"watches": watches, "files": len(files), "settling": len(ends), "digest": "" if more or ends else digest},
            [*self.skipped(len(existing)), *(self._found(glob, files[key]) for key in page)],
            (settling if ends else f"No new file among {len(files):,}.") + warning,
            more,
            again_at=max(min(ends), listed + min(self.settle, timedelta(seconds=1))) if ends else None,
            notes=changes | {key: str(Note(_version(files[key]))) for key in page},
        )

    def _list(self, context: PollContext) -> tuple[Glob, list[Entry], list[str]]:
        place, secrets = (self, context.secrets) if self.path else (context.source, context.source_secrets)
        if not (place and place.path):
            raise SourceError(f"source '{context.source_name}' is not a file; give the trigger a path")
        glob, deadline = Glob(absolute(place.path)), Deadline(self.timeout, context.stop)
        if not glob.scheme:
            folder = Folder(glob, deadline)
            return glob, folder.list_files(), folder.unreadable
        with open_remote(glob, place.storage, secrets, deadline) as remote:
            return glob, remote.list_files(), remote.unreadable

    def _existing(self, context: PollContext, glob: Glob, files: dict[str, Entry], notes: dict[str, str]) -> set[str]:
        """The files to skip: those that predate the trigger, or that match only since an edit."""
        if self.existing == "run" or (before := context.cursor.get("watches")) == [glob.pattern, self.pattern]:
            return set()
        if before is None:
            return {key for key, entry in files.items() if entry.changed_ns < context.started_at.timestamp() * 1e9}
        old, old_pattern = Glob(before[0]), before[1]
        unknown = {key: glob.folder + files[key].name for key in files.keys() - notes.keys()}
        return {key for key, path in unknown.items() if not (old.holds(path) and _counts(old, old_pattern, path))}

    def _found(self, glob: Glob, entry: Entry) -> Found:
        path, name = glob.folder + entry.name, entry.name.rpartition("/")[2]
        modified = rfc3339(datetime.fromtimestamp(entry.modified_ns / 1e9, UTC))
        match = self.pattern and compile_pattern(self.pattern).fullmatch(name)
        payload: dict[str, Any] = {"path": path, "name": name, "size": entry.size, "modified": modified}
        payload["match"] = match.groupdict() if match else {}
        return Found(event_id(f"{entry.name}@{modified}"), payload, {"path": storable_text(path), "size": entry.size})

    def progress(self, cursor: Cursor) -> dict[str, Any]:
        path, _ = cursor.get("watches", (self.path, None))
        return {"path": self.path or path, "files": cursor.get("files"), "settling": cursor.get("settling", 0)}

    def waits_at(self, cursor: Cursor) -> str:
        if settling := cursor.get("settling"):
            return f"waits for {count(settling, self.noun)} to stay unchanged for {format_duration(self.settle, ' ')}"
        return f"waits for {self.awaited()}"

    def awaited(self) -> str:
        return f"a new file in {self.path or 'its source'}"

    def summary(self) -> str:
        return f"For each new file in {self.path or 'its source'}, checked every {format_duration(self.every, ' ')}"


def _version(entry: Entry) -> str:
    """A file's version. It ignores changes of owner or mode, and the inode, which a remount may change."""
    return f"{entry.size} {entry.modified_ns} {entry.tag}"


def _counts(glob: Glob, pattern: str | None, path: str) -> bool:
    name = path.rpartition("/")[2]
    unfinished = name.lower().endswith(UNFINISHED) and not glob.pattern.lower().endswith(UNFINISHED)
    return not (unfinished or name.startswith("~$")) and (not pattern or has_match(pattern, name))
