"""Coordinate descent, which no array operation can do."""

from foldwise.core.arrays import Floats
from foldwise.core.kernels import kernel, read_only


@kernel(f"void({read_only('float64', 2)}, {read_only('float64')}, int64, float64[::1], float64[::1])")
def sweep(curvature: Floats, l1: Floats, times: int, point: Floats, gradient: Floats) -> None:
    """Minimises a quadratic plus l1·|point| along each coordinate in turn, and keeps its gradient up to date."""
    for _ in range(times):
        for index in range(len(point)):
            own = curvature[index, index]
            pull = own * point[index] - gradient[index]
            excess = abs(pull) - l1[index] * (1 + 1e-12)
            value = 0.0 if excess <= 0 or own <= 0 else (excess if pull > 0 else -excess) / own
            if value != point[index]:
                for other in range(len(point)):
                    gradient[other] += curvature[index, other] * (value - point[index])
                point[index] = value
