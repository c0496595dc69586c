"""The temperature and radiant power of the incandescent part of an object.

The ratio of the two excesses, as radiance, gives the temperature. The excess in swir22 then gives
the area that is so hot, and the power is that of a black body of this area. Cooler crust, which
radiates most of a flow's heat, is unseen in these bands, and the air's absorption is ignored.
"""

import math

from imgret.heat.figures import Figures
from imgret.heat.glow import Glow
from imgret.heat.objects import HotObject
from imgret.heat.sun import Sunlight

# Planck's two radiation constants, for µm and W/m²/sr/µm, and Stefan and Boltzmann's.
_FIRST_CONSTANT = 1.191e8
_SECOND_CONSTANT = 14388.0
_STEFAN_BOLTZMANN = 5.670e-8

# Below this range nothing shows in swir16. Above it lie only gas flares and reflections.
COOLEST, HOTTEST = 500.0, 2200.0
# A ratio must be this many times its error for a temperature to be told. Doubling the ratio
# adds only a sixth to the temperature.
SIGNIFICANT = 1.0
# A black body of this temperature is brightest in swir22 for its power, so that any other needs
# more power to look the same.
MOST_VISIBLE = 1670.0


def planck(micrometres: float, kelvin: float) -> float:
    """A black body's radiance, in W/m²/sr/µm."""
    return _FIRST_CONSTANT / micrometres**5 / math.expm1(_SECOND_CONSTANT / micrometres / kelvin)


def measure(found: HotObject, sunlight: Sunlight | None) -> Figures:
    """Without `sunlight` the power is unknown. The temperature needs only the bands' ratio.

    A weak candidate has no figures but its confidence.
    """
    if not found.likely:
        return Figures(confidence=found.confidence)
    kelvin = _temperature(found.glow, sunlight or Sunlight())
    power = _power(found, kelvin or MOST_VISIBLE, sunlight) if sunlight else None
    saturated = float(found.saturated.mean())
    return Figures(
        hot_pixels=len(found.rows),
        hot_area=found.area,
        confidence=found.confidence,
        temperature_k=kelvin or math.nan,
        power_mw=power or math.nan,
        saturated=saturated,
        lower_bound=saturated > 0 or kelvin is None,
    )


def _temperature(glow: Glow, sunlight: Sunlight) -> float | None:
    if not glow.ratio > SIGNIFICANT * glow.ratio_error:
        return None
    short, long = sunlight.bands.swir16, sunlight.bands.swir22
    radiance_ratio = glow.ratio * short.irradiance / long.irradiance
    # Wien's approximation can be inverted, and is within 1% of Planck's law up to 1,400 K.
    spread = _SECOND_CONSTANT * (1 / short.micrometres - 1 / long.micrometres)
    exponent = 5 * math.log(long.micrometres / short.micrometres) - math.log(radiance_ratio)
    if not spread / HOTTEST <= exponent <= spread / COOLEST:
        return None
    return float(spread / exponent)


def _power(found: HotObject, kelvin: float, sunlight: Sunlight) -> float | None:
    if found.glow.swir22 <= 0:
        return None
    band = sunlight.bands.swir22
    radiance = found.glow.swir22 * sunlight.radiance(band)
    hot_area = found.pixel_area * radiance / planck(band.micrometres, kelvin)
    return _STEFAN_BOLTZMANN * kelvin**4 * hot_area / 1e6
