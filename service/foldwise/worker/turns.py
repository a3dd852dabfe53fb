"""Whose task goes next."""

import itertools
from collections import Counter, deque
from concurrent.futures import Future
from dataclasses import dataclass, field

from foldwise.runs.protocol import Task
from foldwise.store.queue import Claim


@dataclass(eq=False)
class Job:
    claim: Claim
    task: Task
    future: Future[bytes] = field(default_factory=Future)
    is_cancelled: bool = False


class Turns:
    """The project with the fewest tasks running goes first, and in it the run with the fewest.

    Among equals it is whoever was served longest ago. The caller holds the lock.
    """

    def __init__(self) -> None:
        self.running: set[Job] = set()
        self._waiting: dict[Claim, deque[Job]] = {}
        self._served: dict[Claim | str, int] = {}
        self._ticks = itertools.count(1)

    def add(self, job: Job) -> None:
        self._waiting.setdefault(job.claim, deque()).append(job)

    def take(self, *, only_if_shut_out: bool = False) -> Job | None:
        """A project is shut out if none of its tasks is running."""
        busy = Counter(owner for job in self.running for owner in (job.claim.project_id, job.claim))

        def rank(claim: Claim) -> list[tuple[int, int]]:
            return [(busy[owner], self._served.get(owner, 0)) for owner in (claim.project_id, claim)]

        claim = min(self._waiting, key=rank, default=None)
        if claim is None or (only_if_shut_out and busy[claim.project_id]):
            return None
        job = self._waiting[claim].popleft()
        if not self._waiting[claim]:
            del self._waiting[claim]
        self._served[claim] = self._served[claim.project_id] = next(self._ticks)
        self.running.add(job)
        return job

    def cancel(self, claim: Claim) -> None:
        self._waiting.pop(claim, None)
        self._served.pop(claim, None)
        for job in self.running:
            job.is_cancelled |= job.claim is claim
