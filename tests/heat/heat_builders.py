"""Simulated (nir, swir16, swir22) reflectance, and real windows, for the tests of heat."""

import numpy as np
import rasterio
from scipy import ndimage

from imgret.heat.objects import find_hot_objects
from imgret.scenes.infrared import Infrared

METRES = (20.0, 20.0)
LAVA = (0.1, 0.3, 0.8)
ROCK = (0.1, 0.12, 0.1)
FIELDS = (0.3, 0.2, 0.1)
SAND = (0.42, 0.58, 0.55)
SEA = (0.02, 0.01, 0.008)


def ground(colour=ROCK, seed=0, side=64, noise=0.002):
    random = np.random.default_rng(seed)
    relief = ndimage.gaussian_filter(random.normal(size=(side, side)), 2)
    light = 1 + 0.1 * relief / relief.std()
    return np.array(colour)[:, None, None] * light + random.normal(0, noise, (3, side, side))


def flat(colour=ROCK, side=64):
    return np.ones((3, side, side)) * np.array(colour)[:, None, None]


def painted(values, colour=LAVA, row=30, col=30, height=3, width=3):
    values = values.copy()
    values[:, row : row + height, col : col + width] = np.array(colour)[:, None, None]
    return values


def blob(side=64, sigma=1.0, row=32, col=32):
    rows, cols = np.mgrid[:side, :side]
    return np.exp(-((rows - row) ** 2 + (cols - col) ** 2) / (2 * sigma**2))


def glow(kelvin, sun_height=1.0):
    """The reflectance that a pixel wholly at this temperature would seem to have."""
    micrometres, sunlight = np.array([0.865, 1.614, 2.202]), np.array([955.3, 245.6, 85.25])
    radiance = 1.191e8 / micrometres**5 / np.expm1(14388 / micrometres / kelvin)
    return (np.pi * radiance / sunlight / sun_height)[:, None, None]


def infrared(values, *, ceiling=np.inf, folds=False):
    nir, swir16, swir22 = np.minimum(values, ceiling).astype(np.float32)
    return Infrared(nir, swir16, swir22, values[1] >= ceiling, values[2] >= ceiling, folds)


def objects(values, **options):
    return find_hot_objects(infrared(values, **options), METRES)


def hot_pixels(values, **options):
    return sum(len(found.rows) for found in objects(values, **options) if found.likely)


def read(path):
    with rasterio.open(path) as file:
        numbers = [file.descriptions.index(name) + 1 for name in ("B8A", "B11", "B12")]
        return file.read(numbers) * (file.scales[0] if file.scales[0] != 1 else 1e-4)
