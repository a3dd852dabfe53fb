"""One suite for a folder and for a bucket, and what only S3 has."""

import os
import random
import socket
import time
from contextlib import closing
from dataclasses import replace

import pytest
from pydantic import ValidationError

from foldwise.errors import StartupError
from foldwise.settings import Settings
from foldwise.store import s3_blobs
from foldwise.store.blob_cache import BlobCache
from foldwise.store.blobs import BlobStoreError
from foldwise.store.store import Store


def open_blobs(folder, **settings):
    with closing(Store.open(Settings(data_dir=folder, **settings))) as store:
        return store.blobs


@pytest.fixture(params=["folder", "s3"])
def blobs(request, tmp_path):
    if request.param == "s3":
        return open_blobs(tmp_path, **request.getfixturevalue("s3").new_settings())
    return open_blobs(tmp_path, blob_url=(tmp_path / "a folder").as_uri())


def test_blobs_are_written_listed_read_and_deleted(blobs):
    # Large enough to go to S3 in parts.
    large = random.Random(0).randbytes(12 * 2**20)
    for key, content in {"p/runs/a": large, "p/runs/b": b"", "p/runs2/c": b"c"}.items():
        blobs.put(key, content)
        assert blobs.get(key) == blobs.open(key).read_bytes() == content
    assert sorted(blobs.written_before("p/runs", time.time() + 60)) == ["p/runs/a", "p/runs/b"]
    assert blobs.written_before("p/runs", time.time() - 600) == []
    blobs.delete(["p/runs/never", "p/runs/a"])
    for read in (blobs.get, blobs.open):
        with pytest.raises(FileNotFoundError):
            read("p/runs/a")
    assert blobs.get("p/runs/b") == b""


def test_an_outage_is_no_missing_blob_and_copies_outlast_it(s3, tmp_path):
    blobs = open_blobs(tmp_path, **s3.new_settings())
    blobs.put("p/datasets/a", b"table")
    blobs.open("p/datasets/a")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        down = replace(blobs, endpoint=f"http://127.0.0.1:{closed.getsockname()[1]}")
        assert down.open("p/datasets/a").read_bytes() == b"table"
        for call in (lambda: down.open("p/datasets/b"), lambda: down.put("p/datasets/b", b"")):
            with pytest.raises(BlobStoreError):
                call()


@pytest.mark.parametrize("wrong", [{"s3_secret_access_key": "hunter2"}, {"blob_url": "s3://no-such-bucket"}])
def test_a_bucket_that_cannot_be_used_stops_the_start(s3, tmp_path, wrong):
    with pytest.raises(StartupError, match="Cannot use s3://") as refusal:
        open_blobs(tmp_path, **s3.new_settings() | wrong)
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize("missing", ["s3_endpoint", "s3_access_key_id", "s3_secret_access_key"])
def test_no_client_is_made_without_explicit_settings(s3, tmp_path, monkeypatch, missing):
    monkeypatch.setattr(s3_blobs, "S3Store", lambda *_, **__: pytest.fail("A client was made."))
    with pytest.raises(StartupError, match=f"FOLDWISE_{missing.upper()}"):
        open_blobs(tmp_path, **s3.new_settings() | {missing: None})


@pytest.mark.parametrize(
    "settings",
    [{"blob_url": "gs://bucket"}, {"blob_url": "blobs"}, {"s3_endpoint": "host"}, {"dask_scheduler": "inproc://a/1"}],
)
def test_an_address_of_another_kind_is_refused(settings):
    with pytest.raises(ValidationError, match="write it as"):
        Settings(**settings)


def test_the_cache_drops_what_was_used_longest_ago(tmp_path):
    def trim(max_bytes, hours_unused):
        cache = BlobCache(tmp_path, max_bytes)
        for key, hours in hours_unused.items():
            cache.place_of(key).write_bytes(bytes(10))
            os.utime(cache.place_of(key), (time.time() - 3600 * hours,) * 2)
        cache.find("found")
        cache.trim()
        return {key for key in hours_unused if cache.find(key)}

    assert trim(25, {"found": 9, "recent": 1, "older": 2}) == {"found", "recent"}
    assert trim(0, {"found": 9, "recent": 1}) == {"found"}
    assert trim(1000, {"recent": 23, "older": 25}) == {"recent"}
