"""Tables on their way to the service as files, and files on their way back."""

import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any

import httpx

from foldwise.client.values import to_inline, to_json

FilePath = str | os.PathLike[str]
_CHUNK_BYTES = 2**20


def is_file(data: Any) -> bool:
    """A text is a path if there is such a file, or if it has a dot or a slash, as no id has."""
    if isinstance(data, str):
        return any(mark in data for mark in "./\\") or os.path.isfile(data)  # noqa: PTH113
    return isinstance(data, os.PathLike | bytes) or hasattr(type(data), "read")


@contextmanager
def as_file(table: Any) -> Iterator[IO[bytes]]:
    """One that can be read again from its start, as a retry must."""
    with ExitStack() as stack:
        if isinstance(table, str | os.PathLike):
            table = stack.enter_context(Path(table).expanduser().open("rb"))
        if isinstance(table, bytes):
            yield BytesIO(table)
        elif hasattr(type(table), "write_parquet"):
            table.write_parquet(written := BytesIO())
            yield written
        elif not is_file(table):
            (cells,) = to_inline(table).values()
            yield BytesIO(to_json(cells))
        elif isinstance(table.read(0), str):
            raise TypeError("Open the file in binary mode, with 'rb', or give its path.")
        elif table.seekable() and table.tell() == 0:
            yield table
        else:
            shutil.copyfileobj(table, copy := stack.enter_context(TemporaryFile()))
            yield copy


def chunks_of(file: IO[bytes]) -> Iterator[bytes]:
    file.seek(0)
    return iter(partial(file.read, _CHUNK_BYTES), b"")


def format_of(path: FilePath, *others: str) -> str:
    formats = ("csv", "parquet", *others)
    if (suffix := Path(path).suffix.lower().removeprefix(".")) not in formats:
        endings = " or ".join(f".{name}" for name in formats)
        raise ValueError(f"The ending of {os.fspath(path)!r} names no format. End it in {endings}.")
    return suffix


def report_query(format_: str) -> dict[str, str]:
    """The first release knows only HTML, and refuses the parameter."""
    return {} if format_ == "html" else {"format": format_}


def save(response: httpx.Response, path: FilePath) -> Path:
    target = Path(path).expanduser()
    target.write_bytes(response.content)
    return target
