"""Where S3's credentials come from: only the source that the settings name.

obstore's own search would end at the cloud's metadata address whenever a setting is missing.
"""

from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self
from xml.etree import ElementTree

import httpx

from foldwise.errors import StartupError
from foldwise.settings import Settings
from foldwise.store.blobs import BlobStoreError, reason_of

if TYPE_CHECKING:
    from obstore.store import S3Credential

TIMEOUT_SECONDS = 10
_NEEDED = {
    "keys": ("s3_access_key_id", "s3_secret_access_key"),
    "web_identity": ("s3_credentials_url", "s3_role_arn", "s3_token_file"),
    "container": ("s3_credentials_url",),
    "instance": ("s3_credentials_url",),
}


@dataclass(frozen=True)
class Keys:
    access_key_id: str
    secret_access_key: str = field(repr=False)
    session_token: str | None = field(repr=False)

    def __call__(self) -> "S3Credential":
        return _credential(self.access_key_id, self.secret_access_key, self.session_token, None)


@dataclass(frozen=True)
class Role:
    """obstore calls it again shortly before what it gave expires."""

    source: str
    url: str
    arn: str | None
    token_file: Path | None

    @classmethod
    def of(cls, settings: Settings) -> Self:
        token_file = settings.s3_token_file and settings.s3_token_file.absolute()
        return cls(settings.s3_credentials, settings.s3_credentials_url or "", settings.s3_role_arn, token_file)

    def __call__(self) -> "S3Credential":
        ask = {"web_identity": self._ask_sts, "container": self._ask_agent, "instance": self._ask_instance}[self.source]
        try:
            # A proxy would be handed secrets that are sent in the clear, and cannot reach a local agent anyway.
            with httpx.Client(timeout=TIMEOUT_SECONDS, trust_env=self.url.startswith("https://")) as http:
                given = ask(http)
            token = given["SessionToken" if self.source == "web_identity" else "Token"]
            expiry = datetime.fromisoformat(given["Expiration"])
            return _credential(given["AccessKeyId"], given["SecretAccessKey"], token, expiry)
        except httpx.HTTPStatusError as error:
            fault = reason_of(f"it answered {error.response.status_code}\n{error.response.text}")
        except (httpx.LocalProtocolError, UnicodeError):
            # Their messages would quote the token.
            fault = "the token is not one line of ASCII"
        except (httpx.HTTPError, OSError) as error:
            fault = str(error) or type(error).__name__
        except (ValueError, KeyError, TypeError, ElementTree.ParseError):
            fault = "its answer holds none"
        raise BlobStoreError(f"No credentials came from {self.url}: {fault}")

    def _ask_sts(self, http: httpx.Client) -> Any:
        form = {
            "Action": "AssumeRoleWithWebIdentity",
            "Version": "2011-06-15",
            "RoleArn": self.arn,
            "RoleSessionName": "foldwise",
            "WebIdentityToken": self._read_token(),
        }
        answer = ElementTree.fromstring(http.post(self.url, data=form).raise_for_status().content)
        return {part.tag.rpartition("}")[2]: part.text for part in answer.iterfind(".//{*}Credentials/*")}

    def _ask_agent(self, http: httpx.Client) -> Any:
        headers = {"Authorization": token} if (token := self._read_token()) else {}
        return http.get(self.url, headers=headers).raise_for_status().json()

    def _ask_instance(self, http: httpx.Client) -> Any:
        latest = f"{self.url.rstrip('/')}/latest"
        session = http.put(f"{latest}/api/token", headers={"X-aws-ec2-metadata-token-ttl-seconds": "60"})
        http.headers["X-aws-ec2-metadata-token"] = session.raise_for_status().text
        roles = f"{latest}/meta-data/iam/security-credentials/"
        return http.get(roles + http.get(roles).raise_for_status().text.strip()).raise_for_status().json()

    def _read_token(self) -> str | None:
        """Each time, since the platform replaces the file."""
        return self.token_file.read_text().strip() if self.token_file else None


def choose_credentials(settings: Settings) -> Keys | Role:
    needed = ("s3_endpoint", *_NEEDED[settings.s3_credentials])
    if missing := [f"FOLDWISE_{name.upper()}" for name in needed if not getattr(settings, name)]:
        raise StartupError(
            f"Blobs on S3 need {' and '.join(missing)}, since FOLDWISE_S3_CREDENTIALS is {settings.s3_credentials}. "
            "Foldwise looks for neither an endpoint nor credentials anywhere else."
        )
    if settings.s3_credentials != "keys":
        return Role.of(settings)
    secret, token = (s and s.get_secret_value() for s in (settings.s3_secret_access_key, settings.s3_session_token))
    return Keys(settings.s3_access_key_id or "", str(secret), str(token) if token else None)


def _credential(key_id: str, secret: str, token: str | None, expiry: datetime | None) -> "S3Credential":
    return {"access_key_id": key_id, "secret_access_key": secret, "token": token, "expires_at": expiry}
