"""Which columns add something to the ones before them. Order decides, so the later of two is dropped."""

import numpy as np
from scipy.linalg import qr_delete

from foldwise.core.arrays import Flags, Floats

# A column is redundant when the earlier ones leave less than this share of its length. NIST's Filip,
# the hardest certified regression, leaves 1e-9; exact collinearity leaves about 1e-15.
QR_TOLERANCE = 1e-11
# The same of squared lengths, which is all that a Gram matrix knows.
GRAM_TOLERANCE = 1e-11
# Values far from zero were rounded at their own size, which centring does not undo.
INPUT_ROUNDING = 1e-14


def independent_by_qr(triangle: Floats, offsets: Floats) -> tuple[Flags, Floats]:
    """For the R of [X y]: which columns of X to keep, and the R of those and y."""
    lengths = np.linalg.norm(triangle[:, :-1], axis=0)
    floors = lengths * np.maximum(QR_TOLERANCE, INPUT_ROUNDING * offsets)
    independent = np.ones(len(lengths), dtype=bool)
    kept = 0
    for column, floor in enumerate(floors):
        if abs(triangle[kept, kept]) > floor:
            kept += 1
        else:
            independent[column] = False
            triangle = qr_delete(np.eye(len(triangle)), triangle, kept, which="col")[1][:-1]
    return independent, triangle


def independent_by_gram(gram: Floats) -> Flags:
    """A Cholesky factorisation that passes over the columns with nothing left."""
    factor = np.zeros_like(gram)
    independent = np.zeros(len(gram), dtype=bool)
    for column in range(len(gram)):
        rest = gram[column:, column] - factor[column:, :column] @ factor[column, :column]
        if rest[0] > GRAM_TOLERANCE * gram[column, column]:
            independent[column] = True
            factor[column:, column] = rest / np.sqrt(rest[0])
    return independent
