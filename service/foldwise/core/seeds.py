"""Random streams that depend on what they are for, never on who runs them or when."""

import zlib
from dataclasses import dataclass

import numpy as np


def random_stream(
    seed: int, purpose: str, *, repeat: int = 0, fold: int = 0, replicate: int = 0
) -> np.random.Generator:
    key = (zlib.crc32(purpose.encode()), repeat, fold, replicate)
    return np.random.Generator(np.random.PCG64(np.random.SeedSequence(seed, spawn_key=key)))


@dataclass(frozen=True)
class Seed:
    """A run's seed, and the place in the run that draws on it."""

    seed: int = 0
    repeat: int = 0
    fold: int = 0
    replicate: int = 0

    def stream(self, purpose: str) -> np.random.Generator:
        return random_stream(self.seed, purpose, repeat=self.repeat, fold=self.fold, replicate=self.replicate)
