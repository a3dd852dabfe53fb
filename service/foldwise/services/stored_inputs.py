"""The datasets and models that tasks read. It needs no database, so a task process does not import one."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from foldwise.errors import NotFoundError
from foldwise.predictors.format import decode_predictor
from foldwise.predictors.predictor import Predictor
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
    """For tasks, which get only ids that were checked at submission."""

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
