"""The triangular factor R of a weighted [X y]: by Cholesky where that keeps its digits, else by QR."""

import numpy as np
from scipy import linalg

from foldwise.core.arrays import Floats
from foldwise.core.features.design import Design

BLOCK_ROWS = 4096
# A Gram matrix with a worse condition number than this, once scaled, would leave under 11 digits.
WORST_CONDITION = 1e5
# Fewer rows than this take QR no time.
FEWEST_ROWS_FOR_GRAM = 1000


@np.errstate(all="ignore")
def factor_gram(gram: Floats) -> Floats | None:
    """None unless it is well conditioned. With y among its columns, that rules out a nearly exact fit too."""
    lengths = np.sqrt(gram.diagonal())
    if not 1e-100 < lengths.min() <= lengths.max() < 1e100:
        return None
    scaled = gram / lengths / lengths[:, None]
    factor, failure = linalg.lapack.dpotrf(scaled)
    if failure or not linalg.lapack.dpocon(factor, np.abs(scaled).sum(axis=0).max())[0] > 1 / WORST_CONDITION:
        return None
    return np.asarray(factor * lengths)


def triangulate(design: Design, target: Floats, weights: Floats) -> Floats:
    triangle = factor_gram(_gram(design, target, weights)) if len(design) >= FEWEST_ROWS_FOR_GRAM else None
    return _by_qr(design, target, np.sqrt(weights)) if triangle is None else triangle


def square_r(matrix: Floats) -> Floats:
    return np.asarray(linalg.qr(matrix, mode="raw", overwrite_a=True, check_finite=False)[1])


def substitute(triangle: Floats) -> Floats:
    """The coefficients that the R of [X y] gives. scipy's own wrapper would cost ten times the arithmetic."""
    if len(triangle) == 1:
        return np.empty(0)
    coefficients, failure = linalg.lapack.dtrtrs(triangle[:-1, :-1], triangle[:-1, -1])
    if failure:
        raise linalg.LinAlgError("The triangle is singular.")
    return np.asarray(coefficients)


@np.errstate(all="ignore")
def _gram(design: Design, target: Floats, weights: Floats) -> Floats:
    weighted = target * weights
    with_target = design.transposed_times(weighted[:, None])
    return np.block([[design.gram(weights), with_target], [with_target.T, (weighted * target).sum()]])


def _by_qr(design: Design, target: Floats, root_weights: Floats) -> Floats:
    """A block of rows at a time, to bound the memory."""
    width = design.n_terms + 1
    triangle = np.zeros((width, width))
    for start in range(0, len(design), BLOCK_ROWS):
        rows = slice(start, start + BLOCK_ROWS)
        stack = np.zeros((width + len(target[rows]), width), order="F")
        stack[:width] = triangle
        block = stack[width:]
        design.fill(rows, block)
        block[:, -1] = target[rows]
        block *= root_weights[rows, None]
        triangle = square_r(stack)
    return triangle
