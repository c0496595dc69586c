"""Reflectance for rasters that come without a product's metadata."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace

from imgret.errors import SceneError
from imgret.io.dates import date_in_name
from imgret.io.files import fingerprint
from imgret.scenes import encodings
from imgret.scenes.given import Calibration
from imgret.scenes.guessing import completed, guess_scaling, named_encoding
from imgret.scenes.levels import levels_of
from imgret.scenes.model import INFERRED, OFFSET_START, Band, Guess, Scaling, Scene
from imgret.scenes.sensors import (
    COMMON_FILL,
    LANDSATS,
    OPTICAL_ROLES,
    RGB,
    SHORT_WAVE,
    Sensor,
    sensor_named,
)

_BYTE_MAX = 255
# A remembered scale that leaves the brightest byte darker than this was meant for 16 bits.
_DARKEST_WHITE = 0.1
# Such as 2021 and 03.
_NUMBER = re.compile(r"\d+")


def calibrated(scene: Scene, dtype: str, given: Calibration, names: Sequence[str]) -> Scene:
    """Give each band its scale, offset, unit and fill, or the scene a `guess` to be settled.

    The user's options beat the file's tags, and those beat what its `names` and numbers suggest.
    """
    sensor = sensor_named(scene.sensor)
    given = given.for_sensor(sensor)
    if dtype == "uint8" and not given.overrides and (given.scale or 1) * _BYTE_MAX < _DARKEST_WHITE:
        given = replace(given, scale=None, offset=None)
    is_told = given.overrides and given.scale is not None
    bands = scene.bands if is_told else _without_stale_scales(scene.bands, dtype)
    optical = [band for band in bands if band.role in OPTICAL_ROLES]
    unscaled = [band for band in optical if not band.is_scaled]

    guess = None
    if unscaled and is_told and (given.offset is not None or dtype == "uint8"):
        guess = _sure(completed(given))
    elif unscaled:
        guess = _guess(scene, unscaled, dtype, given, names)

    def prepared(band: Band) -> Band:
        if guess and band in unscaled:
            band = band.awaiting_scale()
        elif given.overrides or not band.is_scaled:
            band = with_options(band, given)
        return _with_unit_and_fill(band, dtype, sensor)

    return replace(
        scene,
        bands=tuple(map(prepared, bands)),
        guess=guess,
        lot=_lot(scene, dtype, names) if guess else "",
    )


def with_options(band: Band, given: Calibration) -> Band:
    """The band with the user's scale and offset, where they gave any."""
    if given.scale is not None and given.offset is not None:
        return Scaling(given.scale, given.offset, "--scale and --offset").applied_to(band)
    if given.scale is not None:
        return replace(band, scale=given.scale, origin="--scale")
    if given.offset is not None:
        return replace(band, offset=given.offset, origin=f"{band.origin}; offset from --offset")
    return band


def _sure(scaling: Scaling | None) -> Guess | None:
    """A guess that is settled as it stands. A scaling that is not reflectance's gives none."""
    if not scaling or not _may_give_reflectance(scaling.scale, scaling.offset):
        return None
    return Guess((scaling,), certain=scaling, remembered=scaling)


def _guess(
    scene: Scene, bands: Sequence[Band], dtype: str, given: Calibration, names: Sequence[str]
) -> Guess | None:
    """None for bands that are no reflectance, as far as anything shows."""
    sensor = sensor_named(scene.sensor)
    if dtype == "uint8":
        return _guess_for_bytes(bands, sensor, given, names)
    # Bare RGB of more than 8 bits may be any camera's counts.
    if not sensor and all(band.role in RGB for band in bands):
        return None
    if sensor and sensor.scale and dtype == "int16" and not given.has_numbers:
        return _sure(Scaling(sensor.scale, 0, f"{INFERRED} from the sensor"))
    guess = guess_scaling(scene, bands, dtype, names, given)
    if given.overrides and given.has_numbers:
        return _sure(
            completed(given, guess.possible or [encodings.WITHOUT_OFFSET.scaling], guess.named)
        )
    has_short_wave = any(band.role in SHORT_WAVE for band in bands)
    return guess if guess.possible or sensor or has_short_wave else None


def _guess_for_bytes(
    bands: Sequence[Band], sensor: Sensor | None, given: Calibration, names: Sequence[str]
) -> Guess | None:
    if encodings.is_raw_download(names):
        scaling = Scaling(1 / _BYTE_MAX, 0.0, f"{INFERRED} from the name of a raw download")
        return _sure(replace(scaling, offset=given.offset or 0.0) if given.overrides else scaling)
    is_level_1 = sensor in LANDSATS and encodings.named_landsat_level(names) == 1
    if is_level_1 and not given.has_numbers and any(band.role in SHORT_WAVE for band in bands):
        raise SceneError(
            "each band of 8-bit Landsat level 1 has a gain of its own. Ingest the whole product "
            "with its MTL file, or export its top-of-atmosphere reflectance"
        )
    return None


def is_reflectance_already(bands: Sequence[Band], dtype: str) -> bool:
    """Whether their stored numbers are, whatever their metadata says."""
    if not dtype.startswith("float"):
        return False
    levels = levels_of(bands)
    return not levels.are_whole and encodings.REFLECTANCE.fits(levels)


def _without_stale_scales(bands: Sequence[Band], dtype: str) -> Sequence[Band]:
    """Tools that turn whole numbers into reflectance often leave the old scale in the tags."""
    scaled = [band for band in bands if band.role in OPTICAL_ROLES and band.is_scaled]
    is_small = bool(scaled) and scaled[0].scale <= encodings.PERCENT.scaling.scale
    if not (is_small and is_reflectance_already(scaled, dtype)):
        return bands
    return [band.unscaled() if band in scaled else band for band in bands]


def _lot(scene: Scene, dtype: str, names: Sequence[str]) -> str:
    """What files share that one tool has saved in one way.

    Folders that are named by date are one. Scenes from before and after Sentinel-2's offset began
    are two lots, since one download often has both kinds.
    """
    folder = os.path.dirname(scene.source.partition("?")[0].partition("#")[0])
    while date_in_name(name := os.path.basename(folder)) or _NUMBER.fullmatch(name):
        folder = os.path.dirname(folder)
    named = named_encoding(scene, dtype, names)
    is_recent = scene.date and scene.date >= OFFSET_START
    roles = [band.role for band in scene.bands]
    return fingerprint(
        folder, scene.sensor, roles, dtype, is_recent, named and named.scaling.offset
    )


def _with_unit_and_fill(band: Band, dtype: str, sensor: Sensor | None) -> Band:
    is_optical = band.role in OPTICAL_ROLES
    if is_optical and band.has_origin and _may_give_reflectance(band.scale, band.offset):
        return replace(band, unit="reflectance", fill=_reflectance_fill(band, dtype, sensor))
    if dtype == "uint8" and not band.has_origin:
        return replace(band, unit="picture", scale=1 / _BYTE_MAX, origin="an 8-bit picture")
    if sensor and band.fill is None:
        return replace(band, fill=sensor.fill)
    return band


def _may_give_reflectance(scale: float, offset: float) -> bool:
    return scale <= 1 and abs(offset) <= 1


def _reflectance_fill(band: Band, dtype: str, sensor: Sensor | None) -> float | None:
    """The sensor's fill, unless the file has its own or its data type rules that out."""
    if not sensor or sensor.fill is None or dtype == "uint8":
        return band.fill
    if band.fill not in (None, COMMON_FILL):
        return band.fill
    if sensor.fill == 0 and dtype.startswith("float"):  # there, 0 can be a true reflectance
        return band.fill
    return sensor.fill
