"""Buckets and SFTP servers, through fsspec. Its coroutines are used, since only those can be stopped."""

import asyncio
import concurrent.futures
import posixpath
from collections.abc import Coroutine, Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import Any, ClassVar
from urllib.parse import unquote, urlsplit

lazy import adlfs
lazy import asyncssh
lazy import gcsfs
lazy import s3fs
lazy import sshfs

from triggerhub.sources.deadline import CHECK_SECONDS, Deadline
from triggerhub.sources.errors import SourceError
from triggerhub.sources.stores.globs import ANY_DEPTH, Entry, Glob, Matcher
from triggerhub.sources.stores.settings import EXTRAS
from triggerhub.values.masking import Masker
from triggerhub.values.placeholders import fill_data, secrets_in

CONNECT_SECONDS = 10
type Info = dict[str, Any]


class Remote:
    modified_key: ClassVar[str]
    tag_key: ClassVar[str] = ""

    def __init__(self, glob: Glob, options: dict[str, Any], deadline: Deadline) -> None:
        self.glob, self._deadline = glob, deadline
        self.unreadable: list[str] = []
        self.root = glob.folder.removeprefix(f"{glob.scheme}://")
        """The glob's folder, as the library names it."""
        self.system = self.connect(options)

    def connect(self, options: dict[str, Any]) -> Any:
        raise NotImplementedError

    def close(self) -> None:
        pass

    def list_files(self) -> list[Entry]:
        return self.glob.walk(self._read)

    def download(self, entry: Entry, target: Path) -> None:
        self._wait(self.system._get_file(self.root + entry.name, str(target)))

    def _read(self, folder: str, wanted: Matcher) -> tuple[list[Entry], list[tuple[str, bool]]]:
        files, folders, path = [], [], self.root + folder
        for info in self._children(path, is_inner=bool(folder)):
            parent, name = posixpath.split(info["name"].rstrip("/"))
            if parent.rstrip("/") != path.rstrip("/"):  # An object that stands for the folder itself.
                continue
            is_link = info["type"] == "link"
            if is_link:
                with suppress(FileNotFoundError):
                    info = self._wait(self.system._info(path + name))
            if info["type"] == "directory":
                folders.append((name, is_link))
            elif info["type"] == "file" and wanted(name) and not info["name"].endswith("/"):
                files.append(self._entry(folder + name, info))
        return files, folders

    def _children(self, path: str, is_inner: bool) -> list[Info]:
        try:
            return list(self._wait(self.system._ls(path, detail=True)))
        except (FileNotFoundError, PermissionError) as error:
            if not is_inner:
                raise
            if isinstance(error, PermissionError):
                self.unreadable.append(self.glob.folder + path.removeprefix(self.root))
            return []

    def _entry(self, name: str, info: Info) -> Entry:
        modified: datetime = info[self.modified_key]
        nanoseconds = round(modified.timestamp() * 1e6) * 1000
        return Entry(name, int(info["size"]), nanoseconds, nanoseconds, str(info.get(self.tag_key, "")))

    def _wait(self, coroutine: Coroutine[Any, Any, Any]) -> Any:
        future = asyncio.run_coroutine_threadsafe(coroutine, self.system.loop)
        try:
            while not concurrent.futures.wait([future], CHECK_SECONDS).done:
                self._deadline.check()
            return future.result()
        finally:
            future.cancel()


class Bucket(Remote):
    """A bucket has no real folders: an empty one does not exist, and a whole subtree can be listed at once."""

    def list_files(self) -> list[Entry]:
        found: list[Entry] = []
        with suppress(FileNotFoundError):
            found = self._list_at_once() if ANY_DEPTH in self.glob.parts else super().list_files()
        if not found:
            with suppress(PermissionError):  # It exists, but the account may see only a part of it.
                self._wait(self.system._info(self.glob.host))
        return found

    def _list_at_once(self) -> list[Entry]:
        infos = self._wait(self.system._find(self.root, detail=True))
        files = ((path.removeprefix(self.root), info) for path, info in infos.items() if path.startswith(self.root))
        return [self._entry(name, info) for name, info in files if info["type"] == "file" and self.glob.matches(name)]


class S3(Bucket):
    modified_key, tag_key = "LastModified", "ETag"

    def connect(self, options: dict[str, Any]) -> Any:
        return s3fs.S3FileSystem(**options, use_listings_cache=False)


class GoogleStorage(Bucket):
    modified_key, tag_key = "ctime", "generation"  # Unlike its `mtime`, these stay when only metadata changes.

    def connect(self, options: dict[str, Any]) -> Any:
        return gcsfs.core.GCSFileSystem(**options, use_listings_cache=False)  # The default class is experimental.


class AzureBlobs(Bucket):
    modified_key, tag_key = "last_modified", "etag"

    def connect(self, options: dict[str, Any]) -> Any:
        return adlfs.AzureBlobFileSystem(**options, use_listings_cache=False)


class Sftp(Remote):
    modified_key = "mtime"

    def connect(self, options: dict[str, Any]) -> Any:
        url, path = urlsplit(f"sftp://{self.glob.host}"), self.root.removeprefix(self.glob.host)
        self.root = f".{path[2:]}" if path.startswith("/~/") else path
        own: dict[str, Any] = {"port": url.port or (), "username": unquote(url.username or "") or ()}
        own["known_hosts"] = ()  # That is, ~/.ssh/known_hosts. By default sshfs trusts any server.
        if host_key := options.pop("host_key", None):
            own["known_hosts"] = ([asyncssh.import_public_key(host_key)], [], [])
        if private_key := options.pop("private_key", None):
            own["client_keys"] = [asyncssh.import_private_key(private_key, options.pop("passphrase", None))]
        try:
            return sshfs.SSHFileSystem(url.hostname, timeout=CONNECT_SECONDS, skip_instance_cache=True, **own | options)
        except asyncssh.HostKeyNotVerifiable:
            raise SourceError(
                f"the key of {url.hostname} is not trusted; give it as storage.host_key, or in ~/.ssh/known_hosts"
            ) from None

    def close(self) -> None:
        self.system.loop.call_soon_threadsafe(self.system.client.close)


KINDS: frozendict[str, type[Remote]] = frozendict(s3=S3, gs=GoogleStorage, az=AzureBlobs, sftp=Sftp)


@contextmanager
def open_remote(
    glob: Glob, storage: dict[str, Any], secrets: Mapping[str, str], deadline: Deadline
) -> Iterator[Remote]:
    """Whatever the library raises within the block becomes a SourceError that holds no secret."""
    for name in secrets_in(storage) - secrets.keys():
        raise SourceError(f"the secret '{name}' is not set")
    options = fill_data(storage, {f"secrets.{name}": value for name, value in secrets.items()})
    try:
        remote = KINDS[glob.scheme](glob, options, deadline)
        try:
            yield remote
        finally:
            remote.close()
    except SourceError:
        raise
    except ImportError:
        extra = EXTRAS[glob.scheme]
        raise SourceError(f"{glob.scheme}:// needs a library; install triggerhub[{extra}] on the workers") from None
    except Exception as error:  # The four libraries share no base class for their errors.
        cause = Masker(secrets.values()).mask(str(error)).strip().partition("\n")[0] or type(error).__name__
        if isinstance(error, FileNotFoundError):
            cause = f"it does not exist ({cause})"
        raise SourceError(f"cannot read {glob.folder}: {cause}") from None
