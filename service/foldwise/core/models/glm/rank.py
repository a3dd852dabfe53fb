"""Which columns add something to the ones before them. Order decides, so the later of two is dropped."""

import numpy as np
from scipy import linalg

from foldwise.core.arrays import Flags, Floats

# A column is redundant when the earlier ones leave less than this share of its length. NIST's Filip,
# the hardest certified regression, leaves 1e-9; exact collinearity leaves about 1e-15.
TOLERANCE = 1e-11
# Of a value's own size: files often keep only 15 digits.
INPUT_ROUNDING = 1e-14
# A column that keeps less than this share of its length gets a closer look.
WEAK = 1e-2


def rounding_of(lengths: Floats, offsets: Floats) -> Floats:
    """The length of each column's rounding error. Values were rounded at their own size, before centring."""
    return np.asarray(INPUT_ROUNDING * lengths * (1 + offsets))


def is_redundant(leftover: float, length: float, combination: Floats, rounding: Floats) -> bool:
    """`leftover` is the length of this combination of columns, which carries the rounding of them all.

    A duration is redundant beside its start and end, though their rounding is far larger than its own.
    """
    return bool(leftover <= max(TOLERANCE * length, float(np.abs(combination) @ rounding)))


def independent_by_qr(triangle: Floats, offsets: Floats, most: int) -> tuple[Flags, Floats]:
    """For the R of [X y]: which columns of X to keep, and the R of those and y. Its rank is at `most` this."""
    lengths = np.linalg.norm(triangle[:, :-1], axis=0)
    rounding = rounding_of(lengths, offsets)
    if len(lengths) <= most and (np.abs(triangle.diagonal()[:-1]) > np.maximum(WEAK * lengths, rounding)).all():
        return np.ones(len(lengths), dtype=bool), triangle
    independent = np.zeros(len(lengths), dtype=bool)
    kept = 0
    for column, length in enumerate(lengths):
        if kept == most:
            return independent, linalg.qr(triangle[:, [*range(kept), -1]], mode="raw")[1]
        leftover, combination = abs(triangle[kept, kept]), np.eye(1, len(lengths), column)[0]
        if TOLERANCE * length < leftover < WEAK * length:
            combination[independent] = linalg.solve_triangular(triangle[:kept, :kept], triangle[:kept, kept])
        if is_redundant(leftover, length, combination, rounding):
            triangle = linalg.qr_delete(np.eye(len(triangle)), triangle, kept, which="col")[1][:-1]
        else:
            independent[column] = True
            kept += 1
    return independent, triangle
