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
    return np.concatenate([light.mean(1, keepdims=True), light[:, :-1] - light[:, 1:]], 1)


def spectrum(light: np.ndarray) -> np.ndarray:
    values = _opponent(light[..., ::2, ::2]).reshape(*light.shape[:2], -1)
    values.sort()
    quantiles = values[..., (_QUANTILES * values.shape[-1]).astype(int)]
    return np.hstack([quantiles.reshape(len(light), -1), np.log(values.std(-1) + 1e-3)])


def gradients(picture: np.ndarray) -> np.ndarray:
    """The strength, peakedness and alignment of edges at four scales. None depends on which way is up."""
    planes, parts = _opponent(picture), []
    for _ in range(_SCALES):
        corner = planes[..., 1:, 1:]
        across, down = (
            (corner - other).reshape(*planes.shape[:2], -1) for other in (planes[..., 1:, :-1], planes[..., :-1, 1:])
        )
        xx, yy, xy = (np.vecdot(a, b) / across.shape[-1] for a, b in ((across, across), (down, down), (across, down)))
        typical = (np.abs(across, out=across) + np.abs(down, out=down)).mean(-1)
        parts += [np.log(typical + 1e-3), np.log(np.sqrt(xx + yy) + 1e-3), np.hypot(xx - yy, 2 * xy) / (xx + yy + 1e-6)]
        planes = halved(planes)
    return np.hstack(parts)


def patterns(picture: np.ndarray) -> np.ndarray:
    """Histograms of rotation-invariant local binary patterns, at a half and a quarter of the size."""
    from skimage.feature import local_binary_pattern

    grey, parts = picture.mean(1), []
    for _ in range(2):
        grey = halved(grey)
        # One call on the tiles stacked as a strip; the rows where two tiles meet are cut away.
        # The faint slope settles ties, which rounding would settle by a tile's place in the strip.
        slope = np.add.outer(3 * np.arange(grey.shape[1]), 7 * np.arange(grey.shape[2]))
        strip = (((grey * 255).astype(np.int32) << 12) + slope).reshape(-1, grey.shape[2])
        codes = local_binary_pattern(strip, 8, 1, "uniform").reshape(grey.shape)[:, 1:-1, 1:-1].astype(np.intp)
        codes += _PATTERNS * np.arange(len(grey))[:, None, None]
        parts.append(
            np.sqrt(np.bincount(codes.ravel(), minlength=_PATTERNS * len(grey)).reshape(-1, _PATTERNS) / codes[0].size)
        )
    return np.hstack(parts)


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
