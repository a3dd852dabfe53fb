"""How large a table may be, and the refusals of one that is larger."""

import shutil
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from foldwise.errors import InvalidInputError, StorageFullError
from foldwise.quota import total_memory
from foldwise.settings import Settings
from foldwise.wording import quote

MB = 2**20
_CELL_BYTES = 8


@dataclass(frozen=True)
class Limits:
    rows: int
    columns: int
    unpacked_mb: int
    json_depth: int
    memory_mb: int
    seconds: float
    min_free_mb: int

    @classmethod
    def of(cls, settings: Settings) -> Self:
        return cls(
            settings.max_rows,
            settings.max_columns,
            settings.max_unpacked_mb,
            settings.max_json_depth,
            settings.read_memory_mb or total_memory() // 2 // MB,
            settings.read_seconds,
            settings.min_free_mb,
        )

    def check_shape(self, rows: int, columns: int) -> None:
        if rows > self.rows:
            raise _over("too_many_rows", f"The table has more than {self.rows:,} rows", "MAX_ROWS")
        if columns > self.columns:
            raise _over("too_many_columns", f"The table has more than {self.columns:,} columns", "MAX_COLUMNS")
        if rows * columns * _CELL_BYTES > self.memory_mb * MB:
            raise self.out_of_memory()

    def check_spread(self, name: str, rows: int, columns: int) -> None:
        """`columns` is what the table has once the nested column `name` is spread."""
        if columns > self.columns:
            code, what, setting = "too_many_columns", f"has more than {self.columns:,} columns", "MAX_COLUMNS"
        elif rows * columns * _CELL_BYTES > self.memory_mb * MB:
            code, what, setting = "table_too_large", f"takes more than {self.memory_mb:,} MB", "READ_MEMORY_MB"
        else:
            return
        message = (
            f"With a column for each part of {quote(name)}, the table {what}. Leave it out with `exclude_columns`, "
            f"name the parts to keep in `columns`, or raise FOLDWISE_{setting}."
        )
        raise InvalidInputError(code, message, "file")

    def check_unpacked(self, size: int) -> None:
        if size > self.unpacked_mb * MB:
            what = f"The file unpacks to more than {self.unpacked_mb:,} MB"
            raise _over("unpacked_too_large", what, "MAX_UNPACKED_MB")

    def too_deep(self) -> InvalidInputError:
        message = (
            f"The JSON is nested more than {self.json_depth} deep (FOLDWISE_MAX_JSON_DEPTH). Send flat records or "
            "columns."
        )
        return InvalidInputError("json_too_deep", message, "file")

    def out_of_memory(self) -> InvalidInputError:
        what = f"Reading the file takes more than {self.memory_mb:,} MB of memory"
        return _over("table_too_large", what, "READ_MEMORY_MB")

    def out_of_time(self) -> InvalidInputError:
        return _over("table_too_large", f"Reading the file takes more than {self.seconds:g} seconds", "READ_SECONDS")

    def require_room(self, folder: Path, size: int) -> None:
        if shutil.disk_usage(folder).free - size < self.min_free_mb * MB:
            raise StorageFullError(
                "insufficient_storage",
                f"This upload would leave the service's disk with less than {self.min_free_mb:,} MB free "
                "(FOLDWISE_MIN_FREE_MB). Delete datasets or runs, or give it more room.",
            )

    def write(self, path: Path, chunks: Iterable[bytes]) -> Path:
        with path.open("wb") as file:
            for chunk in chunks:
                self.require_room(path.parent, len(chunk))
                file.write(chunk)
        return path


def _over(code: str, what: str, setting: str) -> InvalidInputError:
    return InvalidInputError(code, f"{what}. Send a part of it, or raise FOLDWISE_{setting}.", "file")
