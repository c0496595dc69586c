"""Spectrum, texture and cloud, computed on whole batches of (n, bands, rows, columns) tiles."""

from collections.abc import Sequence

import numpy as np

_QUANTILES = np.array([0.05, 0.25, 0.5, 0.75, 0.95])
_SCALES = 4
_PATTERNS = 10


def halved(tiles: np.ndarray) -> np.ndarray:
    rows, cols = (side // 2 * 2 for side in tiles.shape[-2:])
    pairs = tiles[..., 0:rows:2, :cols] + tiles[..., 1:rows:2, :cols]
    return np.asarray((pairs[..., ::2] + pairs[..., 1::2]) * np.float32(0.25))


def _opponent(light: np.ndarray) -> np.ndarray:
    """Grey, then each band less the next. Bands move together, so their differences say more than they do."""
    planes = np.empty(light.shape, np.float32)
    np.einsum("nbrc->nrc", light, out=planes[:, 0])
    planes[:, 0] /= light.shape[1]
    np.subtract(light[:, :-1], light[:, 1:], out=planes[:, 1:])
    return planes


def spectrum(light: np.ndarray) -> np.ndarray:
    values = _opponent(light[..., ::2, ::2]).reshape(*light.shape[:2], -1)
    values.sort()
    quantiles = values[..., (_QUANTILES * values.shape[-1]).astype(int)]
    return np.hstack([quantiles.reshape(len(light), -1), np.log(values.std(-1) + 1e-3)])


def texture(picture: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Edges at four scales, and local binary patterns at the two middle ones. Neither depends on which way is up."""
    pyramid = [_opponent(picture)]
    while len(pyramid) < _SCALES:
        pyramid.append(halved(pyramid[-1]))
    pyramid[0] = pyramid[0][:, :1]  # colour is rarely that sharp
    return np.hstack([_edges(planes) for planes in pyramid]), np.hstack([_patterns(p[:, 0]) for p in pyramid[1:3]])


def _edges(planes: np.ndarray) -> np.ndarray:
    """Their typical strength, their strength in squares, and how far they line up."""
    corner = planes[..., 1:, 1:]
    across, down = (
        (corner - other).reshape(*planes.shape[:2], -1) for other in (planes[..., 1:, :-1], planes[..., :-1, 1:])
    )
    xx, yy, xy = (np.vecdot(a, b) / across.shape[-1] for a, b in ((across, across), (down, down), (across, down)))
    typical = (np.abs(across, out=across) + np.abs(down, out=down)).mean(-1)
    alignment = np.hypot(xx - yy, 2 * xy) / (xx + yy + 1e-6)
    return np.hstack([np.log(typical + 1e-3), np.log(np.sqrt(xx + yy) + 1e-3), alignment])


def _patterns(grey: np.ndarray) -> np.ndarray:
    from skimage.feature import local_binary_pattern

    # One call on the tiles stacked as a strip; the rows where two tiles meet are cut away.
    # The faint slope settles ties, which rounding would settle by a tile's place in the strip.
    slope = np.add.outer(3 * np.arange(grey.shape[1]), 7 * np.arange(grey.shape[2]))
    strip = (((grey * 255).astype(np.int32) << 12) + slope).reshape(-1, grey.shape[2])
    codes = local_binary_pattern(strip, 8, 1, "uniform").reshape(grey.shape)[:, 1:-1, 1:-1].astype(np.intp)
    codes += _PATTERNS * np.arange(len(grey))[:, None, None]
    counts = np.bincount(codes.ravel(), minlength=_PATTERNS * len(grey)).reshape(-1, _PATTERNS)
    return np.sqrt(counts / codes[0].size)


def looks_cloudy(reflectance: np.ndarray, roles: Sequence[str]) -> np.ndarray | None:
    """A rough mask of (bands, rows, columns) for scenes that bring none. Snow is dark in swir16, and sand in blue."""
    band = dict(zip(roles, reflectance, strict=True))
    nir = band.get("nir08", band.get("nir"))
    if "blue" in band:
        bright = band["blue"] > 0.22
    elif nir is not None and "swir22" in band:
        bright = (nir > 0.27) & (band["swir22"] > 0.17) & (nir >= 0.95 * band["swir22"])
    else:
        return None
    return np.asarray(bright & (band["swir16"] > 0.18) if "swir16" in band else bright)
