"""The one fixed stretch from reflectance to brightness, and which bands stand for red, green and blue."""

from collections.abc import Sequence

import numpy as np

from imgret.scenes.pixels import WHITE
from imgret.scenes.sensors import RGB

_INFRARED = (("swir22", "swir16", "nir08"), ("swir22", "swir16", "nir"))


def brightness(reflectance: np.ndarray) -> np.ndarray:
    """0 for black, 1 for white, and a little beyond."""
    result = reflectance * np.float32(1 / WHITE)
    return np.asarray(np.sqrt(result.clip(0, 2.5, out=result), out=result))


def channels(roles: Sequence[str], *, infrared: bool = False) -> list[int]:
    """True colour where there is any (short-wave infrared first, if asked), else the bands that there are."""
    for trio in (*_INFRARED, RGB) if infrared else (RGB, *_INFRARED):
        if set(trio) <= set(roles):
            return [roles.index(role) for role in trio]
    return np.linspace(0, len(roles) - 1, 3).astype(int).tolist()


def as_bytes(light: np.ndarray) -> np.ndarray:
    scaled = light * np.float32(255) + np.float32(0.5)
    return np.asarray(scaled.clip(0, 255, out=scaled).astype(np.uint8))
