"""Making, revoking and checking API keys."""

import hashlib
import re
import secrets
import time

from foldwise.errors import InvalidInputError, NotFoundError
from foldwise.store import keys, projects
from foldwise.store.keys import KeyRecord
from foldwise.store.store import Store
from foldwise.wording import quote

# An API process goes by what it read of the keys for this long, so a change waits as long before it reports success.
TRUST_SECONDS = 0.5
PREFIX_LENGTH = 11


def digest(key: str) -> str:
    """A key is 256 random bits, so a fast hash without salt gives nothing away."""
    return hashlib.sha256(key.encode(errors="replace")).hexdigest()


def any_key_made(store: Store) -> bool:
    with store.database.read() as connection:
        return keys.any_made(connection)


def create_key(store: Store, project: str, name: str | None = None) -> str:
    """The key, which is stored only as its hash. A project that does not exist is made."""
    if not re.fullmatch(r"\w[\w .-]{0,99}(?<! )", project):
        message = f"A project's name is 1 to 100 letters, digits, spaces, '_', '.' and '-'; got {quote(project)}."
        raise InvalidInputError("invalid_name", message)
    if name is not None and not (name.isprintable() and len(name) <= 200):
        raise InvalidInputError("invalid_name", "A key's name is one line of up to 200 characters.")
    key = f"fw_{secrets.token_hex(32)}"
    with store.database.write() as connection:
        is_first = not keys.any_made(connection)
        keys.add(connection, projects.find_or_add(connection, project), name, digest(key), key[:PREFIX_LENGTH])
    if is_first:
        time.sleep(TRUST_SECONDS)
    return key


def has_keyless_data(store: Store) -> bool:
    """Whether something that was stored without a key is now out of every key's reach."""
    if any(record.revoked_at is None for record in list_keys(store, projects.DEFAULT_NAME)):
        return False
    with store.database.read() as connection:
        return projects.has_data(connection, projects.DEFAULT_NAME)


def list_keys(store: Store, project: str | None = None) -> list[KeyRecord]:
    with store.database.read() as connection:
        return [record for record in keys.list_all(connection) if project in (None, record.project)]


def revoke_key(store: Store, id_or_key: str) -> str:
    """The key's id. Once this returns, no API process accepts the key."""
    with store.database.write() as connection:
        key_id = keys.revoke(connection, id_or_key, digest(id_or_key)) if id_or_key.isidentifier() else None
    if key_id is None:
        raise NotFoundError("key_not_found", "There is no such key. `foldwise keys list` shows their ids.")
    time.sleep(TRUST_SECONDS)
    return key_id
