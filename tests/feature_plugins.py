"""Functions that tests name to --features, as feature_plugins:function."""

import numpy as np


def band_means(tiles, roles):
    return tiles.mean(axis=(2, 3))


def broken(tiles, roles):
    return np.full((len(tiles), 3), np.nan)
