"""Roles and reflectance for rasters that come without a product's metadata."""

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import date

import numpy as np

from imgret.errors import SceneError
from imgret.scenes.header import sample_numbers
from imgret.scenes.model import Band, Calibration
from imgret.scenes.sensors import OPTICAL_ROLES, RGB, SENTINEL_2, SKIPPED, Sensor, role_of, roles_of

# Sentinel-2 adds 1000 to its numbers from processing baseline 04.00, which began on this day.
BASELINE_4_START = date(2022, 1, 25)
SENTINEL_2_OFFSET = -0.1


def name_bands(
    bands: Sequence[Band], colours: Sequence[str], sensor: Sensor | None, given: Calibration
) -> tuple[list[Band], bool]:
    """Give each band a role: from its description, else from the user, else from its colour, else its number.

    Also returns whether the user's names were used.
    """
    described = [role_of(band.role, sensor) for band in bands]
    names = roles_of(given.bands)
    if len(names) == len(bands) and not any(described) and {b.role.lower() for b in bands} != set(names):
        return [replace(band, role=role) for band, role in zip(bands, names, strict=True) if role not in SKIPPED], True
    roles = []
    for number, (band, role, colour) in enumerate(zip(bands, described, colours, strict=True), 1):
        if not role and band.role.lower() in given.wanted:
            role = band.role.lower()
        elif not any(described) and colour in RGB:
            role = colour
        elif not any(described) and tuple(colours) == (*RGB, "undefined"):
            role = "nir"  # aerial four-band imagery, such as NAIP
        roles.append(role or f"band{number}")
    return [replace(band, role=role) for band, role in zip(bands, roles, strict=True)], False


def calibrate(
    bands: Sequence[Band], dtype: str, sensor: Sensor | None, given: Calibration, name: str, day: date | None
) -> tuple[Band, ...]:
    """Settle each band's unit, scale and offset. Options beat tags, and tags beat a sensor's habits."""
    optical = [band for band in bands if band.role in OPTICAL_ROLES]
    undeclared = [band for band in optical if (band.scale, band.offset) == (1, 0)]
    habit = None
    if undeclared and "(raw)" in name.lower() and dtype in ("uint8", "uint16"):
        habit = 1 / np.iinfo(dtype).max, 0.0, "a Copernicus Browser export, from 0 to 1"
    # Bare RGB of more than 8 bits may be any camera's counts.
    elif undeclared and dtype != "uint8" and given.scale is None and (sensor or {b.role for b in optical} - {*RGB}):
        habit = _habit(undeclared, dtype, sensor, name, day)
    settled = []
    for band in bands:
        declared = (band.scale, band.offset) != (1, 0)
        if habit and band in undeclared:
            band = replace(band, scale=habit[0], offset=habit[1], origin=habit[2])
        if given.overrides or not declared:
            band = with_options(band, given)
        if band.role in OPTICAL_ROLES and band.origin != Band.origin and band.scale <= 1 and abs(band.offset) <= 1:
            fill = band.fill
            if sensor and sensor.fill is not None and dtype != "uint8" and fill in (None, -9999):
                fill = sensor.fill if sensor.fill or not dtype.startswith("float") else fill
            band = replace(band, unit="reflectance", fill=fill)
        elif dtype == "uint8" and band.origin == Band.origin:
            band = replace(band, unit="picture", scale=1 / 255, origin="an 8-bit picture")
        elif sensor and band.fill is None:
            band = replace(band, fill=sensor.fill)
        settled.append(band)
    return tuple(settled)


def with_options(band: Band, given: Calibration) -> Band:
    if given.scale is not None:
        band = replace(band, scale=given.scale, origin="--scale")
    if given.offset is not None:
        origin = "--scale and --offset" if given.scale is not None else f"{band.origin}; offset from --offset"
        band = replace(band, offset=given.offset, origin=origin)
    return band


def _habit(
    bands: Sequence[Band], dtype: str, sensor: Sensor | None, name: str, day: date | None
) -> tuple[float, float, str] | None:
    if dtype.startswith("float"):
        numbers = sample_numbers(bands[0])
        if not numbers.size or np.percentile(numbers, 99) < 10:
            return 1.0, 0.0, "floating-point values in the range of reflectance"
    if sensor and sensor.name.startswith("landsat"):
        if re.search(r"_L2S[PR]_", name, re.IGNORECASE):
            return 2.75e-5, -0.2, "Landsat Collection 2 level 2, by its name"
        raise SceneError(
            "its Landsat numbers cannot be calibrated. Put its MTL file beside it, or give --scale and --offset"
        )
    if sensor is SENTINEL_2:
        return 1e-4, *_sentinel_2_offset(bands, name, day)
    if sensor and sensor.scale:
        return sensor.scale, sensor.offset, f"the habit of {sensor.name}"
    return 1e-4, 0.0, "assumed for named bands; change it with --scale"


def darkest(bands: Sequence[Band]) -> float:
    """The low end of the stored numbers, in the bands where water, shadow or plants are darkest."""
    chosen = [band for band in bands if band.role in ("red", "swir22")] or bands[:1]
    samples = [numbers[numbers > 0] for numbers in map(sample_numbers, chosen)]
    return min((float(np.percentile(numbers, 1)) for numbers in samples if numbers.size), default=np.inf)


def contradicts_offset(darkest_number: float) -> bool:
    """Whether taking 1000 off would leave clearly negative reflectance."""
    return darkest_number < 800


def _sentinel_2_offset(bands: Sequence[Band], name: str, day: date | None) -> tuple[float, str]:
    floor = darkest(bands)
    if contradicts_offset(floor):
        return 0.0, f"Sentinel-2 without the offset: its darkest pixels read {floor:.0f}"
    if baseline := re.search(r"_N(0\d)\d\d_", name):
        return (SENTINEL_2_OFFSET if int(baseline[1]) >= 4 else 0.0), "the Sentinel-2 baseline in its name"
    # Reprocessed old scenes carry the offset too, and show it by a floor just above 1000.
    if (day and day >= BASELINE_4_START) or 950 <= floor <= 1150:
        return SENTINEL_2_OFFSET, f"Sentinel-2 with the offset, assumed: its darkest pixels read {floor:.0f}"
    return 0.0, "Sentinel-2 without the offset, assumed; change it with --offset"
