"""Runs tasks in warm child processes that can be killed."""

import pickle
import threading
from collections import deque
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field

import psutil

from foldwise.runs.protocol import Inputs, Task
from foldwise.worker.executor import ProcessLostError
from foldwise.worker.task_process import TaskProcess

_CANNOT_START = (OSError, EOFError, psutil.Error)


@dataclass(eq=False)
class _Job:
    owner: object
    task: Task
    inputs: Inputs
    future: Future[bytes] = field(default_factory=Future)


@dataclass(eq=False)
class _Slot:
    """One process, and the job that it is on."""

    process: TaskProcess | None = None
    job: _Job | None = None
    was_killed: bool = False

    def kill(self) -> None:
        self.was_killed = True
        if self.process:
            self.process.kill()


class LocalExecutor:
    def __init__(self, processes: int, memory_limit: int) -> None:
        self.capacity = processes
        self._memory_limit = memory_limit
        self._queues: dict[object, deque[_Job]] = {}
        self._changed = threading.Condition()
        self._closed = False
        self._slots = [_Slot() for _ in range(processes)]
        self._threads = [threading.Thread(target=self._serve, args=(slot,), daemon=True) for slot in self._slots]
        for thread in self._threads:
            thread.start()

    def submit(self, owner: object, task: Task, inputs: Inputs) -> Future[bytes]:
        job = _Job(owner, task, inputs)
        with self._changed:
            if owner not in self._queues:
                # A newcomer goes first, so a short run waits for one task of a long one and no more.
                self._queues = {owner: deque(), **self._queues}
            self._queues[owner].append(job)
            self._changed.notify()
        return job.future

    def cancel(self, owner: object) -> None:
        with self._changed:
            self._queues.pop(owner, None)
            for slot in self._slots:
                if slot.job and slot.job.owner == owner:
                    slot.kill()

    def close(self) -> None:
        with self._changed:
            self._closed = True
            for slot in self._slots:
                slot.kill()
            self._changed.notify_all()
        for thread in self._threads:
            thread.join()

    def _serve(self, slot: _Slot) -> None:
        while not self._closed:
            with suppress(ProcessLostError):
                self._warm(slot)
            job = self._take_turn(slot)
            if job is None:
                break
            try:
                outcome: bytes | Exception = self._run(slot, job)
            except Exception as error:
                outcome = error
            with self._changed:
                slot.job = None
            if isinstance(outcome, Exception):
                job.future.set_exception(outcome)
            else:
                job.future.set_result(outcome)
            del job, outcome
        if slot.process:
            slot.process.close()

    def _take_turn(self, slot: _Slot) -> _Job | None:
        with self._changed:
            self._changed.wait_for(lambda: self._closed or self._queues)
            if self._closed:
                return None
            owner = next(iter(self._queues))
            queue = self._queues.pop(owner)
            slot.job, slot.was_killed = queue.popleft(), False
            if queue:
                self._queues[owner] = queue
            return slot.job

    def _run(self, slot: _Slot, job: _Job) -> bytes:
        message = pickle.dumps((job.task, job.inputs), protocol=pickle.HIGHEST_PROTOCOL)
        # A process that died while idle is replaced here, at no cost to the run.
        process = self._warm(slot)
        if slot.was_killed:
            raise ProcessLostError
        return process.run(message)

    def _warm(self, slot: _Slot) -> TaskProcess:
        if slot.process and (slot.was_killed or not slot.process.is_alive):
            slot.process.close()
            slot.process = None
        if slot.process is None:
            try:
                slot.process = TaskProcess(self._memory_limit)
            except _CANNOT_START as error:
                raise ProcessLostError from error
        return slot.process
