"""Frequency weights: a column that says how many observations each row stands for."""

import numpy as np

from foldwise.core.arrays import Flags, Floats
from foldwise.errors import InvalidInputError
from foldwise.tables.arrays import as_complete_numbers
from foldwise.tables.frame import Frame
from foldwise.wording import quote

# Up to here, sums of counts are exact in double precision.
MOST_OBSERVATIONS = 1e15


def read_frequencies(name: str, frame: Frame, used: Flags) -> Floats:
    """The counts are zero for the rows that are not used."""
    counts = np.where(used, as_complete_numbers(frame, name, "frequency", used), 0)
    if len(bad := np.flatnonzero((counts < 0) | (counts != np.floor(counts)))):
        message = (
            f"Frequencies are whole counts of zero or more, but {quote(name)} has {float(counts[bad[0]])!r} in row "
            f"{bad[0]} (counting from 0). Weights that are no counts belong in `weight`."
        )
        raise InvalidInputError("invalid_frequencies", message, "frequency")
    if counts.max(initial=0) > MOST_OBSERVATIONS or not 0 < counts.sum() <= MOST_OBSERVATIONS:
        message = f"The counts in {quote(name)} must sum to between 1 and {MOST_OBSERVATIONS:g}. Check the column."
        raise InvalidInputError("invalid_frequencies", message, "frequency")
    return counts
