"""What the values of the bands say, wherever they lie in a tile: its spectrum, and cloud."""

from collections.abc import Sequence

import numpy as np

# Added before a logarithm, so that a flat tile has a finite one. A quarter of an 8-bit level.
LOG_FLOOR = 1e-3

# The median, the quartiles, and two tails that a few stray pixels cannot move.
_QUANTILES = np.array([0.05, 0.25, 0.5, 0.75, 0.95])

# Rules of thumb: the reflectance that cloud exceeds in each band.
_CLOUD_BLUE = 0.22  # sand is darker here
_CLOUD_SWIR16 = 0.18  # snow is darker here
_CLOUD_NIR = 0.27
_CLOUD_SWIR22 = 0.17
# Cloud is about as bright in near infrared as in swir22, or brighter. Hot ground is not.
_CLOUD_NIR_OVER_SWIR22 = 0.95


def opponent_planes(light: np.ndarray) -> np.ndarray:
    """Replace the bands of (tiles, bands, rows, columns) by their mean, then each less the next.

    Bands rise and fall together, so their differences say more than they do themselves.
    """
    planes = np.empty(light.shape, np.float32)
    grey = planes[:, 0]
    np.einsum("nbrc->nrc", light, out=grey)
    grey /= light.shape[1]
    np.subtract(light[:, :-1], light[:, 1:], out=planes[:, 1:])
    return planes


def spectrum(light: np.ndarray) -> np.ndarray:
    """Describe the colours of (tiles, bands, rows, columns) of brightness, in one row a tile.

    A row holds five quantiles of each opponent plane, then the logarithm of each plane's standard
    deviation. Only every other row and column of pixels is read.
    """
    tiles, bands = light.shape[:2]
    values = opponent_planes(light[..., ::2, ::2]).reshape(tiles, bands, -1)
    values.sort()
    ranks = (_QUANTILES * values.shape[-1]).astype(int)
    quantiles = values[..., ranks].reshape(tiles, -1)
    contrast = np.log(values.std(axis=-1) + LOG_FLOOR)
    return np.hstack([quantiles, contrast])


def looks_cloudy(reflectance: np.ndarray, roles: Sequence[str]) -> np.ndarray | None:
    """Make a rough cloud mask from (bands, rows, columns), for a scene that brings none.

    Returns:
        True for each cloudy pixel. None if there is neither a blue band, nor near infrared together
        with swir22.
    """
    bands = dict(zip(roles, reflectance, strict=True))
    nir = bands.get("nir08", bands.get("nir"))
    if "blue" in bands:
        cloudy = bands["blue"] > _CLOUD_BLUE
    elif nir is not None and "swir22" in bands:
        swir22 = bands["swir22"]
        bright = (nir > _CLOUD_NIR) & (swir22 > _CLOUD_SWIR22)
        cloudy = bright & (nir >= _CLOUD_NIR_OVER_SWIR22 * swir22)
    else:
        return None
    if "swir16" in bands:
        cloudy &= bands["swir16"] > _CLOUD_SWIR16
    return np.asarray(cloudy)
