"""Labels and category levels: one spelling for each, and one order."""

import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np

from foldwise.core.arrays import Ints

RawLabel = str | bool | int | float

MISSING = -1


def spell(value: RawLabel) -> str:
    """`1`, `1.0` and `"1"` are `"1"`; text is never touched."""
    if isinstance(value, str):
        return value
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return repr(value)


def _as_number(label: str) -> float | None:
    try:
        number = float(label)
    except ValueError:
        return None
    return number if math.isfinite(number) else None


def sort_labels(labels: Iterable[str]) -> tuple[str, ...]:
    """Numbers by value, then text. Two labels keep their order whatever others are present."""

    def key(label: str) -> tuple[bool, float, str]:
        number = _as_number(label)
        return number is None, number or 0.0, label

    return tuple(sorted(set(labels), key=key))


def likeness(label: str) -> str:
    """Equal for labels that differ only in case, spacing, a final dot or a number's spelling."""
    folded = " ".join(label.casefold().split()).removesuffix(".")
    number = _as_number(folded)
    if number is not None and abs(number) < 2**53:
        return spell(number)
    return {"true": "1", "false": "0"}.get(folded, folded)


def loose_likeness(label: str) -> str:
    """Also equal across accents, quotes, the marks between words, and the prefixes that tools put before a class.

    Those are Hugging Face's `LABEL_0`, fastText's `__label__a`, R's `X1`, H2O's `p1` and Python's `b'a'`.
    """
    text = "".join(char for char in unicodedata.normalize("NFKD", likeness(label)) if not unicodedata.combining(char))
    text = re.sub(r"""^(b(?=['"]))?['"\[]+|['"\]]+$""", "", text)
    text = re.sub(r"^(__label__|(label|class)[ _]|(label|class|x|p)(?=[0-9]+$))", "", text)
    # A sign, or a mark between digits, is part of the name.
    return likeness(re.sub(r"(?<=[^\W\d_])[ _./-]+(?=[^\W_])|(?<=\d)[ _./-]+(?=[^\W\d_])", "", text))


@dataclass(frozen=True, eq=False)
class Categories:
    """A column of labels, as positions in `levels`."""

    levels: tuple[str, ...]
    codes: Ints

    @classmethod
    def of(cls, values: Sequence[RawLabel]) -> "Categories":
        types = set(map(type, values))
        if bool in types and len(types) > 1:
            # In a dict True and 1 are one key.
            values = [spell(value) for value in values]
        spelt = {value: spell(value) for value in dict.fromkeys(values)}
        levels = sort_labels(spelt.values())
        position = {level: index for index, level in enumerate(levels)}
        code_of = {value: position[level] for value, level in spelt.items()}
        return cls(levels, np.fromiter(map(code_of.__getitem__, values), np.intp, len(values)))

    def take(self, rows: Ints) -> "Categories":
        """These rows, none of them missing, with only the levels that they have."""
        codes = self.codes[rows]
        present = np.bincount(codes, minlength=len(self.levels)) > 0
        codes = codes if present.all() else (np.cumsum(present) - 1)[codes]
        return Categories(tuple(compress(self.levels, present)), codes)

    def positions_in(self, levels: Sequence[str], absent: int = MISSING) -> Ints:
        """What each code becomes among other levels. `MISSING` indexes the last entry, and stays."""
        position = {level: index for index, level in enumerate(levels)}
        return np.array([*(position.get(level, absent) for level in self.levels), MISSING], dtype=np.intp)
