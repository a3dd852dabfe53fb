"""The datasets and models that runs read."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from foldwise.errors import NotFoundError
from foldwise.runs.predictor import Predictor
from foldwise.runs.predictor_format import decode_predictor
from foldwise.services.project import Project
from foldwise.store import models
from foldwise.store.blobs import ReadableBlobs, dataset_key, model_key
from foldwise.tables.frame import Frame, height
from foldwise.tables.parquet_files import from_parquet

# Opening a Parquet file takes longer than the rest of a small run, so the last few small tables are kept.
SMALL_BYTES, MOST_SMALL_ROWS = 50_000, 2000


@lru_cache(maxsize=16)
def _small(path: Path, _written: int) -> Frame | None:
    """None for a large table that only compresses well."""
    first = from_parquet(path, None, slice(0, MOST_SMALL_ROWS + 1))
    return first if height(first) <= MOST_SMALL_ROWS else None


@contextmanager
def reading_content(noun: str, resource_id: str) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        message = (
            f"The content of the {noun} {resource_id} is not in the store. Either it was just deleted, or the "
            "service's processes do not all share one FOLDWISE_DATA_DIR or FOLDWISE_BLOB_URL."
        )
        raise NotFoundError(f"{noun}_not_found", message) from None


@dataclass(frozen=True)
class StoredInputs:
    """For tasks, which get only ids that were checked at submission. It needs no database."""

    blobs: ReadableBlobs
    project_id: str

    def frame(self, dataset_id: str, columns: Iterable[str] | None, rows: slice | None = None) -> Frame:
        with reading_content("dataset", dataset_id):
            path = self.blobs.open(dataset_key(self.project_id, dataset_id))
            if (
                rows is None
                and (status := path.stat()).st_size <= SMALL_BYTES
                and (whole := _small(path, status.st_mtime_ns))
            ):
                wanted = whole.keys() if columns is None else set(columns)
                return {name: column for name, column in whole.items() if name in wanted}
            return from_parquet(path, columns, rows)

    def predictor(self, model_id: str) -> Predictor:
        with reading_content("model", model_id):
            return decode_predictor(self.blobs.get(model_key(self.project_id, model_id)))


@dataclass(frozen=True, eq=False)
class RequestInputs:
    """For a request in hand, whose model ids are a caller's, and whose table may not be stored."""

    project: Project
    inline: Frame | None = None

    def frame(self, dataset_id: str, columns: Iterable[str] | None, rows: slice | None = None) -> Frame:
        if self.inline is not None:
            return self.inline
        return StoredInputs(self.project.store.blobs, self.project.id).frame(dataset_id, columns, rows)

    def predictor(self, model_id: str) -> Predictor:
        with self.project.store.database.read() as connection:
            models.require(connection, self.project.id, model_id)
        return StoredInputs(self.project.store.blobs, self.project.id).predictor(model_id)
