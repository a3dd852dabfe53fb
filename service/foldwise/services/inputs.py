"""The datasets and models that a request reads."""

import zipfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from foldwise.errors import InvalidInputError
from foldwise.predictors.predictor import Predictor
from foldwise.processes.allowance import is_bounded, spend
from foldwise.schemas.datasets import Data
from foldwise.services.project import Project
from foldwise.services.stored_inputs import StoredInputs, reading_content
from foldwise.settings import Settings
from foldwise.store import datasets, models
from foldwise.store.blobs import dataset_key, model_key
from foldwise.tables.frame import Frame, ReadTable
from foldwise.tables.reading import read_inline
from foldwise.tables.sizes import stored_text_bytes

# What a request is charged for reading a table and looking through it, and for loading a model and running it.
_SECONDS_A_COLUMN, _SECONDS_A_CELL, _SECONDS_A_TEXT_BYTE = 1e-3, 3e-7, 2e-8
_SECONDS_A_MODEL_BYTE, _SECONDS_A_MODEL_BYTE_AND_ROW = 1e-7, 1e-10


def read_sent(data: Data, settings: Settings) -> ReadTable:
    """The table that a request holds, under the same limit on columns as a file."""
    names = data.columns or {name for row in data.rows or () for name in row}
    if len(names) > settings.max_columns:
        message = (
            f"The table has {len(names):,} columns, and the limit is {settings.max_columns:,} "
            "(FOLDWISE_MAX_COLUMNS). Send only those that are needed."
        )
        raise InvalidInputError("too_many_columns", message, "data.columns" if data.columns else "data.rows")
    # The body has been charged for, but not the gaps in its rows.
    spend(len(names) * (_SECONDS_A_COLUMN + _SECONDS_A_CELL * len(data.rows or ())))
    return read_inline(data)


@dataclass(frozen=True, eq=False)
class RequestInputs:
    """For a request in hand, whose model ids are a caller's, and whose table may not be stored.

    Whatever is read is charged to the request's allowance, a model as if it were run on `n_rows` rows.
    """

    project: Project
    # The tables that came with the request, by the ids that they are to have.
    inline: Mapping[str, Frame] = field(default_factory=dict)
    n_rows: int = 1

    def frame(self, dataset_id: str, columns: Iterable[str] | None, rows: slice | None = None) -> Frame:
        if dataset_id in self.inline:
            return self.inline[dataset_id]
        wanted = None if columns is None else set(columns)
        if is_bounded():
            self._charge_for_table(dataset_id, wanted)
        return StoredInputs(self.project.store.blobs, self.project.id).frame(dataset_id, wanted, rows)

    def predictor(self, model_id: str) -> Predictor:
        with self.project.store.database.read() as connection:
            models.require(connection, self.project.id, model_id)
        if is_bounded():
            self._charge_for_model(model_id)
        predictor = StoredInputs(self.project.store.blobs, self.project.id).predictor(model_id)
        spend(_SECONDS_A_CELL * self.n_rows * (len(predictor.classes.labels) if predictor.classes else 1))
        return predictor

    def _charge_for_table(self, dataset_id: str, wanted: set[str] | None) -> None:
        """For all rows, since a few can take as long to unpack."""
        with self.project.store.database.read() as connection:
            dataset = datasets.get(connection, self.project.id, dataset_id)
        columns = [column for column in dataset.columns if wanted is None or column.name in wanted]
        spend(len(columns) * (_SECONDS_A_COLUMN + _SECONDS_A_CELL * dataset.n_rows))
        if any(column.type == "text" for column in columns):
            with reading_content("dataset", dataset_id):
                path = self.project.store.blobs.open(dataset_key(self.project.id, dataset_id))
                spend(_SECONDS_A_TEXT_BYTE * stored_text_bytes(path))

    def _charge_for_model(self, model_id: str) -> None:
        key = model_key(self.project.id, model_id)
        with reading_content("model", model_id), zipfile.ZipFile(self.project.store.blobs.open(key)) as archive:
            size = sum(member.file_size for member in archive.infolist())
        spend(size * (_SECONDS_A_MODEL_BYTE + _SECONDS_A_MODEL_BYTE_AND_ROW * self.n_rows))
