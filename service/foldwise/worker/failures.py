"""What a failed run says."""

import structlog

from foldwise.errors import FoldwiseError
from foldwise.schemas.problem_details import ProblemDetails

log = structlog.get_logger()


def describe_exception(error: BaseException) -> ProblemDetails:
    if isinstance(error, FoldwiseError):
        return ProblemDetails.of_error(error)
    if isinstance(error, MemoryError):
        return out_of_memory("asked for more memory than the machine has")
    log.error("a run failed unexpectedly", exc_info=error)
    message = f"The run met a fault in Foldwise ({type(error).__name__}). Report it, with the worker's log."
    return ProblemDetails.of(500, "internal_error", message)


def out_of_memory(what: str) -> ProblemDetails:
    return ProblemDetails.of(507, "out_of_memory", f"A task {what}. Use fewer rows, columns or classes.")


def over_memory_limit(limit: int) -> ProblemDetails:
    return out_of_memory(f"used more than its {limit // 2**20:,} MB (FOLDWISE_TASK_MEMORY_MB)")


def timed_out(seconds: float) -> ProblemDetails:
    message = f"The run was stopped after its {seconds:g} seconds. Raise `timeout_seconds`, or ask for less."
    return ProblemDetails.of(504, "run_timed_out", message)


def store_kept_failing() -> ProblemDetails:
    message = (
        "The run's results could not be stored, though it was tried again. The disk may be full; look at the "
        "worker's log, then submit the run again."
    )
    return ProblemDetails.of(503, "store_unavailable", message)


def kept_dying(times: int) -> ProblemDetails:
    message = (
        f"The process running this run died {times} times in a row without progress. The machine may be out "
        "of memory; look at its log, then submit the run again."
    )
    return ProblemDetails.of(500, "worker_lost", message)
