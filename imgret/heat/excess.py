"""The light of each region, less the ground's."""

from dataclasses import dataclass

import numpy as np

from imgret.heat.background import Background
from imgret.heat.groups import Groups
from imgret.heat.saturation import Saturation
from imgret.heat.surroundings import Surroundings, Zone

# About the most that a sensor measures. A saturated pixel that reads more holds a code, as
# Sentinel-2's 65535 is.
SENSOR_RANGE = 1.6


@dataclass(frozen=True, eq=False)
class Excess:
    """Reflectance above the background, for each pixel of a zone."""

    groups: Groups
    nir: np.ndarray
    swir16: np.ndarray
    swir22: np.ndarray
    saturated: np.ndarray


def body_excess(around: Surroundings, ground: Background, saturation: Saturation) -> Excess:
    """A pixel that folded is given the greatest swir22 of its region, which it must exceed."""
    body = around.body
    flagged = body.pixels.swir22_saturated
    swir22 = np.where(flagged, np.minimum(body.pixels.swir22, SENSOR_RANGE), body.pixels.swir22)
    swir22 = np.where(saturation.folded, body.groups.max(swir22)[body.groups.owner], swir22)
    return _excess(body, swir22, ground, saturation.either)


def fringe_excess(around: Surroundings, ground: Background) -> Excess:
    pixels = around.fringe.pixels
    saturated = pixels.swir16_saturated | pixels.swir22_saturated
    return _excess(around.fringe, pixels.swir22, ground, saturated)


def _excess(zone: Zone, swir22: np.ndarray, ground: Background, saturated: np.ndarray) -> Excess:
    owner = zone.groups.owner
    return Excess(
        groups=zone.groups,
        nir=zone.pixels.nir - ground.nir[owner],
        swir16=np.nan_to_num(zone.pixels.swir16 - ground.swir16[owner]),
        swir22=swir22 - ground.swir22[owner],
        saturated=saturated,
    )
