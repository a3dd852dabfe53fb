"""Settles what 1.234 or 03/04/2025 means by the file's other cells, and refuses where they do not tell."""

from collections.abc import Sequence
from dataclasses import dataclass

from foldwise.errors import InvalidInputError, Notice
from foldwise.tables.column_types import Readings
from foldwise.tables.writing import to_cells
from foldwise.wording import quote

_MEANINGS = {".": "a decimal point", ",": "a decimal comma", "dmy": "the day first", "mdy": "the month first"}
_CODES = {"decimal": "ambiguous_decimal", "date_order": "ambiguous_date"}


@dataclass(frozen=True, eq=False)
class Fork:
    """A cell that has two readings."""

    cell: str
    row: int
    where: str


@dataclass(frozen=True, eq=False)
class TypedColumn:
    name: str
    readings: Readings
    fork: Fork | None


def settle(option: str, columns: Sequence[TypedColumn], delimiter: str | None) -> tuple[str | None, list[Notice]]:
    """The option's value, or None if no column has one or they differ."""
    concerned = [column for column in columns if column.readings.option == option]
    clues = {choice: c.name for c in reversed(concerned) if not c.fork for choice in c.readings.by_choice}
    choice = next(iter(clues)) if len(clues) == 1 else None
    notices = [_warn_of_mixture(option, clues)] if len(clues) > 1 else []
    for column in concerned:
        if not (fork := column.fork):
            continue
        if option == "decimal" and not clues and _is_usual(fork.cell, delimiter):
            choice = "."
            if not notices and not (delimiter == "," and "." in fork.cell):
                notices.append(_warn_of_usual_reading(column, fork))
        # Between commas, a cell such as "1,2" may be a list, and is too weak a clue to make 1.234 a thousand.
        elif not (len(clues) == 1 and not (delimiter == choice == "," and "." in fork.cell)):
            raise _ambiguous(option, column, fork)
    return choice, notices


def _is_usual(cell: str, delimiter: str | None) -> bool:
    """Semicolons come from where the comma is the decimal mark, and commas from where it is not."""
    return delimiter != ";" if "." in cell else delimiter == ","


def _ambiguous(option: str, column: TypedColumn, fork: Fork) -> InvalidInputError:
    values = {choice: to_cells(read.slice(fork.row, 1))[0] for choice, read in column.readings.by_choice.items()}
    message = (
        f"{quote(fork.cell)} in {fork.where} of column {quote(column.name)} can be read in two ways, and nothing in "
        f"the file settles which. Set `{option}` to "
        + " or to ".join(f"`{choice}` for {value}" for choice, value in values.items())
        + "; or make the column text with `column_types`."
    )
    return InvalidInputError(_CODES[option], message, option)


def _warn_of_usual_reading(column: TypedColumn, fork: Fork) -> Notice:
    point, comma = (column.readings.by_choice[mark][fork.row] for mark in ".,")
    message = (
        f"{quote(fork.cell)} in {fork.where} of column {quote(column.name)} was read as {point}. If it means {comma}, "
        "set `decimal` to `,`."
    )
    return Notice("doubtful_decimal_point", message)


def _warn_of_mixture(option: str, clues: dict[str, str]) -> Notice:
    found = " and ".join(f"column {quote(name)} with {_MEANINGS[choice]}" for choice, name in sorted(clues.items()))
    message = f"The file mixes notations, so it was read {found}. If one of them is text, set `{option}` to the other."
    return Notice("mixed_notation", message)
