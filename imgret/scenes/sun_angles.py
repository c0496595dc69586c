"""The sun's elevation, under the names that metadata gives it."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

# Those of Landsat's MTL and of STAC.
_ELEVATIONS = ("SUN_ELEVATION", "view:sun_elevation")
# Those of HLS, of Earth Engine's Sentinel-2, and of the Planetary Computer's.
_ZENITH_ANGLES = ("MEAN_SUN_ZENITH_ANGLE", "MEAN_SOLAR_ZENITH_ANGLE", "s2:mean_solar_zenith")


def sun_elevation_in(metadata: Mapping[str, Any]) -> float | None:
    """In degrees; None if no entry holds a possible one."""
    for name in (*_ELEVATIONS, *_ZENITH_ANGLES):
        with suppress(KeyError, TypeError, ValueError):
            angle = float(metadata[name])
            elevation = angle if name in _ELEVATIONS else 90 - angle
            if abs(elevation) <= 90:
                return elevation
    return None
