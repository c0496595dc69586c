"""Roles and reflectance for rasters that come without a product's metadata."""

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date

import numpy as np

from imgret.errors import SceneError
from imgret.scenes.header import sample_numbers
from imgret.scenes.model import Band, Calibration
from imgret.scenes.sensors import (
    COMMON_FILL,
    OPTICAL_ROLES,
    RGB,
    SENTINEL_2,
    SKIPPED,
    TEN_THOUSANDTH,
    Sensor,
    role_of,
    roles_of,
)

logger = logging.getLogger(__name__)

# Sentinel-2 adds 1000 to its numbers from processing baseline 04.00, which began on this day.
OFFSET_BASELINE = 4
OFFSET_BASELINE_START = date(2022, 1, 25)
SENTINEL_2_OFFSET = -0.1
# With the offset, a number below this would be a reflectance below -0.02.
_LOWEST_NUMBER_WITH_OFFSET = 800
# Reprocessed old scenes carry the offset too, and show it by darkest numbers near 1000.
_DARKEST_NUMBERS_WITH_OFFSET = (950, 1150)
# Water, shadow or plants are darkest in these bands.
_DARK_ROLES = ("red", "swir22")
# The ends of a sample are taken at percentiles, so that a few stray pixels do not decide.
_DARK_PERCENTILE = 1
_BRIGHT_PERCENTILE = 99
# Reflectance passes 1 over lava, but stays far below numbers that are scaled by 10,000.
_MAX_FLOAT_REFLECTANCE = 10


@dataclass(frozen=True)
class Scaling:
    """value = scale * number + offset, with where that came from in words for the user."""

    scale: float
    offset: float
    origin: str

    def applied_to(self, band: Band) -> Band:
        """The band with this scale, offset and origin."""
        return replace(band, scale=self.scale, offset=self.offset, origin=self.origin)


# All such products share these factors.
_LANDSAT_LEVEL_2 = Scaling(2.75e-5, -0.2, "Landsat Collection 2 level 2, by its name")


def name_bands(
    bands: Sequence[Band], colours: Sequence[str], sensor: Sensor | None, given: Calibration
) -> tuple[list[Band], bool]:
    """Give each band a role: from its label, else the user, else its colour, else its number.

    The bands come with their labels as `role`.

    Returns:
        The bands, and whether the user's names were used.
    """
    labels = [band.role.lower() for band in bands]
    labelled_roles = [role_of(band.role, sensor) for band in bands]
    none_labelled = not any(labelled_roles)

    user_roles = roles_of(given.bands)
    # Names that only repeat the file's own labels choose bands; they do not rename them.
    if none_labelled and len(user_roles) == len(bands) and set(labels) != set(user_roles):
        pairs = zip(bands, user_roles, strict=True)
        return [replace(band, role=role) for band, role in pairs if role not in SKIPPED], True

    named = []
    for position, band in enumerate(bands):
        role = labelled_roles[position]
        if not role and labels[position] in given.wanted:
            role = labels[position]
        elif none_labelled and colours[position] in RGB:
            role = colours[position]
        elif none_labelled and tuple(colours) == (*RGB, "undefined"):
            role = "nir"  # aerial four-band imagery, such as NAIP
        named.append(replace(band, role=role or f"band{position + 1}"))
    return named, False


def calibrate(
    bands: Sequence[Band],
    dtype: str,
    sensor: Sensor | None,
    given: Calibration,
    name: str,
    day: date | None,
) -> tuple[Band, ...]:
    """Settle each band's scale, offset, unit and fill.

    The user's options beat the file's tags, and the tags beat what is assumed from the sensor, the
    product's `name` and the numbers themselves.
    """
    optical = [band for band in bands if band.role in OPTICAL_ROLES]
    unscaled = [band for band in optical if not band.is_scaled]
    # Bare RGB of more than 8 bits may be any camera's counts.
    is_bare_rgb = not sensor and all(band.role in RGB for band in optical)
    assumed = None
    if unscaled and "(raw)" in name.lower() and dtype in ("uint8", "uint16"):
        assumed = Scaling(1 / np.iinfo(dtype).max, 0.0, "a Copernicus Browser export, from 0 to 1")
    elif unscaled and dtype != "uint8" and given.scale is None and not is_bare_rgb:
        assumed = _assumed_scaling(unscaled, dtype, sensor, name, day)
    if assumed:
        logger.debug("%s declares no scale. Using %s", name, assumed)

    settled = []
    for band in bands:
        takes_options = given.overrides or not band.is_scaled
        if assumed and band in unscaled:
            band = assumed.applied_to(band)
        if takes_options:
            band = with_options(band, given)
        settled.append(_with_unit_and_fill(band, dtype, sensor))
    return tuple(settled)


def with_options(band: Band, given: Calibration) -> Band:
    """The band with the user's scale and offset, where they gave any."""
    if given.scale is not None and given.offset is not None:
        return Scaling(given.scale, given.offset, "--scale and --offset").applied_to(band)
    if given.scale is not None:
        return replace(band, scale=given.scale, origin="--scale")
    if given.offset is not None:
        return replace(band, offset=given.offset, origin=f"{band.origin}; offset from --offset")
    return band


def _with_unit_and_fill(band: Band, dtype: str, sensor: Sensor | None) -> Band:
    if _is_reflectance(band):
        return replace(band, unit="reflectance", fill=_reflectance_fill(band, dtype, sensor))
    if dtype == "uint8" and not band.has_origin:
        return replace(band, unit="picture", scale=1 / 255, origin="an 8-bit picture")
    if sensor and band.fill is None:
        return replace(band, fill=sensor.fill)
    return band


def _is_reflectance(band: Band) -> bool:
    """Whether it is optical, with a known scale and offset that could lead to values of 0 to 1."""
    if band.role not in OPTICAL_ROLES or not band.has_origin:
        return False
    return band.scale <= 1 and abs(band.offset) <= 1


def _reflectance_fill(band: Band, dtype: str, sensor: Sensor | None) -> float | None:
    """The sensor's fill, unless the file has its own or its data type rules that out."""
    if not sensor or sensor.fill is None or dtype == "uint8":
        return band.fill
    if band.fill not in (None, COMMON_FILL):
        return band.fill
    if sensor.fill == 0 and dtype.startswith("float"):  # there, 0 can be a true reflectance
        return band.fill
    return sensor.fill


def _assumed_scaling(
    bands: Sequence[Band], dtype: str, sensor: Sensor | None, name: str, day: date | None
) -> Scaling:
    """The likeliest scaling of optical bands that declare none."""
    if dtype.startswith("float"):
        numbers = sample_numbers(bands[0])
        if not numbers.size or np.percentile(numbers, _BRIGHT_PERCENTILE) < _MAX_FLOAT_REFLECTANCE:
            return Scaling(1.0, 0.0, "floating-point values in the range of reflectance")
    if sensor and sensor.name.startswith("landsat"):
        if re.search(r"_L2S[PR]_", name, re.IGNORECASE):
            return _LANDSAT_LEVEL_2
        raise SceneError(
            "its Landsat numbers cannot be calibrated. "
            "Put its MTL file beside it, or give --scale and --offset"
        )
    if sensor is SENTINEL_2:
        return _assumed_sentinel_2_scaling(bands, name, day)
    if sensor and sensor.scale:
        # Archives store this wording in their layouts.
        return Scaling(sensor.scale, sensor.offset, f"the habit of {sensor.name}")
    return Scaling(TEN_THOUSANDTH, 0.0, "assumed for named bands; change it with --scale")


def _assumed_sentinel_2_scaling(bands: Sequence[Band], name: str, day: date | None) -> Scaling:
    darkest = darkest_number(bands)
    evidence = f"its darkest pixels read {darkest:.0f}"
    if contradicts_offset(darkest):
        return Scaling(TEN_THOUSANDTH, 0.0, f"Sentinel-2 without the offset: {evidence}")
    if baseline := re.search(r"_N(0\d)\d\d_", name):
        return baseline_scaling(int(baseline[1]), "the Sentinel-2 baseline in its name")
    low, high = _DARKEST_NUMBERS_WITH_OFFSET
    if (day and day >= OFFSET_BASELINE_START) or low <= darkest <= high:
        origin = f"Sentinel-2 with the offset, assumed: {evidence}"
        return Scaling(TEN_THOUSANDTH, SENTINEL_2_OFFSET, origin)
    origin = "Sentinel-2 without the offset, assumed; change it with --offset"
    return Scaling(TEN_THOUSANDTH, 0.0, origin)


def baseline_scaling(baseline: float, origin: str) -> Scaling:
    """The scaling of Sentinel-2 products of a processing baseline."""
    offset = SENTINEL_2_OFFSET if baseline >= OFFSET_BASELINE else 0.0
    return Scaling(TEN_THOUSANDTH, offset, origin)


def darkest_number(bands: Sequence[Band]) -> float:
    """The low end of the stored numbers above 0, from a sample; infinity if there are none."""
    dark_bands = [band for band in bands if band.role in _DARK_ROLES] or bands[:1]
    darkest = np.inf
    for band in dark_bands:
        numbers = sample_numbers(band)
        numbers = numbers[numbers > 0]
        if numbers.size:
            darkest = min(darkest, float(np.percentile(numbers, _DARK_PERCENTILE)))
    return darkest


def contradicts_offset(darkest: float) -> bool:
    """Whether taking Sentinel-2's offset off this number leaves clearly negative reflectance."""
    return darkest < _LOWEST_NUMBER_WITH_OFFSET
