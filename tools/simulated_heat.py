"""Simulated heat and look-alikes, mixed into (nir, swir16, swir22) reflectance."""

import numpy as np
from scipy import ndimage

from imgret.scenes.infrared import Infrared

MICROMETRES = np.array([0.865, 1.61, 2.2])
SUNLIGHT = np.array([955.3, 245.6, 85.3])  # W/m²/µm at the top of the atmosphere


def glow(kelvin: float, sun_height: float = 1.0) -> np.ndarray:
    """The reflectance that a pixel wholly at this temperature would seem to have."""
    radiance = 1.191e8 / MICROMETRES**5 / np.expm1(14388 / MICROMETRES / kelvin)
    return np.asarray(np.pi * radiance / SUNLIGHT / sun_height)[:, None, None]


def trail(random: np.random.Generator, shape: tuple[int, ...], steps: int) -> np.ndarray:
    """A blurred, wandering line through the middle of a window. Its greatest value is 1."""
    heading = random.uniform(0, 2 * np.pi) + np.cumsum(random.normal(0, 0.25, steps))
    points = np.cumsum(np.c_[np.sin(heading), np.cos(heading)], axis=0)
    points += np.array(shape) // 2 + 0.5 - points[steps // 2]
    rows, cols = points.clip(0, np.array(shape) - 1).astype(int).T
    line = np.zeros(shape)
    line[rows, cols] = random.uniform(0.3, 1, steps)
    line = ndimage.gaussian_filter(line, random.uniform(0.5, 0.9))
    return np.asarray(line / line.max())


def with_heat(ground: np.ndarray, shape: np.ndarray, kelvin: float, peak: float) -> np.ndarray:
    """Add a black body whose excess in swir22 is `peak` times `shape`."""
    colour = glow(kelvin)
    return np.asarray(ground + peak * shape * colour / colour[2])


def with_aircraft(ground: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Add a white spot that swir22 sees in the middle, and the other bands along its track."""
    spot = trail(random, ground.shape[1:], int(random.integers(1, 4))) * random.uniform(0.15, 0.7)
    return np.asarray(ground + _seen_apart(spot, random, random.uniform(1.5, 6)))


def with_cloud(ground: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Lay broken cloud on the ground, which each band sees in another place."""
    field = ndimage.gaussian_filter(random.normal(size=ground.shape[1:]), random.uniform(2, 6))
    cloud = np.clip(field / field.std() * random.uniform(1, 3), 0, 1)
    cover = _seen_apart(cloud, random, random.uniform(0.7, 2.5))
    colour = np.array([0.63, 0.52, 0.42])[:, None, None] * random.uniform(0.6, 1.2)
    return np.asarray(ground * (1 - cover) + colour * cover)


def _seen_apart(plane: np.ndarray, random: np.random.Generator, pixels: float) -> np.ndarray:
    heading = random.uniform(0, 2 * np.pi)
    step = pixels * np.array([np.sin(heading), np.cos(heading)])
    # The order in which the bands look differs from sensor to sensor.
    lags = (random.choice([0, 0.5, 2]), 1, 0)
    return np.stack([ndimage.shift(plane, lag * step, order=1, mode="nearest") for lag in lags])


def recorded(values: np.ndarray, ceiling: float | None = None, levels: int = 255) -> Infrared:
    """The bands as a file would hold them: whole, or in so many levels up to a declared ceiling."""
    if ceiling is None:
        return Infrared.unflagged(*values.astype(np.float32))
    numbers = np.rint(values / ceiling * levels).clip(0, levels)
    nir, swir16, swir22 = (numbers * ceiling / levels).astype(np.float32)
    return Infrared(nir, swir16, swir22, numbers[1] == levels, numbers[2] == levels)
