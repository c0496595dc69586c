"""The texture blocks of the `classic` features. Neither depends on which way is up."""

import numpy as np

from imgret.features.statistics import LOG_FLOOR, opponent_planes

# Gradients are taken at full size, and at a half, a quarter and an eighth of it.
_PYRAMID_LEVELS = 4
# Patterns are taken at the two middle levels.
_PATTERN_LEVELS = slice(1, 3)
# Keeps the coherence of a flat tile at zero, rather than 0 / 0.
_ENERGY_FLOOR = 1e-6

# A local binary pattern compares a pixel with the eight round it.
_PATTERN_POINTS = 8
_PATTERN_RADIUS = 1
# The "uniform" method has a code for each length of bright arc, 0 to 8, and one for all the rest.
_PATTERN_CODES = _PATTERN_POINTS + 2
# Grey levels are shifted left by this many bits, to make room for a slope that settles ties.
_TIE_BITS = 12
# Unequal, so that the slope gives no neighbour the value of the centre.
_TIE_SLOPE_DOWN = 3
_TIE_SLOPE_ACROSS = 7


def gradients_and_patterns(picture: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Describe the texture of (tiles, 3, rows, columns) of brightness.

    Returns:
        Gradient statistics at four scales, and histograms of local binary patterns at two. Each has
        one row a tile.
    """
    pyramid = [opponent_planes(picture)]
    while len(pyramid) < _PYRAMID_LEVELS:
        pyramid.append(_halved(pyramid[-1]))
    pyramid[0] = pyramid[0][:, :1]  # grey alone at full size: colour is rarely that sharp

    gradients = [_gradient_statistics(planes) for planes in pyramid]
    patterns = [_pattern_histograms(planes[:, 0]) for planes in pyramid[_PATTERN_LEVELS]]
    return np.hstack(gradients), np.hstack(patterns)


def _halved(planes: np.ndarray) -> np.ndarray:
    """Average each 2 x 2 square of pixels. An odd last row or column is dropped."""
    rows = planes.shape[-2] // 2 * 2
    cols = planes.shape[-1] // 2 * 2
    pairs = planes[..., 0:rows:2, :cols] + planes[..., 1:rows:2, :cols]
    return np.asarray((pairs[..., ::2] + pairs[..., 1::2]) * np.float32(0.25))


def _gradient_statistics(planes: np.ndarray) -> np.ndarray:
    """Return each plane's mean absolute gradient, root mean square gradient, and coherence.

    The first two are logarithms. Coherence is 1 where all edges run one way, and 0 where they run
    every way alike.
    """
    flattened = (*planes.shape[:2], -1)
    pixels = planes[..., 1:, 1:]
    across = (pixels - planes[..., 1:, :-1]).reshape(flattened)
    down = (pixels - planes[..., :-1, 1:]).reshape(flattened)

    # The structure tensor of the whole tile.
    count = across.shape[-1]
    xx = np.vecdot(across, across) / count
    yy = np.vecdot(down, down) / count
    xy = np.vecdot(across, down) / count
    energy = xx + yy
    coherence = np.hypot(xx - yy, 2 * xy) / (energy + _ENERGY_FLOOR)

    # This overwrites the gradients, so it comes last.
    mean_absolute = (np.abs(across, out=across) + np.abs(down, out=down)).mean(axis=-1)
    return np.hstack(
        [np.log(mean_absolute + LOG_FLOOR), np.log(np.sqrt(energy) + LOG_FLOOR), coherence]
    )


def _pattern_histograms(grey: np.ndarray) -> np.ndarray:
    """Return the square root of each pattern's share of each of (tiles, rows, columns)."""
    tiles = len(grey)
    codes = _pattern_codes(grey)
    # Each tile gets its own run of bins, so that one call counts them all.
    codes += _PATTERN_CODES * np.arange(tiles)[:, None, None]
    counts = np.bincount(codes.ravel(), minlength=_PATTERN_CODES * tiles)
    return np.sqrt(counts.reshape(tiles, _PATTERN_CODES) / codes[0].size)


def _pattern_codes(grey: np.ndarray) -> np.ndarray:
    """Return the local binary pattern of each pixel that is not on its tile's border."""
    from skimage.feature import local_binary_pattern

    # The tiles are stacked as one strip, for one call. Rounding would then settle a tie between two
    # pixels by the tile's place in the strip, so a faint slope settles it first.
    _, rows, cols = grey.shape
    slope = np.add.outer(_TIE_SLOPE_DOWN * np.arange(rows), _TIE_SLOPE_ACROSS * np.arange(cols))
    levels = (grey * 255).astype(np.int32)
    strip = ((levels << _TIE_BITS) + slope).reshape(-1, cols)
    codes = local_binary_pattern(strip, _PATTERN_POINTS, _PATTERN_RADIUS, "uniform")
    # A pixel on the border was compared with the next tile, or with nothing.
    return codes.reshape(grey.shape)[:, 1:-1, 1:-1].astype(np.intp)
