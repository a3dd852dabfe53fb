"""Log expected improvement, and the search for the point that has most of it."""

import math
from collections.abc import Set

import numpy as np
from scipy import special

from foldwise.core.arrays import Floats
from foldwise.core.search.gaussian_process import Posterior
from foldwise.core.search.space import Point, Space

SCATTERED = 1024
LEADERS = 8
OFFSPRING = 24
# How far, in shares, each round of refinement looks around its leaders.
RADII = (0.2, 0.1, 0.05, 0.025, 0.01, 0.004, 0.001)


def log_expected_improvement(mean: Floats, std: Floats, to_beat: float) -> Floats:
    """Of a loss. It still ranks points where the improvement itself underflows (Ament et al. 2023)."""
    z = (to_beat - mean) / std
    near, far = np.maximum(z, -1), np.clip(-z, 1, None)
    direct = np.log(near * special.ndtr(near) + np.exp(-(near**2) / 2) / math.sqrt(2 * math.pi))
    # 1 - far × Mills' ratio, which tends to 1 / far² and cancels to nothing on the way.
    rest = np.where(far < 1e4, 1 - far * math.sqrt(math.pi / 2) * special.erfcx(far / math.sqrt(2)), far**-2.0)
    tail = np.log(rest) - far**2 / 2 - math.log(2 * math.pi) / 2
    return np.asarray(np.log(std) + np.where(z > -1, direct, tail))


def most_promising(
    space: Space, posterior: Posterior, to_beat: float, leads: Floats, taken: Set[Point], random: np.random.Generator
) -> Point:
    """Looks all over the space and around the `leads`, then ever closer around the best that it found.

    Every point is scored as it would be tried, on its steps, so rounding cannot bring back one that is taken.
    """

    def leaders_of(points: Floats) -> Floats:
        free = np.array([point for point in dict.fromkeys(map(tuple, points.tolist())) if point not in taken])
        promise = log_expected_improvement(*posterior.predict(space.to_shares(free)), to_beat)
        return np.asarray(free[np.argsort(-promise, kind="stable")[:LEADERS]])

    def around(shares: Floats, radius: float) -> Floats:
        parents = np.repeat(shares, OFFSPRING, axis=0)
        moved = parents + radius * random.standard_normal(parents.shape)
        # A small move never leaves a coarse step or a choice, so now and then a parameter is drawn anew.
        jumps = random.random(parents.shape) < 0.25 / len(space)
        return space.from_shares(np.clip(np.where(jumps, random.random(parents.shape), moved), 0, 1))

    if space.size is not None and space.size <= SCATTERED:
        leaders = leaders_of(np.array([space.point_at(place) for place in range(space.size)], dtype=np.float64))
    else:
        scattered = space.from_shares(random.random((SCATTERED, len(space))))
        leaders = leaders_of(np.vstack([space.draw(random, taken), scattered, around(leads, 0.1), around(leads, 0.01)]))
        for radius in RADII:
            leaders = leaders_of(np.vstack([leaders, around(space.to_shares(leaders), radius)]))
    return tuple(leaders[0].tolist())
