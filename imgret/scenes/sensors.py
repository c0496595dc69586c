"""What each sensor calls its bands. Adding a sensor means adding an entry to `SENSORS`.

A label is what a file or a user calls a band, such as B04. A role is its common name, such as red.
"""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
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
_SHARED_RESOLUTION = 20

_SYNONYMS = {
    "swir1": "swir16",
    "swir2": "swir22",
    "nearinfrared": "nir",
    "narrownir": "nir08",
    "nirnarrow": "nir08",
    "nirbroad": "nir",
    "coastalaerosol": "coastal",
    "panchromatic": "pan",
    "r": "red",
    "g": "green",
    "b": "blue",
}
# B4, B04, band_4, SR_B4, B8A.
_BAND_NUMBER = re.compile(r"(?:sr_?|toa_?)?b(?:and)?_?0?(8a|\d\d?)(?![a-z0-9])")
_POLARISATION = re.compile(r"(?<![a-z])(vv|vh|hh|hv)$")


@dataclass(frozen=True)
class Sensor:
    """A sensor's band numbers, and how its files are calibrated when they do not say.

    Attributes:
        name: What imgret calls it.
        name_pattern: A regular expression for the word that marks it in a file's name or tags.
        roles: The role of each band number.
        scale: Its usual scale, if all its products share one.
        offset: Its usual offset.
        fill: The stored number that means no data.
        resolution: The metres a pixel that a new archive of its scenes gets.
        folds: Whether pixels that are over its range may read as fill, or as a low number.
    """

    name: str
    name_pattern: str
    roles: Mapping[str, str]
    scale: float | None = None
    offset: float = 0.0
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

# Offsets and fills reach an archive's layout JSON, where 0 and 0.0 are different texts.
SENTINEL_2 = Sensor(
    name="sentinel-2",
    name_pattern=r"sentinel.?2[a-d]?|s2[a-d]?|t\d\d[c-x][a-z]{2}",
    roles=_MSI,
    scale=TEN_THOUSANDTH,
    offset=0,
    fill=0,
    resolution=_SHARED_RESOLUTION,
)
# The first match wins. Sentinel-2 is last because HLS names hold its tile codes too.
SENSORS = (
    Sensor(
        name="hls-s30",
        name_pattern=r"hls\.s30",
        roles=_MSI,
        scale=TEN_THOUSANDTH,
        offset=0,
        fill=COMMON_FILL,
        resolution=_SHARED_RESOLUTION,
    ),
    Sensor(
        name="hls-l30",
        name_pattern=r"hls\.l30",
        roles=_OLI,
        scale=TEN_THOUSANDTH,
        offset=0,
        fill=COMMON_FILL,
        resolution=_SHARED_RESOLUTION,
        folds=True,
    ),
    Sensor(
        name="landsat-8/9",
        name_pattern=r"l[co]0?[89]\d*|l[89]|landsat.?[89](-9)?",
        roles=_OLI,
        offset=0,
        fill=0,
        resolution=_SHARED_RESOLUTION,
        folds=True,
    ),
    Sensor(
        name="landsat-4/7",
        name_pattern=r"l[te]0?[457]\d*|l[457]|landsat.?[457]",
        roles=_TM,
        offset=0,
        fill=0,
        resolution=_SHARED_RESOLUTION,
        folds=True,
    ),
    Sensor(name="modis", name_pattern=r"m[oyc]d(09|43)\w\w", roles=_MODIS, scale=TEN_THOUSANDTH),
    Sensor(name="sentinel-1", name_pattern=r"s1[a-d]|sentinel.?1[a-d]?", roles={}, fill=0),
    SENTINEL_2,
)
_AS_WHOLE_WORDS = [
    (re.compile(rf"(?<![a-z0-9])({sensor.name_pattern})(?![a-z0-9])", re.IGNORECASE), sensor)
    for sensor in SENSORS
]
_ONLY_MSI_NUMBERS = {"8a", "12"}


def band_number(label: str) -> str | None:
    """The number in a label such as B04 or B8A, in lower case and without a leading zero."""
    match = _BAND_NUMBER.match(label.strip().lower())
    return match[1] if match else None


def sensor_of(names: str, labels: Iterable[str] = ()) -> Sensor | None:
    """The sensor that band labels or, failing those, a product's name or tags point to."""
    labels = list(labels)
    named = next((sensor for pattern, sensor in _AS_WHOLE_WORDS if pattern.search(names)), None)
    if any(band_number(label) in _ONLY_MSI_NUMBERS for label in labels):
        return named if named and named.roles is _MSI else SENTINEL_2
    if named:
        return named
    # Landsat spells its numbers without a leading zero.
    if any(re.fullmatch(r"B0\d", label) for label in labels):
        return SENTINEL_2
    return None


@cache
def sensor_named(name: str | None) -> Sensor | None:
    """The sensor of a scene whose `sensor` is this name, such as hls-l30 or landsat-8."""
    return next((sensor for sensor in SENSORS if sensor.name == name), sensor_of(name or ""))


def role_of(label: str, sensor: Sensor | None = None) -> str | None:
    """The role of a band called `label`, if it has one. A band number needs the sensor."""
    number = band_number(label)
    if number and sensor:
        return sensor.roles.get(number)
    # Digital Earth Australia's labels are such as nbart_red.
    plain = re.sub(r"[^a-z0-9]", "", label.lower()).removeprefix("nbart")
    plain = _SYNONYMS.get(plain, plain)
    if plain in OPTICAL_ROLES:
        return plain
    polarisation = _POLARISATION.search(label.lower())
    return polarisation[1] if polarisation else None


def roles_of(labels: Iterable[str]) -> tuple[str, ...]:
    """The roles for the labels given to --bands.

    Band numbers are taken as Sentinel-2's. A label with no known role is its own role.
    """
    return tuple(role_of(label, SENTINEL_2) or label.strip().lower() for label in labels)
