"""Random streams that depend on what they are for, never on who runs them or when."""

import zlib

import numpy as np


def random_stream(
    seed: int, purpose: str, *, repeat: int = 0, fold: int = 0, replicate: int = 0
) -> np.random.Generator:
    key = (zlib.crc32(purpose.encode()), repeat, fold, replicate)
    return np.random.Generator(np.random.PCG64(np.random.SeedSequence(seed, spawn_key=key)))
