"""Runs tasks in warm child processes that can be killed."""

import pickle
import threading
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass

from foldwise.processes.starting import FORKED
from foldwise.processes.supervisor import Caps, Child, ChildLostError
from foldwise.runs.protocol import Task
from foldwise.services.stored_inputs import StoredInputs
from foldwise.store.blobs import ReadableBlobs
from foldwise.store.queue import Claim
from foldwise.worker.executor import ProcessLostError, RunFailedError
from foldwise.worker.failures import over_memory_limit
from foldwise.worker.replies import result_of
from foldwise.worker.turns import Job, Turns


@dataclass(eq=False)
class _Slot:
    """One process, and the job that it is on."""

    # The spare serves only a project that others' tasks shut out, for those may take hours.
    is_spare: bool
    process: Child | None = None
    is_new: bool = True
    job: Job | None = None
    was_killed: bool = False

    def kill(self) -> None:
        self.was_killed = True
        if process := self.process:
            process.kill()


class LocalExecutor:
    def __init__(self, blobs: ReadableBlobs, processes: int, memory_limit: int) -> None:
        self.capacity = processes
        self._blobs, self._memory_limit = blobs, memory_limit
        self._turns = Turns()
        self._changed = threading.Condition()
        self._closed = False
        self._slots = [_Slot(is_spare=number == processes) for number in range(processes + 1)]
        self._threads = [threading.Thread(target=self._serve, args=(slot,), daemon=True) for slot in self._slots]
        for thread in self._threads:
            thread.start()

    def submit(self, claim: Claim, task: Task) -> Future[bytes]:
        job = Job(claim, task)
        with self._changed:
            self._turns.add(job)
            self._changed.notify_all()
        return job.future

    def cancel(self, claim: Claim) -> None:
        with self._changed:
            self._turns.cancel(claim)
            for slot in self._slots:
                if slot.job and slot.job.is_cancelled:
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
            # After a cancel the processor is to be free, so the next task starts the replacement.
            if not (slot.is_spare or slot.was_killed):
                with suppress(ProcessLostError):
                    self._warm(slot)
            with self._changed:
                self._changed.wait_for(lambda: self._closed or self._take_turn(slot))
            if slot.job:
                self._carry_out(slot, slot.job)
        if slot.process:
            slot.process.close()

    def _take_turn(self, slot: _Slot) -> bool:
        if slot.is_spare and not all(other.job for other in self._slots if other is not slot):
            return False
        slot.job = self._turns.take(only_if_shut_out=slot.is_spare)
        if slot.job:
            slot.was_killed = False
            # It may be the spare's turn now.
            self._changed.notify_all()
        return slot.job is not None

    def _carry_out(self, slot: _Slot, job: Job) -> None:
        try:
            outcome: bytes | Exception = self._run(slot, job)
        except Exception as error:
            outcome = error
        with self._changed:
            slot.job = None
            self._turns.running.remove(job)
            self._changed.notify_all()
        if slot.was_killed and slot.process:
            slot.process.close()
        if isinstance(outcome, Exception):
            job.future.set_exception(outcome)
        else:
            job.future.set_result(outcome)

    def _run(self, slot: _Slot, job: Job) -> bytes:
        inputs = StoredInputs(self._blobs, job.claim.project_id)
        message = pickle.dumps((job.task, inputs), protocol=pickle.HIGHEST_PROTOCOL)
        while True:
            # A process that died while idle is replaced here, at no cost to the run.
            process = self._warm(slot)
            if slot.was_killed:
                raise ProcessLostError
            is_new, slot.is_new = slot.is_new, False
            try:
                with process.working(Caps(self._memory_limit)) as pipe:
                    pipe.send_bytes(message)
                    reply = pipe.recv()
                return result_of(reply)
            except ChildLostError as lost:
                if lost.cause != "memory":
                    raise ProcessLostError from None
                # In a used process the memory may be what another run left behind, so a new one decides.
                if is_new:
                    raise RunFailedError(over_memory_limit(self._memory_limit)) from None

    def _warm(self, slot: _Slot) -> Child:
        if slot.process and not slot.process.is_ready:
            slot.process.close()
            slot.process = None
        if slot.process is None:
            try:
                slot.process, slot.is_new = Child(FORKED, "foldwise.worker.child"), True
            except ChildLostError as error:
                raise ProcessLostError from error
        return slot.process
