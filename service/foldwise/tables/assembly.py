"""From a raw table of any format to a typed one: names, options, types and warnings."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import polars as pl

from foldwise.errors import InvalidInputError, Notice
from foldwise.schemas.datasets import ColumnType, ReadOptions
from foldwise.tables import column_options
from foldwise.tables.clues import Fork, TypedColumn, settle
from foldwise.tables.column_doubts import Finding, ReadColumn, find_doubts, word_doubts
from foldwise.tables.column_types import PLAIN, Readings, Spelling, infer_type, require_type, written_spellings
from foldwise.tables.flattening import FlatColumns
from foldwise.tables.frame import Place, ReadTable, refuse_rows, type_of
from foldwise.tables.limits import Limits
from foldwise.tables.raw_table import Holds, RawColumn, RawTable
from foldwise.tables.writing import as_text

# A column that is being typed takes several times its memory, so only this share of them are at once.
_COLUMNS_A_THREAD = 8
_ROWS_WORTH_THREADS = 20_000
_ECHOED = {"missing", "column_names", "columns", "exclude_columns", "column_types", "strip_suffix"}


def assemble(raw: RawTable, options: ReadOptions, limits: Limits) -> ReadTable:
    if not (raw.n_rows and raw.columns):
        raise InvalidInputError("empty_table", "The table has no rows. Send at least one.", "file")
    names, renamed = column_options.name_columns([name for name, _ in raw.columns], options.column_names)
    typed = {entry.rpartition(":")[0] for entry in options.column_types}
    raw.keep_text(
        [
            place
            for place, name in enumerate(names)
            if name in typed or any(entry.startswith(f"{name}:") for entry in options.strip_suffix)
        ]
    )
    flat = FlatColumns(raw, names, options, limits)
    names = list(flat.columns)
    typist = _Typist(
        options.missing,
        column_options.declared_types(options.column_types, flat.known),
        column_options.declared_suffixes(options.strip_suffix, flat.known),
        written_spellings(options),
        raw.place,
    )
    flat.refuse_nested(typist.types, "column_types")
    flat.refuse_nested(typist.suffixes, "strip_suffix")
    threads = min(pl.thread_pool_size(), len(names) // _COLUMNS_A_THREAD) if raw.n_rows > _ROWS_WORTH_THREADS else 1
    with ThreadPoolExecutor(max(threads, 1)) as pool:
        columns, findings, unused = zip(*pool.map(typist.read, names, flat.columns.values()), strict=True)
    notices = [*raw.notices, *renamed, *flat.notices, *(notice for each in unused for notice in each)]
    chosen: dict[str, str | None] = {}
    for option in ("decimal", "date_order"):
        choice, doubts = settle(option, columns, raw.read_as.delimiter)
        chosen[option] = getattr(options, option) or choice
        notices += doubts
    frame = {
        column.name: column_options.without_listed(_pick(column.readings, chosen), options.missing).alias("")
        for column in columns
    }
    notices += word_doubts(finding for each in findings for finding in each)
    echoed = options.model_dump(include=_ECHOED)
    return ReadTable(frame, raw.read_as.model_copy(update=echoed | chosen), notices)


def _pick(readings: Readings, chosen: dict[str, str | None]) -> pl.Series:
    return readings.by_choice.get(chosen.get(readings.option or "") or "", readings.first)


@dataclass(frozen=True, eq=False)
class _Typist:
    missing: list[str]
    types: dict[str, ColumnType]
    suffixes: dict[str, list[str]]
    written: tuple[Spelling, ...]
    place: Place

    def read(self, name: str, raw: RawColumn) -> tuple[TypedColumn, list[Finding], list[Notice]]:
        cells, holds, wanted = raw.load(), raw.holds, self.types.get(name)
        notices: list[Notice] = []
        if isinstance(cells, Readings):
            return TypedColumn(name, cells, None), [], []
        if cells.dtype == pl.Float64 and cells.is_infinite().any():
            cells = column_options.without_listed(cells, self.missing)
            refuse_rows(name, cells.is_infinite(), "infinite_value", "is infinite", self.place)
        if cells.dtype != pl.String:
            if wanted in (None, type_of(cells)) and name not in self.suffixes:
                return TypedColumn(name, Readings({"": cells}), None), [], []
            cells, holds = as_text(column_options.without_listed(cells, self.missing)), "plain"
        cells = column_options.without_listed(cells, self.missing)
        if name in self.suffixes:
            cells, notices = column_options.strip_suffixes(name, cells, self.suffixes[name])
            cells = column_options.without_listed(cells, self.missing)
        readings = self._type(name, cells, holds) or Readings({"": cells})
        spellings = self.written if holds == "written" else (*PLAIN, *self.written)
        findings = [] if wanted else find_doubts(ReadColumn(name, cells, readings.first, self.place, spellings))
        return TypedColumn(name, readings, self._fork(cells, readings)), findings, notices

    def _type(self, name: str, cells: pl.Series, holds: Holds) -> Readings | None:
        wanted = self.types.get(name)
        if wanted == "text" or (not wanted and holds == "text"):
            return None
        trimmed = cells if holds == "written" else cells.str.strip_chars()
        if wanted:
            spellings = (*PLAIN, *self.written) if holds == "plain" else self.written
            return require_type(trimmed, wanted, spellings, name, "column_types", self.place)
        if holds == "dates":
            return infer_type(trimmed, [spelling for spelling in self.written if spelling.type == "datetime"])
        return infer_type(trimmed, PLAIN if holds == "plain" else self.written)

    def _fork(self, cells: pl.Series, readings: Readings) -> Fork | None:
        if len(readings.by_choice) == 1:
            return None
        row = pl.Series.ne_missing(*readings.by_choice.values()).arg_true()[0]
        return Fork(cells[row], row, self.place(row))
