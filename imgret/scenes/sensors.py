"""What each sensor calls its bands. Adding a sensor means adding a row to `SENSORS`."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

RGB = ("red", "green", "blue")
DEFAULT_ROLES = ("blue", "green", "red", "nir08", "swir16", "swir22")
SKIPPED = ("-", "_")
STAND_INS = {"nir08": "nir", "nir": "nir08"}
OPTICAL_ROLES = (
    "coastal", "blue", "green", "red", "rededge1", "rededge2", "rededge3",
    "nir", "nir08", "nir09", "cirrus", "swir16", "swir22", "pan",
)  # fmt: skip
_SYNONYMS = {
    "swir1": "swir16", "swir2": "swir22", "nearinfrared": "nir", "narrownir": "nir08", "nirnarrow": "nir08",
    "nirbroad": "nir", "coastalaerosol": "coastal", "panchromatic": "pan", "r": "red", "g": "green", "b": "blue",
}  # fmt: skip


@dataclass(frozen=True)
class Sensor:
    """A sensor's band numbers, and how its files are calibrated when they do not say."""

    name: str
    file_names: str
    roles: Mapping[str, str]
    scale: float | None = None
    offset: float = 0.0
    fill: float | None = None
    resolution: float | None = None


def _numbered(roles: str) -> dict[str, str]:
    return {str(number): role for number, role in enumerate(roles.split(), 1) if role != "-"}


_MSI = _numbered("coastal blue green red rededge1 rededge2 rededge3 nir nir09 cirrus swir16 swir22") | {"8a": "nir08"}
_OLI = _numbered("coastal blue green red nir08 swir16 swir22 pan cirrus")
_TM = _numbered("blue green red nir swir16 - swir22 pan")

SENTINEL_2 = Sensor("sentinel-2", r"sentinel.?2[a-d]?|s2[a-d]?|t\d\d[c-x][a-z]{2}", _MSI, 1e-4, 0, 0, 20)
SENSORS = (
    Sensor("hls-s30", r"hls\.s30", _MSI, 1e-4, 0, -9999, 20),
    Sensor("hls-l30", r"hls\.l30", _OLI | {"8": "pan"}, 1e-4, 0, -9999, 20),
    Sensor("landsat-8/9", r"l[co]0?[89]\d*|l[89]|landsat.?[89](-9)?", _OLI, None, 0, 0, 20),
    Sensor("landsat-4/7", r"l[te]0?[457]\d*|l[457]|landsat.?[457]", _TM, None, 0, 0, 20),
    Sensor("modis", r"m[oyc]d(09|43)\w\w", _numbered("red nir08 blue green - swir16 swir22"), 1e-4),
    Sensor("sentinel-1", r"s1[a-d]|sentinel.?1[a-d]?", {}, fill=0),
    SENTINEL_2,
)
_PATTERNS = [(re.compile(rf"(?<![a-z0-9])({s.file_names})(?![a-z0-9])", re.IGNORECASE), s) for s in SENSORS]
_BAND_NUMBER = re.compile(r"(?:sr_?|toa_?)?b(?:and)?_?0?(8a|\d\d?)(?![a-z0-9])")


def band_number(label: str) -> str | None:
    match = _BAND_NUMBER.match(label.strip().lower())
    return match[1] if match else None


def sensor_of(names: str, labels: Iterable[str] = ()) -> Sensor | None:
    """The sensor that band labels or, failing those, a product's name or tags point to."""
    labels = list(labels)
    numbers = {band_number(label) for label in labels}
    named = next((sensor for pattern, sensor in _PATTERNS if pattern.search(names)), None)
    # Only Sentinel-2 has these bands. Landsat spells its numbers without a leading zero.
    if numbers & {"8a", "12"}:
        return named if named and named.roles is _MSI else SENTINEL_2
    return named or (SENTINEL_2 if any(re.fullmatch(r"B0\d", label) for label in labels) else None)


def role_of(label: str, sensor: Sensor | None = None) -> str | None:
    """The common name of a band called `label`, if it has one."""
    number = band_number(label)
    if number and sensor:
        return sensor.roles.get(number)
    plain = re.sub(r"[^a-z0-9]", "", label.lower()).removeprefix("nbart")
    plain = _SYNONYMS.get(plain, plain)
    if plain in OPTICAL_ROLES:
        return plain
    match = re.search(r"(?<![a-z])(vv|vh|hh|hv)$", label.lower())
    return match[1] if match else None


def roles_of(labels: Iterable[str]) -> tuple[str, ...]:
    """Roles for the names given to --bands. Band numbers are Sentinel-2's; other names stay as they are."""
    return tuple(role_of(label, SENTINEL_2) or label.strip().lower() for label in labels)
