"""The inside of a call process: the application's routes, without its gate, answering one request at a time."""

import asyncio
import os
from multiprocessing.connection import Connection
from pathlib import Path

import structlog
from fastapi import FastAPI
from starlette.types import Message

from foldwise.api.app import describe_app
from foldwise.api.calls import COMMITTING, Call, Reply
from foldwise.api.errors import answer
from foldwise.logs import configure_logs
from foldwise.processes.allowance import announcing_commits
from foldwise.services.project import Project, require_room
from foldwise.store.changes import Changes
from foldwise.store.database import Database, database_url
from foldwise.store.store import Store

# Calls give way to the API, and tasks to both.
NICENESS = 5
# A reply up to this size needs no room on the disk.
LARGEST_IN_MEMORY = 4 * 2**20


class _Recorder:
    """Takes a reply in the client's place."""

    def __init__(self, store: Store, path: Path) -> None:
        self._store, self._path = store, path
        self._start: Message = {}
        self._pieces: list[bytes] = []
        self._size = 0

    async def __call__(self, message: Message) -> None:
        if message["type"] == "http.response.start":
            self._start = message
            return
        self._pieces.append(message.get("body", b""))
        self._size += len(self._pieces[-1])
        if self._size > LARGEST_IN_MEMORY:
            require_room(self._store, sum(map(len, self._pieces)))
            with self._path.open("ab") as file:
                file.writelines(self._pieces)
            self._pieces.clear()

    def finish(self) -> Reply:
        headers = dict(self._start["headers"])
        length = [(b"content-length", b"%d" % self._size)] if self._size and b"content-length" not in headers else []
        content = None if self._size > LARGEST_IN_MEMORY else b"".join(self._pieces)
        return Reply(self._start["status"], [*self._start["headers"], *length], content)


def serve(pipe: Connection) -> None:
    def announce() -> None:
        pipe.send(COMMITTING)
        pipe.recv()

    configure_logs()
    os.nice(NICENESS)
    app, store = describe_app(), None
    with announcing_commits(announce), asyncio.Runner() as runner:
        while True:
            settings, blobs, scratch, call = pipe.recv()
            if store is None:
                # Not by `Store.open`: the API has migrated, and scoring must work while the database is down.
                database = Database(database_url(settings), settings.lease_seconds)
                store = Store(database, blobs, Changes(database), scratch, settings)
                app.state.settings, app.state.watch = settings, None
            pipe.send(runner.run(_answer(app, store, call)))


async def _answer(app: FastAPI, store: Store, call: Call) -> Reply:
    async def receive() -> Message:
        return {"type": "http.request", "body": call.body if isinstance(call.body, bytes) else call.body.read_bytes()}

    project = Project(store, call.project_id)
    # From this version on, a streaming reply does not ask whether its client is still there.
    scope = {**call.scope, "asgi": {"spec_version": "2.4"}, "state": {"project": project}}
    with structlog.contextvars.bound_contextvars(**call.log_context):
        recorder = _Recorder(store, call.reply_path)
        try:
            await (call.endpoint(project) if call.endpoint else app)(scope, receive, recorder)
        except Exception as error:
            # Nothing has reached the client, so a failure halfway through a file is still a clear refusal.
            recorder = _Recorder(store, call.reply_path)
            await answer(error)(scope, receive, recorder)
        return recorder.finish()
