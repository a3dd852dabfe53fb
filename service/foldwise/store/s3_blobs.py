"""Blobs in an S3 bucket."""

import secrets
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from functools import cache
from pathlib import Path
from typing import Self
from urllib.parse import urlsplit

import structlog
from filelock import FileLock, Timeout
from obstore.exceptions import BaseError
from obstore.store import S3Store

from foldwise.errors import StartupError
from foldwise.settings import Settings
from foldwise.store import files
from foldwise.store.blob_cache import BlobCache
from foldwise.store.blobs import failing_alike, reason_of
from foldwise.store.s3_credentials import Keys, Role, choose_credentials

# Another process of this machine is fetching the same blob, and may be frozen.
WAIT_FOR_OTHER_SECONDS = 60

log = structlog.get_logger()


@dataclass(frozen=True)
class S3Blobs:
    bucket: str
    prefix: str
    endpoint: str
    region: str
    credentials: Keys | Role
    copies: BlobCache

    @classmethod
    def connect(cls, settings: Settings, copies: BlobCache) -> Self:
        url, credentials = urlsplit(settings.blob_url or ""), choose_credentials(settings)
        blobs = cls(
            url.netloc, url.path.strip("/"), settings.s3_endpoint or "", settings.s3_region, credentials, copies
        )
        key = f"checks/{secrets.token_hex(12)}"
        try:
            blobs.written_before("checks", 0)
            blobs.put(key, b"1")
            blobs.get(key)
        except (OSError, ValueError) as error:
            advice = "Check that the bucket exists and may be listed, written and read, and the FOLDWISE_S3_* settings."
            fault = str(error).rstrip(".")
            raise StartupError(f"Cannot use {settings.blob_url} at {settings.s3_endpoint}: {fault}. {advice}") from None
        blobs.delete([key])
        return blobs

    @failing_alike(BaseError)
    def put(self, key: str, content: bytes) -> None:
        _client(self).put(key, content)

    @failing_alike(BaseError, may_be_missing=True)
    def get(self, key: str) -> bytes:
        return bytes(_client(self).get(key).bytes())

    @failing_alike(BaseError, may_be_missing=True)
    def open(self, key: str) -> Path:
        if path := self.copies.find(key):
            return path
        self.copies.folder.mkdir(parents=True, exist_ok=True)
        with suppress(Timeout), FileLock(f"{self.copies.place_of(key)}.lock", timeout=WAIT_FOR_OTHER_SECONDS):
            return self._fetch(key)
        return self._fetch(key)

    def delete(self, keys: Iterable[str]) -> None:
        if doomed := list(keys):
            files.remove(map(self.copies.place_of, doomed))
            try:
                _client(self).delete(doomed)
            except (BaseError, OSError) as error:
                log.warning(
                    "cannot delete blobs; housekeeping will try again", key=doomed[0], error=reason_of(str(error))
                )

    @failing_alike(BaseError)
    def written_before(self, prefix: str, moment: float) -> list[str]:
        listed = (entry for page in _client(self).list(prefix) for entry in page)
        return [entry["path"] for entry in listed if entry["last_modified"].timestamp() < moment]

    def _fetch(self, key: str) -> Path:
        if not self.copies.find(key):
            files.write_whole(self.copies.place_of(key), map(bytes, _client(self).get(key).stream()))
            self.copies.trim()
        return self.copies.place_of(key)


@cache
def _client(blobs: S3Blobs) -> S3Store:
    return S3Store(
        blobs.bucket,
        prefix=blobs.prefix or None,
        # Both, since obstore reads the second from the environment and prefers it.
        endpoint=blobs.endpoint,
        aws_endpoint_url_s3=blobs.endpoint,
        region=blobs.region,
        # With a provider it tries no other source of credentials, such as the cloud's metadata address.
        credential_provider=blobs.credentials,
        # Some stores lack it.
        disable_bulk_delete=True,
        client_options={
            "allow_http": blobs.endpoint.startswith("http://"),
            # A large table may take long, so it is silence that ends a request.
            "timeout": timedelta(hours=1),
            "read_timeout": timedelta(seconds=30),
        },
        # By default it retries for three minutes, while a caller waits.
        retry_config={"max_retries": 3, "retry_timeout": timedelta(seconds=10)},
    )
