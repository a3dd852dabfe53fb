"""How a task's result or failure crosses from the process that ran it."""

import pickle
from collections.abc import Callable
from typing import Any

from foldwise.schemas.problem_details import ProblemDetails
from foldwise.store.blobs import BlobStoreError
from foldwise.worker.executor import RunFailedError
from foldwise.worker.failures import describe_exception

RESULT, FAILURE, STORE_TROUBLE = b"R", b"F", b"S"

Reply = tuple[bytes, bytes]


def reply_of(compute: Callable[[], Any]) -> Reply:
    try:
        return RESULT, pickle.dumps(compute(), protocol=pickle.HIGHEST_PROTOCOL)
    except BlobStoreError as error:
        return STORE_TROUBLE, str(error).encode()
    except BaseException as error:  # A panic in polars is no `Exception`.
        return failure(describe_exception(error))


def failure(problem: ProblemDetails) -> Reply:
    return FAILURE, problem.model_dump_json().encode()


def result_of(reply: Reply) -> bytes:
    marker, content = reply
    if marker == FAILURE:
        raise RunFailedError(ProblemDetails.model_validate_json(content))
    if marker == STORE_TROUBLE:
        raise BlobStoreError(content.decode())
    return content
