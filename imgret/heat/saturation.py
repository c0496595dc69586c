"""Which pixels of a region give only a lower bound."""

from dataclasses import dataclass

import numpy as np

from imgret.heat.background import Background
from imgret.heat.candidates import is_core
from imgret.heat.regions import Regions
from imgret.heat.surroundings import Surroundings

# So far above the ground, two pixels seldom share the greatest value by chance, even in 8 bits.
PLATEAU_HEIGHT = 0.15
# Nothing below 2,500 K comes this near to swir22 in swir16, unless swir22 has stopped rising.
CORE_RATIO = 0.9


@dataclass(frozen=True, eq=False)
class Saturation:
    """Flags for each pixel of the regions. Those that `folded` are among `swir22`'s."""

    swir16: np.ndarray
    swir22: np.ndarray
    folded: np.ndarray

    @property
    def either(self) -> np.ndarray:
        return np.asarray(self.swir16 | self.swir22)


def find_saturation(regions: Regions, around: Surroundings, ground: Background) -> Saturation:
    """What the file declares, what folded, and plateaus at a level that it does not declare."""
    groups, pixels = around.body.groups, around.body.pixels
    owner = groups.owner
    level = groups.max(pixels.swir22)
    on_top = pixels.swir22 == level[owner]
    both_on_top = on_top & (pixels.swir16 == pixels.swir22)
    # A source that is truly even is even in swir16 too. Under a clip, swir16 goes on varying.
    highest = groups.max(np.where(on_top, pixels.swir16, np.nan), -np.inf)
    lowest = -groups.max(np.where(on_top, -pixels.swir16, np.nan), -np.inf)
    clipped = (highest > lowest) | (level == _greatest_in_other_bands(around))
    clipped &= level - ground.swir22 > PLATEAU_HEIGHT
    stalled = is_core(pixels) & (pixels.swir16 >= CORE_RATIO * pixels.swir22)
    plateau = (on_top & clipped[owner]) | both_on_top
    return Saturation(
        swir16=pixels.swir16_saturated | both_on_top | np.isnan(pixels.swir16),
        swir22=pixels.swir22_saturated | plateau | stalled | regions.over_range | regions.inner,
        folded=regions.over_range,
    )


def _greatest_in_other_bands(around: Surroundings) -> np.ndarray:
    """Snow or cloud nearby shows the level of a clip that a single hot pixel reaches."""
    zones = around.body, around.fringe, around.ring
    peaks = [zone.groups.max(np.fmax(zone.pixels.nir, zone.pixels.swir16)) for zone in zones]
    return np.asarray(np.max(peaks, axis=0))
