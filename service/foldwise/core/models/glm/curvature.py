"""What is asked of a loss's matrix of second derivatives, which may be singular."""

import numpy as np
from scipy import linalg

from foldwise.core.arrays import Flags, Floats

FLAT = 1e-11


def _balanced(curvature: Floats) -> tuple[Floats, Floats]:
    scale = np.sqrt(np.maximum(np.diag(curvature), 1e-150))
    return curvature / scale / scale[:, None], scale


def solve_damped(curvature: Floats, gradient: Floats) -> Floats:
    """With the least damping that factorises."""
    scaled, scale = _balanced(curvature)
    for damping in 10.0 ** np.arange(-14, 1, 2):
        try:
            factor = linalg.cho_factor(scaled + damping * np.eye(len(scaled)), check_finite=False)
        except linalg.LinAlgError:
            continue
        return np.asarray(linalg.cho_solve(factor, gradient / scale, check_finite=False) / scale)
    return np.asarray(gradient / scale**2 / len(scale))


def in_flat_directions(curvature: Floats) -> Flags:
    values, directions = np.linalg.eigh(_balanced(curvature)[0])
    return np.asarray(np.abs(directions[:, values < FLAT]).sum(axis=1) > 1e-4)


def effective_parameters(curvature: Floats, stiffness: Floats) -> float:
    """The trace of the hat matrix. `curvature` includes `stiffness`, which is the ridge's."""
    scaled, scale = _balanced(curvature)
    values, directions = np.linalg.eigh(scaled)
    directions = directions[:, values > FLAT] / scale[:, None]
    held = ((stiffness @ directions) * directions).sum(axis=0) / values[values > FLAT]
    return float(np.clip(1 - held, 0, 1).sum())
