"""Finds a CSV file's delimiter from its first lines."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from foldwise.errors import InvalidInputError
from foldwise.tables import numbers
from foldwise.tables.column_types import is_marker
from foldwise.tables.csv_rows import Splitter
from foldwise.tables.layout import Row, usual_width
from foldwise.wording import quote_all

DELIMITERS = (",", ";", "\t", "|")
_EXCEL_HINT = re.compile(r'(?i)"?sep=([^"\r\n])"?[,;\t]*\s*$')
# Neither a decimal comma nor one in a phrase.
_BARE_COMMA = re.compile(r"(?<![0-9]),(?! )|,(?![0-9 ])")


@dataclass(frozen=True)
class Sample:
    """A row with a broken quote is split at every delimiter, so that the rest can still be judged."""

    delimiter: str
    rows: list[Row]
    broken_lines: set[int]

    @property
    def evenness(self) -> int:
        """How many rows split into the same several cells."""
        sound = [row for row in self.rows if row.line not in self.broken_lines]
        if (width := usual_width(sound)) == 1:
            return 0
        return sum(width in (len(row.cells), row.reach) for row in sound)


def hinted_delimiter(first_line: str) -> str | None:
    found = _EXCEL_HINT.match(first_line)
    return found[1] if found else None


def split_sample(lines: Sequence[str], first_line: int, delimiter: str) -> Sample:
    splitter, rows, broken = Splitter(delimiter), [], set()
    place = 0
    while place < len(lines):
        line, more = first_line + place, iter(range(place + 1, len(lines)))
        try:
            cells = splitter.split(lines[place], map(lines.__getitem__, more), line)
            place = next(more, len(lines))
        except InvalidInputError:
            cells = lines[place].split(delimiter)
            broken.add(line)
            place += 1
        if any(cells := [cell.strip() for cell in cells]):
            rows.append(Row(line, cells))
    return Sample(delimiter, rows, broken)


def detect_delimiter(lines: Sequence[str], first_line: int) -> Sample:
    """The one that splits most rows into the same several cells."""
    text = "".join(lines)
    samples = [split_sample(lines, first_line, mark) for mark in DELIMITERS if mark in text or mark == ","]
    # In a lone column, a few cells may hold another delimiter.
    evenness = {sample.delimiter: sample.evenness for sample in samples if _is_table(sample)}
    if _is_column_of_decimal_commas(lines):
        return split_sample(lines, first_line, ";")
    best = [sample for sample in samples if evenness.get(sample.delimiter) == max(evenness.values(), default=0)]
    if len(best) > 1 and not _BARE_COMMA.search(text):
        best = [sample for sample in best if sample.delimiter != ","]
    if len(best) > 1:
        message = f"The file splits evenly at each of {quote_all(s.delimiter for s in best)}. Set `delimiter`."
        raise InvalidInputError("ambiguous_delimiter", message, "delimiter")
    return (best or samples)[0]


def _is_table(sample: Sample) -> bool:
    rows = [row for row in sample.rows if not row.is_comment] or sample.rows
    first = next((place for place, row in enumerate(rows) if len(row.cells) > 1), len(rows))
    return sample.evenness > 0 and (first == 0 or (sample.evenness > 1 and 2 * sample.evenness > len(rows) - first))


def _is_column_of_decimal_commas(lines: Sequence[str]) -> bool:
    name, *cells = [line.strip() for line in lines if line.strip()] or [""]
    pattern = re.compile(numbers.written_pattern(","))
    is_numbers = all(pattern.match(cell) or is_marker(cell) for cell in cells) and "," in "".join(cells)
    return is_numbers and not any(mark in name for mark in DELIMITERS)
