"""Datasets, and data sent inline."""

from datetime import datetime
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from foldwise.schemas.base import Cell, Cells, Name, Parameters, Reply, Request, Warning, problem

ColumnType = Literal["number", "text", "boolean", "datetime"]
# As a delimiter, it stands for any run of spaces and tabs.
WHITESPACE = "whitespace"


class Data(Request):
    """Exactly one of the three."""

    dataset_id: Name | None = None
    columns: dict[str, Cells] | None = None
    rows: Annotated[list[dict[str, Cell]], Field(fail_fast=True)] | None = None

    @model_validator(mode="after")
    def _exactly_one(self) -> Self:
        if sum(part is not None for part in (self.dataset_id, self.columns, self.rows)) != 1:
            raise problem("invalid_data", "Give exactly one of `dataset_id`, `columns` and `rows`.")
        return self


class ReadOptions(Parameters):
    """How to read a file. What is left out is detected, and echoed in `read_as`."""

    format: Literal["csv", "tsv", "json", "jsonl", "parquet", "arrow", "xlsx"] | None = None
    encoding: Name | None = Field(
        default=None, description="Such as `cp1251`. UTF-8, -16, -32 and cp1252 are detected."
    )
    delimiter: str | None = Field(
        default=None, description="One character, `tab`, or `whitespace` for runs of spaces and tabs."
    )
    decimal: Literal[".", ","] | None = Field(default=None, description="The other mark then groups thousands.")
    header: bool | None = Field(default=None, description="Whether the first row names the columns.")
    skip_rows: int | None = Field(default=None, ge=0, le=10**9, description="Lines to pass over at the top.")
    sheet: Name | None = Field(default=None, description="A workbook's sheet: its name, or its place from 1.")
    date_order: Literal["dmy", "mdy", "ymd"] | None = Field(default=None, description="Of dates like 03/04/25.")
    missing: list[str] = Field(default=[], description="Cells that mean missing in every column.")
    column_names: list[str] = Field(default=[], description="One for each column, in order.")
    column_types: list[str] = Field(default=[], description="Each as `name:type`, such as `zip:text` or `p:vector`.")
    strip_suffix: list[str] = Field(default=[], description="Each as `name:suffix`, such as `income:.`.")
    columns: list[str] = Field(default=[], description="The only columns to keep. A nested one stands for its parts.")
    exclude_columns: list[str] = Field(default=[], description="Columns to leave out, whatever they hold.")

    @model_validator(mode="before")
    @classmethod
    def _leave_out_blanks(cls, data: Any) -> Any:
        """A form sends the fields that were not filled in, too."""
        if not isinstance(data, dict):
            return data
        return {
            key: [entry for entry in value if entry != ""] if isinstance(value, list) else value
            for key, value in data.items()
            if value != "" or key not in cls.model_fields
        }

    @field_validator("delimiter")
    @classmethod
    def _one_character(cls, delimiter: str | None) -> str | None:
        if delimiter in ("tab", "\\t"):
            return "\t"
        if delimiter is not None and delimiter != WHITESPACE and (len(delimiter) != 1 or delimiter in '"\r\n\0'):
            raise problem(
                "invalid_delimiter", "Give `tab`, `whitespace`, or one character that is no quote or line end"
            )
        return delimiter


class UploadOptions(ReadOptions):
    name: Name | None = None
    sealed: bool = Field(default=False, description="A test set: it can be evaluated on, never trained on.")


class ReadAs(Reply):
    """How the table was read. What does not apply to its format is null."""

    format: str
    compression: str | None = None
    encoding: str | None = None
    delimiter: str | None = None
    decimal: str | None = None
    header: bool | None = None
    skip_rows: int | None = None
    sheet: str | None = None
    date_order: str | None = None
    missing: list[str] | None = None
    column_names: list[str] | None = None
    column_types: list[str] | None = None
    strip_suffix: list[str] | None = None
    columns: list[str] | None = None
    exclude_columns: list[str] | None = None


class Column(Reply):
    name: str
    type: ColumnType
    missing: int
    distinct: int = Field(description="Of the cells that are not missing.")
    min: float | None = Field(description="Of a number column.")
    max: float | None


class Dataset(Reply):
    id: str
    name: str | None
    n_rows: int
    columns: list[Column]
    sha256: str = Field(description="Of the table's content, whatever file it came in.")
    read_as: ReadAs
    parent_id: str | None
    sealed: bool
    built_in: bool
    times_evaluated: int
    warnings: list[Warning]
    created_at: datetime


class DatasetPage(Reply):
    items: list[Dataset]
    next_cursor: str | None


class RowPage(Reply):
    items: list[dict[str, Cell]]
    next_cursor: str | None
