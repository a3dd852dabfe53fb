"""Whose project a caller's key opens, remembered briefly so that most requests need no query."""

import threading
import time

from foldwise.errors import UnauthorizedError
from foldwise.services.built_ins import open_project
from foldwise.services.keys import TRUST_SECONDS, any_key_made, digest
from foldwise.services.project import Project
from foldwise.store import keys, projects
from foldwise.store.store import Store


class Keyring:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._opening = threading.Lock()
        self._projects: dict[str, Project] = {}
        # From a valid key's hash to its project, and until when that holds.
        self._trusted: dict[str, tuple[Project, float]] = {}
        self._keyless_until = 0.0
        self.default_project = self._open(projects.DEFAULT_NAME)
        # Once true, it stays so.
        self.needs_key = any_key_made(store)

    def recall(self, key: str | None) -> Project | None:
        """Without the database. None means that `look_up` must be asked."""
        project, until = self._remembered(key)
        return project if time.monotonic() < until else None

    def last_known(self, key: str | None) -> Project | None:
        """However long ago that was."""
        return self._remembered(key)[0]

    def look_up(self, key: str | None) -> Project:
        # From before the query, so that no answer outlives the wait of the command that outdates it.
        until = time.monotonic() + TRUST_SECONDS
        if not self.needs_key and not any_key_made(self._store):
            self._keyless_until = until
            return self.default_project
        self.needs_key = True
        if key is None:
            raise UnauthorizedError("missing_key", "This needs an API key. Send `Authorization: Bearer <key>`.")
        with self._store.database.read() as connection:
            record = keys.find(connection, digest(key))
        if record is None or record.revoked_at:
            self._trusted.pop(digest(key), None)
            fault = "has been revoked" if record else "is not one of this service's"
            raise UnauthorizedError(
                "invalid_key", f"The key {fault}. The operator can make one: `foldwise keys create`."
            )
        project = self._open(record.project)
        self._trusted[digest(key)] = project, until
        return project

    def _remembered(self, key: str | None) -> tuple[Project | None, float]:
        if not self.needs_key:
            return self.default_project, self._keyless_until
        return self._trusted.get(digest(key or ""), (None, 0))

    def _open(self, name: str) -> Project:
        if name not in self._projects:
            with self._opening:
                if name not in self._projects:
                    self._projects[name] = open_project(self._store, name)
        return self._projects[name]
