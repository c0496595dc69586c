"""What files and users call bands. A label is such as B04, SR_B4 or "Near Infrared"."""

import re
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from imgret.scenes.clouds import MASKS
from imgret.scenes.sensors import (
    LANDSAT,
    LANDSATS,
    MODIS,
    OLI,
    OPTICAL_ROLES,
    SENTINEL_2,
    TM,
    Sensor,
    sensor_in,
    whole_word,
)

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
# B4, B04, band_4, SR_B4, sur_refl_b04, B8A.
_NUMBERED = r"(?:sr_?|toa_?|sur_refl_)?b(?:and[_ ]?|_)?0?(?P<number>8a|\d\d?)"
_NAMED = r"coastal|blue|green|rededge[123]|red|nir0[89]|nir|swir(?:16|22|_?[12])|vv|vh|hh|hv"
_NUMBER = whole_word(_NUMBERED)
_LABEL = whole_word(rf"(?P<label>{_NUMBERED}|{_NAMED}|{'|'.join(MASKS)})(?:_(?P<metres>[1-6]0)m)?")
_POLARISATION = re.compile(r"(?<![a-z])(vv|vh|hh|hv)$")
_ONLY_SENTINEL_2 = {"8a", "12"}
# The numbers of near infrared and the short-wave bands on Landsat 8 and 9, and on 4 to 7.
_LANDSAT_INFRARED = ({"5", "6", "7"}, {"4", "5", "7"})
# Sentinel-2 and Landsat 8 agree on these.
_VISIBLE = {"1", "2", "3", "4"}


class Mention(NamedTuple):
    """A band's label within a longer text, and the pixel size that follows it, or 0."""

    before: str
    label: str
    metres: int
    after: str


def mentions(text: str) -> Iterator[Mention]:
    for match in _LABEL.finditer(text):
        before, after = text[: match.start()], text[match.end() :]
        yield Mention(before, match["label"], int(match["metres"] or 0), after)


def band_number(label: str) -> str | None:
    """The number with which a label starts, in lower case and without a leading zero."""
    match = _NUMBER.match(label.strip())
    return match["number"].lower() if match else None


def band_numbers(labels: Iterable[str]) -> set[str]:
    return set(filter(None, map(band_number, labels)))


def role_of(label: str, sensor: Sensor | None = None) -> str | None:
    """The role of a band or a mask called `label`, if it has one. A number needs the sensor."""
    if number := band_number(label):
        return sensor.roles.get(number) if sensor else None
    if label.lower() in MASKS:
        return label.lower()
    # Digital Earth Australia's labels are such as nbart_red.
    plain = re.sub(r"[^a-z0-9]", "", label.lower()).removeprefix("nbart")
    plain = _SYNONYMS.get(plain, plain)
    if plain in OPTICAL_ROLES:
        return plain
    polarisation = _POLARISATION.search(label.lower())
    return polarisation[1] if polarisation else None


def may_be_landsat_infrared(labels: Iterable[str]) -> bool:
    """Whether these would include the three bands of heat, if they were some Landsat's."""
    numbers = band_numbers(labels)
    return any(infrared <= numbers for infrared in _LANDSAT_INFRARED)


def sensor_of(names: Iterable[str], labels: Collection[str] = ()) -> Sensor | None:
    """The sensor that band labels leave no doubt of, or else the first of some names tells.

    Args:
        names: Such as a file's name, its tags and its folders' names, the most telling first.
        labels: Those of its bands.
    """
    named = next(filter(None, map(sensor_in, names)), None)
    numbers = band_numbers(labels)
    spelling = " ".join(labels).lower()
    if numbers & _ONLY_SENTINEL_2:
        return named if named and named.roles is SENTINEL_2.roles else SENTINEL_2
    if "sur_refl_b" in spelling:
        return MODIS
    if re.search(r"\bsr_b", spelling) and named not in LANDSATS:
        named = LANDSAT
    # A folder may be named for one Landsat and hold the scenes of several.
    if named is LANDSAT or (named in LANDSATS and re.search(r"s[rt]_b6|st_b10", spelling)):
        return _which_landsat(numbers, spelling)
    if named:
        return named
    if {"5", "6", "7", "10"} <= numbers:  # whoever takes Sentinel-2's 10 takes its 12 too
        return OLI
    # Landsat's own files have no leading zeros, and HLS leaves out its panchromatic band 8.
    is_padded = re.search(r"\bb0\d", spelling)
    if {"8", "11"} <= numbers or (is_padded and ("8" in numbers or numbers <= _VISIBLE)):
        return SENTINEL_2
    return None


def _which_landsat(numbers: set[str], spelling: str) -> Sensor:
    """Band 6 is short-wave on Landsat 8 and 9. Before them it was thermal, and 1 was blue."""
    if "st_b6" in spelling or "vcid" in spelling or numbers == {"1", "2", "3", "4", "5", "7"}:
        return TM
    has_short_wave_6 = "sr_b6" in spelling or ("6" in numbers and "1" not in numbers)
    if has_short_wave_6 or "st_b10" in spelling or numbers & {"9", "10", "11"}:
        return OLI
    return LANDSAT
