"""Temporary credentials, and buckets that refuse things. Every address here is that of the test's own server."""

import pickle
import time
from datetime import timedelta

import pytest
from structlog.testing import capture_logs

from foldwise.errors import StartupError
from foldwise.settings import Settings
from foldwise.store import s3_blobs, s3_credentials
from foldwise.store.blob_cache import BlobCache
from foldwise.store.blobs import BlobStoreError
from tests.support.cloud import ROLE, running_cloud
from tests.support.service import wait_until

KEYS = {"s3_access_key_id": "MINE", "s3_secret_access_key": "s", "s3_session_token": "token-of-MINE"}
PATHS = {"web_identity": "/", "container": "/agent", "instance": ""}


@pytest.fixture
def cloud():
    with running_cloud() as cloud:
        yield cloud


@pytest.fixture
def connect(cloud, tmp_path):
    def connect(source=None, **settings):
        (tmp_path / "token").write_text("first\n")
        role = {"s3_credentials": source, "s3_role_arn": ROLE, "s3_token_file": tmp_path / "token"}
        given = role | {"s3_credentials_url": cloud.url + PATHS[source]} if source else KEYS
        place = {"blob_url": "s3://bucket", "s3_endpoint": cloud.url}
        return s3_blobs.S3Blobs.connect(Settings(**place | given | settings), BlobCache(tmp_path / "cache", 0))

    return connect


@pytest.mark.parametrize("source", [None, *PATHS])
def test_each_source_signs_with_its_token_and_leaves_nothing(cloud, connect, source):
    # As a task's process gets it.
    blobs = pickle.loads(pickle.dumps(connect(source)))
    for key in ("a", "b"):
        blobs.put(key, b"table")
        assert blobs.get(key) == b"table"
    blobs.delete(["a", "b"])
    assert (cloud.objects, len(set(cloud.used)), "token-of" in repr(blobs)) == ({}, 1, False)


def test_credentials_are_renewed_with_the_token_that_is_then_in_the_file(cloud, connect, tmp_path):
    cloud.lifetime = timedelta(seconds=1)
    blobs, cloud.identity = connect("web_identity"), "second"
    (tmp_path / "token").write_text("second")
    old = set(cloud.used)
    wait_until(lambda: blobs.put("a", b"") or cloud.used[-1] not in old, "new credentials")

    (tmp_path / "token").unlink()
    time.sleep(1)
    # The missing file is not the blob.
    with pytest.raises(BlobStoreError, match="No credentials came"):
        blobs.get("a")


@pytest.mark.parametrize(
    ("source", "missing"),
    [
        *((source, "s3_credentials_url") for source in PATHS),
        ("web_identity", "s3_role_arn"),
        (None, "s3_access_key_id"),
    ],
)
def test_no_source_has_a_default_address(connect, monkeypatch, source, missing):
    for module, name in ((s3_blobs, "S3Store"), (s3_credentials.httpx, "Client")):
        monkeypatch.setattr(module, name, lambda *_, **__: pytest.fail("A client was made."))
    with pytest.raises(StartupError, match=f"FOLDWISE_{missing.upper()}"):
        connect(source, **{missing: None})


def test_a_source_that_gives_nothing_stops_the_start(cloud, connect):
    with pytest.raises(StartupError, match="its answer holds none"):
        connect("container", s3_credentials_url=f"{cloud.url}/other")
    cloud.identity = "another"
    with pytest.raises(StartupError, match="403: InvalidIdentityToken: It says so"):
        connect("web_identity")


def test_a_key_that_cannot_write_stops_the_start_with_the_reason(cloud, connect):
    cloud.refusals["PUT"] = (403, "AccessDenied")
    with pytest.raises(StartupError, match="AccessDenied: It says so") as refusal:
        connect()
    assert not any(text in str(refusal.value) for text in ("hunter2", "<?xml"))


def test_a_missing_bucket_is_no_missing_blob(cloud, connect):
    blobs = connect()
    with pytest.raises(FileNotFoundError):
        blobs.get("a")
    cloud.refusals["GET"] = (404, "NoSuchBucket")
    for read in (blobs.get, blobs.open):
        with pytest.raises(BlobStoreError, match="NoSuchBucket"):
            read("a")


def test_a_delete_that_fails_is_logged(cloud, connect):
    blobs, cloud.refusals["DELETE"] = connect(), (403, "AccessDenied")
    with capture_logs() as entries:
        blobs.delete(["a"])
    assert ["AccessDenied" in entry["error"] for entry in entries] == [True]
