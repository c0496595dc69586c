"""Telling the versions of one observation apart by the product's name."""

import re
from dataclasses import dataclass

_LANDSAT_NAME = re.compile(
    r"(?P<sensor_and_level>L[COTE]\d\d_L[12])\w\w_(?P<place_and_day>\d{6}_\d{8})"
    r"_(?P<processed>\d{8})"
)
_SENTINEL_2_NAME = re.compile(
    r"(?P<satellite>S2[A-D])_MSI(?P<level>L1C|L2A)_(?P<sensed>\d{8}T\d{6})_N(?P<baseline>\d{4})"
    r"_R\d+_(?P<tile>T\w{5})_(?P<processed>\d{8}T\d{6})"
)
_DATASTRIP_START = re.compile(r"_S\d{8}T\d{4}")


@dataclass(frozen=True)
class Version:
    """A scene's `acquisition` and `processing`. Both are empty if its name does not tell."""

    acquisition: str = ""
    processing: str = ""


def landsat_version(product_name: str) -> Version:
    """The version that a Landsat product's name stands for."""
    match = _LANDSAT_NAME.search(product_name)
    if not match:
        return Version()
    acquisition = "_".join(match.group("sensor_and_level", "place_and_day"))
    return Version(acquisition, match["processed"])


def sentinel_2_version(product_name: str, datastrip: str) -> Version:
    """The version that a Sentinel-2 product's name and datastrip id stand for.

    Where a datastrip ends, a tile comes as two halves with almost the same name. The minute at
    which each datastrip starts tells them apart.
    """
    match = _SENTINEL_2_NAME.search(product_name)
    start = _DATASTRIP_START.search(datastrip)
    if not match:
        return Version()
    acquisition = "_".join(match.group("satellite", "level", "sensed", "tile"))
    if start:
        acquisition += start[0]
    return Version(acquisition, "_".join(match.group("baseline", "processed")))


def without_level(acquisition: str) -> str:
    """What the products of one observation share, whatever their level of processing."""
    return re.sub(r"_L(1C|2A|1|2)_", "_", acquisition, count=1)
