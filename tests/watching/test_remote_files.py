"""On a real S3 server and a real SFTP server."""

import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.file_servers import S3, Sftp
from tests.support.servers import need
from triggerhub.sources import access
from triggerhub.sources.errors import SourceError
from triggerhub.sources.settings import SourceSettings

pytestmark = [pytest.mark.django_db(transaction=True), pytest.mark.standalone]


@pytest.fixture(scope="module", autouse=True)
def no_other_credentials(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        patch.setenv("HOME", str(tmp_path_factory.mktemp("home")))
        patch.delenv("SSH_AUTH_SOCK", raising=False)
        yield


@pytest.fixture(scope="module")
def s3():
    need(S3.program)
    with S3() as server:
        yield server


@pytest.fixture(scope="module")
def sftp():
    need(Sftp.program)
    with Sftp() as server:
        yield server


class Bucket:
    def __init__(self, server):
        self.client, self.name = server.client, uuid.uuid4().hex
        self.client.create_bucket(Bucket=self.name)
        self.url, self.secret = f"s3://{self.name}/inbox", server.secret
        self.storage = {"endpoint_url": server.endpoint, "key": server.key, "secret": "{{ secrets.store }}"}

    def put(self, name, text="id\n1\n"):
        self.client.put_object(Bucket=self.name, Key=f"inbox/{name}", Body=text.encode())

    def delete(self, name):
        self.client.delete_object(Bucket=self.name, Key=f"inbox/{name}")


class Directory:
    def __init__(self, server, folder):
        self.folder = folder / "inbox"
        self.folder.mkdir()
        self.url, self.secret = f"{server.url}{self.folder}", server.private_key
        self.storage = {"host_key": server.host_key, "private_key": "{{ secrets.store }}"}

    def put(self, name, text="id\n1\n"):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text(text)

    def delete(self, name):
        (self.folder / name).unlink()


@pytest.fixture(params=["s3", "sftp"])
def store(request, tmp_path):
    server = request.getfixturevalue(request.param)
    return Bucket(server) if request.param == "s3" else Directory(server, tmp_path)


def watch(watcher, store, glob="*.csv", **keys):
    trigger = {"type": "file", "path": f"{store.url}/{glob}", "storage": store.storage, "settle": 0}
    watcher.define(trigger | {"map": {"it": "$.path"}} | keys, secrets={"store": {"value": store.secret}})
    return watcher.look()


@pytest.mark.parametrize(("glob", "deep"), [("*.csv", []), ("**/*.csv", ["deep/er/b.csv"])])
def test_each_version_fires_once(watcher, store, glob, deep):
    assert (watch(watcher, store, glob), watcher.error) == ([], "")
    names = ["-a.csv", "été #1 ? 50%.csv"]
    for name in [*names, "deep/er/b.csv", ".hidden.csv", "c.csv.part"]:
        store.put(name)
    assert sorted(watcher.look()) == sorted(f"{store.url}/{name}" for name in names + deep)
    store.delete(names[1])
    assert watcher.look() == []
    store.put("-a.csv", "id\n22\n")
    assert watcher.look() == [f"{store.url}/-a.csv"]


@pytest.mark.parametrize("glob", ["*.csv", "**/*.csv"])
def test_past_one_page_of_a_listing_and_an_upload_that_began_long_ago(watcher, s3, glob):
    bucket = Bucket(s3)
    slow = {"Bucket": bucket.name, "Key": "inbox/zz-slow.csv"}
    slow["UploadId"] = s3.client.create_multipart_upload(**slow)["UploadId"]
    part = s3.client.upload_part(**slow, PartNumber=1, Body=b"id\n1\n")
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda number: bucket.put(f"{number}.csv", ""), range(1010)))
    assert len(set(watch(watcher, bucket, glob, existing="run"))) == 1010
    s3.client.complete_multipart_upload(**slow, MultipartUpload={"Parts": [{"PartNumber": 1, "ETag": part["ETag"]}]})
    assert watcher.look() == [f"{bucket.url}/zz-slow.csv"]


def test_a_store_that_cannot_be_read_is_a_failed_check(watcher, store):
    good = store.url, store.secret
    store.url = store.url.replace("/inbox", "-gone/inbox")
    for glob in ("*.csv", "**/*.csv"):
        watch(watcher, store, glob)
        assert watcher.error.startswith(f"cannot read {store.url}/: it does not exist")
    store.url, store.secret = good[0], "not-the-secret"
    watch(watcher, store)
    assert watcher.error.startswith("cannot read") and "not-the-secret" not in watcher.error
    store.secret = good[1]
    assert (watch(watcher, store), watcher.error) == ([], "")


def test_credentials_from_the_environment(watcher, s3, monkeypatch):
    bucket = Bucket(s3)
    bucket.storage = {"endpoint_url": s3.endpoint}
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", s3.key)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", s3.secret)
    bucket.put("a.csv")
    assert watch(watcher, bucket, existing="run") == [f"{bucket.url}/a.csv"]


def test_an_sftp_server_must_be_known(watcher, sftp, tmp_path, monkeypatch):
    directory = Directory(sftp, tmp_path)
    for host_key in (None, (sftp.folder / "client.pub").read_text()):
        directory.storage["host_key"] = host_key
        watch(watcher, directory)
        assert "is not trusted" in watcher.error
    del directory.storage["host_key"]
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / ".ssh").mkdir()
    (tmp_path / ".ssh/known_hosts").write_text(f"[127.0.0.1]:{sftp.port} {sftp.host_key}")
    assert (watch(watcher, directory), watcher.error) == ([], "")


def test_a_source_takes_the_same_url(store):
    source = SourceSettings.parse({"path": f"{store.url}/**/*.csv", "storage": store.storage, "settle": 0})
    secrets = {"store": store.secret}
    with pytest.raises(SourceError, match="no file matches"):
        access.profile(source, secrets)
    store.put("a #1?.csv"), store.put("deep/b.csv", "id\n2\n3\n")
    assert access.profile(source, secrets).row_count == 3
    assert access.profile(source.narrowed(f"{store.url}/a #1?.csv"), secrets).row_count == 1
    before = access.fingerprint(source, secrets)
    assert access.fingerprint(source, secrets) == before
    store.put("deep/b.csv", "id,name\n2,a\n3,b,c\n4,d\n")
    assert access.fingerprint(source, secrets) != before
    with pytest.raises(SourceError, match=f"line 3 of {store.url}/deep/b.csv"):
        access.profile(source, secrets)
