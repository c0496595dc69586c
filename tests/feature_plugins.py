"""Functions that tests name to --features, as feature_plugins:function."""

import os
from contextlib import suppress

import numpy as np


def band_means(tiles, roles):
    return tiles.mean(axis=(2, 3))


def broken(tiles, roles):
    return np.full((len(tiles), 3), np.nan)


def dies_on_lava(tiles, roles):
    if tiles.max() > 0.79:
        os.kill(os.getpid(), 9)
    return tiles.mean((2, 3))


def means_or_death(tiles, roles):
    """The first worker to meet lava is killed in the middle of its batch."""
    if tiles.max() > 0.79 and (token := os.environ.get("DEATH_TOKEN")):
        with suppress(FileNotFoundError):
            os.remove(token)
            os.kill(os.getpid(), 9)
    return tiles.mean((2, 3))
