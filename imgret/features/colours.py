"""The fixed stretch from reflectance to brightness, and the bands shown as red, green and blue."""

from collections.abc import Sequence

import numpy as np

from imgret.scenes.pixels import WHITE
from imgret.scenes.sensors import RGB

# False-colour composites, in order of preference.
_INFRARED = (("swir22", "swir16", "nir08"), ("swir22", "swir16", "nir"))
# The stretch ends at this multiple of `WHITE`, which is a reflectance of 1.
_MAX_OVER_WHITE = 2.5


def brightness(reflectance: np.ndarray) -> np.ndarray:
    """Stretch reflectance to brightness, as sqrt(reflectance / WHITE).

    Black is 0 and white is 1. Brighter surfaces, such as cloud, reach about 1.6.
    """
    result = reflectance * np.float32(1 / WHITE)
    result.clip(0, _MAX_OVER_WHITE, out=result)
    return np.asarray(np.sqrt(result, out=result))


def channels(roles: Sequence[str], *, infrared: bool = False) -> list[int]:
    """Choose the three bands to show as red, green and blue, as indices into `roles`.

    True colour is preferred to short-wave infrared, or the reverse with `infrared`. Where neither
    is complete, the first, middle and last bands are used.
    """
    composites = (*_INFRARED, RGB) if infrared else (RGB, *_INFRARED)
    for composite in composites:
        if set(composite) <= set(roles):
            return [roles.index(role) for role in composite]
    return np.linspace(0, len(roles) - 1, 3).astype(int).tolist()


def as_bytes(light: np.ndarray) -> np.ndarray:
    """Round brightness to 8 bits. Anything brighter than white becomes 255."""
    scaled = light * np.float32(255) + np.float32(0.5)
    scaled.clip(0, 255, out=scaled)
    return np.asarray(scaled.astype(np.uint8))
