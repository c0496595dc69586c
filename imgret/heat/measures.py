"""What kind of heat a tile holds, as far as ranking needs more than its `Figures`."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from imgret.heat.objects import HotObject

MEASURES = np.dtype(
    [
        ("object_area", "<f4"),  # the whole of the largest likely object, outside the tile too
        # These describe the likely objects' pixels in the tile or, without any, the surest's.
        ("peak", "<f2"),  # the greatest excess in swir22
        ("elongation", "<f2"),  # 0 for a disc, near 1 for a line
        ("spread", "<f2"),  # 0 for a pool, near 1 for a chain or an arc
    ]
)

# Format 1 called a pixel hot when swir22 led both other bands by the first of these. It was
# certain once the peak's lead beyond that, times the pixels (up to eight), reached the second.
_FORMAT_1_HOT = 0.04
_FORMAT_1_CERTAIN = 0.16
_FORMAT_1_PIXELS = 8
# The log-odds that stand for no evidence, and for certainty, in format 1.
_FORMAT_1_LOG_ODDS = (-2.0, 6.0)


@dataclass(frozen=True, eq=False)
class Part:
    """An object, with a flag for each of its pixels that lies in the tile."""

    found: HotObject
    inside: np.ndarray


def tile_measures(parts: Sequence[Part]) -> tuple[float, ...]:
    """The `MEASURES` of a tile's parts. They are maxima: a mean would drown a few hot pixels."""
    likely = [part for part in parts if part.found.likely]
    described = likely or [max(parts, key=lambda part: part.found.confidence)]
    return (
        max((part.found.area for part in likely), default=0.0),
        max(float(part.found.excess[part.inside].max()) for part in described),
        *_shape(described),
    )


def format_1_confidence(hot_pixels: np.ndarray, peak: np.ndarray) -> np.ndarray:
    """What places a tile of format 1 in a ranking. Nothing judged it, so it is never shown."""
    lead = np.maximum(peak.astype(np.float32) - _FORMAT_1_HOT, 0)
    evidence = lead * np.minimum(hot_pixels, _FORMAT_1_PIXELS) / _FORMAT_1_CERTAIN
    log_odds = np.interp(np.sqrt(evidence), (0, 1), _FORMAT_1_LOG_ODDS)
    return np.where(hot_pixels > 0, 1 / (1 + np.exp(-log_odds)), 0)


def _shape(parts: Sequence[Part]) -> tuple[float, float]:
    """Elongation and spread, from the ellipse that has the pixels' second moments."""
    sides = np.array(parts[0].found.pixel_metres)
    cols = np.concatenate([part.found.cols[part.inside] for part in parts])
    rows = np.concatenate([part.found.rows[part.inside] for part in parts])
    points = np.stack([cols - cols.mean(), rows - rows.mean()], axis=1) * sides
    # A pixel is no point: its own moment is a twelfth of its side squared.
    moments = points.T @ points / len(points) + np.diag(sides**2 / 12)
    minor, major = np.sqrt(np.linalg.eigvalsh(moments))
    filled = len(points) * sides.prod() / (4 * np.pi * minor * major)
    return float(1 - minor / major), float(max(0.0, 1 - filled))
