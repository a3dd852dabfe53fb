"""Blobs in an S3 bucket."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import timedelta
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Self
from urllib.parse import urlsplit

from filelock import FileLock, Timeout
from obstore.exceptions import BaseError
from obstore.store import S3Store

from foldwise.errors import StartupError
from foldwise.settings import Settings
from foldwise.store import files
from foldwise.store.blob_cache import BlobCache
from foldwise.store.blobs import failing_alike

if TYPE_CHECKING:
    from obstore.store import S3Credential

# Another process of this machine is fetching the same blob, and may be frozen.
WAIT_FOR_OTHER_SECONDS = 60


@dataclass(frozen=True)
class S3Blobs:
    bucket: str
    prefix: str
    endpoint: str
    region: str
    access_key_id: str
    secret_access_key: str = field(repr=False)
    copies: BlobCache

    @classmethod
    def connect(cls, settings: Settings, copies: BlobCache) -> Self:
        url, secret = urlsplit(settings.blob_url or ""), settings.s3_secret_access_key
        if not (settings.s3_endpoint and settings.s3_access_key_id and secret):
            raise StartupError(
                "Blobs on S3 need FOLDWISE_S3_ENDPOINT, FOLDWISE_S3_ACCESS_KEY_ID and FOLDWISE_S3_SECRET_ACCESS_KEY. "
                "Foldwise looks for neither an endpoint nor credentials anywhere else."
            )
        place = (url.netloc, url.path.strip("/"), settings.s3_endpoint, settings.s3_region)
        blobs = cls(*place, settings.s3_access_key_id, secret.get_secret_value(), copies)
        try:
            blobs.written_before("nothing", 0)
        except (OSError, ValueError) as error:
            advice = "Check that the bucket exists, and the FOLDWISE_S3_* settings."
            raise StartupError(f"Cannot use {settings.blob_url} at {settings.s3_endpoint}: {error} {advice}") from None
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
            with suppress(BaseError, OSError):
                _client(self).delete(doomed)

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
    def credentials() -> "S3Credential":
        return {"access_key_id": blobs.access_key_id, "secret_access_key": blobs.secret_access_key, "expires_at": None}

    return S3Store(
        blobs.bucket,
        prefix=blobs.prefix or None,
        # Both, since obstore reads the second from the environment and prefers it.
        endpoint=blobs.endpoint,
        aws_endpoint_url_s3=blobs.endpoint,
        region=blobs.region,
        # With a provider it tries no other source of credentials, such as the cloud's metadata address.
        credential_provider=credentials,
        client_options={
            "allow_http": blobs.endpoint.startswith("http://"),
            # A large table may take long, so it is silence that ends a request.
            "timeout": timedelta(hours=1),
            "read_timeout": timedelta(seconds=30),
        },
        # By default it retries for three minutes, while a caller waits.
        retry_config={"max_retries": 3, "retry_timeout": timedelta(seconds=10)},
    )
