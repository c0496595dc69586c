"""Places as points in space."""

import numpy as np


def on_sphere(lon: np.ndarray, lat: np.ndarray) -> np.ndarray:
    """Places as (n, 3) points in metres, so that nearby distances are plain Euclidean ones."""
    lon, lat = np.radians(lon, dtype=float), np.radians(lat, dtype=float)
    return 6_371_000 * np.stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)], -1)
