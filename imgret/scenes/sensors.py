"""The sensors, and the role of each of their band numbers. A role is a common name, such as red.

Adding a sensor means adding an entry to `SENSORS`.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache

RGB = ("red", "green", "blue")
# The six bands that Sentinel-2 and Landsat share.
DEFAULT_ROLES = ("blue", "green", "red", "nir08", "swir16", "swir22")
# The bands in which heat is sought. Heat can saturate the last two.
INFRARED = ("nir08", "swir16", "swir22")
SHORT_WAVE = INFRARED[1:]
# What a user writes in --bands for a band to leave out.
SKIPPED = ("-", "_")
# Some sensors have only the broad near infrared band, and some only the narrow one.
STAND_INS = {"nir08": "nir", "nir": "nir08"}
# The roles whose values can be reflectance.
OPTICAL_ROLES = (
    "coastal",
    "blue",
    "green",
    "red",
    "rededge1",
    "rededge2",
    "rededge3",
    "nir",
    "nir08",
    "nir09",
    "cirrus",
    "swir16",
    "swir22",
    "pan",
)
# Sentinel-2, HLS and MODIS store reflectance times 10,000.
TEN_THOUSANDTH = 1e-4
# HLS's fill, which many other files use without declaring it.
COMMON_FILL = -9999
# Metres: the pixel size of Sentinel-2's shortwave infrared. Landsat gets the same, so that one
# archive can hold both.
SHARED_RESOLUTION = 20


@dataclass(frozen=True)
class Sensor:
    """A sensor's band numbers, and how its files are calibrated when they do not say.

    Attributes:
        name: What imgret calls it.
        name_pattern: A regular expression for the word that marks it in a file's name or tags.
        roles: The role of each band number.
        scale: Its usual scale, if all its products share one.
        fill: The stored number that means no data.
        resolution: The metres a pixel that a new archive of its scenes gets.
        folds: Whether pixels that are over its range may read as fill, or as a low number.
    """

    name: str
    name_pattern: str
    roles: Mapping[str, str]
    scale: float | None = None
    fill: float | None = None
    resolution: float | None = None
    folds: bool = False


def _numbered(roles: str) -> dict[str, str]:
    """Number roles from 1. A hyphen stands for a band that has no role."""
    return {str(number): role for number, role in enumerate(roles.split(), 1) if role != "-"}


_MSI = {
    **_numbered("coastal blue green red rededge1 rededge2 rededge3 nir nir09 cirrus swir16 swir22"),
    "8a": "nir08",
}
_OLI = _numbered("coastal blue green red nir08 swir16 swir22 pan cirrus")
_TM = _numbered("blue green red nir swir16 - swir22 pan")
_MODIS = _numbered("red nir08 blue green - swir16 swir22")

# Fills reach an archive's layout JSON, where 0 and 0.0 are different texts.
SENTINEL_2 = Sensor(
    name="sentinel-2",
    name_pattern=r"sentinel.?2[a-d]?|s2[a-d]?|msi(l1c|l2a)?",
    roles=_MSI,
    fill=0,
    resolution=SHARED_RESOLUTION,
)
# A name may say Landsat and not which, and then its band numbers mean nothing yet.
LANDSAT = Sensor(
    name="landsat",
    name_pattern="landsat",
    roles={},
    fill=0,
    resolution=SHARED_RESOLUTION,
    folds=True,
)
OLI = replace(
    LANDSAT,
    name="landsat-8/9",
    name_pattern=r"l[co]0?[89]\d*|ls?0?[89]|landsat.?[89](-9)?|oli",
    roles=_OLI,
)
TM = replace(
    LANDSAT,
    name="landsat-4/7",
    name_pattern=r"l[te]0?[457]\d*|ls?0?[457]|landsat.?[457]|etm",
    roles=_TM,
)
LANDSATS = (OLI, TM, LANDSAT)
MODIS = Sensor(
    name="modis", name_pattern=r"m[oyc]d(09|43)\w\w|modis", roles=_MODIS, scale=TEN_THOUSANDTH
)
_HLS = (
    Sensor(
        name="hls-s30",
        name_pattern=r"hls[._-]?s30",
        roles=_MSI,
        scale=TEN_THOUSANDTH,
        fill=COMMON_FILL,
        resolution=SHARED_RESOLUTION,
    ),
    Sensor(
        name="hls-l30",
        name_pattern=r"hls[._-]?l30",
        roles=_OLI,
        scale=TEN_THOUSANDTH,
        fill=COMMON_FILL,
        resolution=SHARED_RESOLUTION,
        folds=True,
    ),
)
SENSORS = (
    *_HLS,
    *LANDSATS,
    MODIS,
    Sensor(name="sentinel-1", name_pattern=r"s1[a-d]|sentinel.?1[a-d]?", roles={}, fill=0),
    SENTINEL_2,
)


def unnamed_role(number: int) -> str:
    """What stands for the role of a band that has none."""
    return f"band{number}"


def is_unnamed(role: str) -> bool:
    return bool(re.fullmatch(r"band\d+", role))


def whole_word(pattern: str) -> re.Pattern[str]:
    """Matches in any letter case, between anything but letters and digits."""
    return re.compile(rf"(?<![a-z0-9])(?:{pattern})(?![a-z0-9])", re.IGNORECASE)


_NAMES = [(whole_word(sensor.name_pattern), sensor) for sensor in SENSORS]
# Sentinel-2's tile codes, such as T33SVB. HLS puts Landsat on the same tiles.
_TILE_CODE = whole_word(r"t\d\d[c-x][a-z]{2}")
_OLD_AND_NEW_LANDSAT = whole_word(r"landsat.?([457][._-]?)+[89]+")
_ANY_HLS = whole_word("hls|l30")


def sensor_in(text: str) -> Sensor | None:
    """The sensor that a name speaks of; None if it speaks of none, or of several."""
    if _OLD_AND_NEW_LANDSAT.search(text):
        return LANDSAT
    found = [sensor for pattern, sensor in _NAMES if pattern.search(text)]
    if not found:
        return SENTINEL_2 if _TILE_CODE.search(text) and not _ANY_HLS.search(text) else None
    first, *others = found
    if first in _HLS:  # its tags name the satellite too
        return first
    if first in LANDSATS:
        others = [sensor for sensor in others if sensor is not LANDSAT]
    return None if others else first


@cache
def sensor_named(name: str | None) -> Sensor | None:
    """The sensor of a scene whose `sensor` is this name, such as hls-l30 or landsat-8."""
    return next((sensor for sensor in SENSORS if sensor.name == name), sensor_in(name or ""))


def family_of(name: str | None) -> str | None:
    """One name for landsat-8, landsat-9 and landsat-8/9."""
    sensor = sensor_named(name)
    return sensor.name if sensor else name
