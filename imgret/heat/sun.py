"""The sunlight that turned a scene's radiance into reflectance."""

import datetime
import math
from dataclasses import dataclass

from imgret.geo.sun import (
    LANDSAT_OVERPASS,
    SENTINEL_2_OVERPASS,
    overpass_time,
    sun_distance,
    sun_elevation,
)
from imgret.scenes.model import NIGHT_ELEVATION, Scene
from imgret.scenes.sensors import sensor_named


@dataclass(frozen=True)
class Band:
    """A band's centre in µm, and the Sun's irradiance in it at 1 AU, in W/m²/µm."""

    micrometres: float
    irradiance: float


@dataclass(frozen=True)
class SwirBands:
    swir16: Band
    swir22: Band


# Sentinel-2A's irradiances are those of its products' metadata. Landsat's follow from the radiance
# and reflectance factors of an MTL file; those of ETM+ stand for TM too.
MSI = SwirBands(Band(1.614, 245.6), Band(2.202, 85.25))
OLI = SwirBands(Band(1.609, 238.8), Band(2.201, 80.5))
TM = SwirBands(Band(1.65, 221.6), Band(2.21, 81.4))
# Any other sensor is taken to be like Sentinel-2's.
_LANDSATS = {
    "hls-l30": (OLI, LANDSAT_OVERPASS),
    "landsat-8/9": (OLI, LANDSAT_OVERPASS),
    "landsat-4/7": (TM, LANDSAT_OVERPASS),
    "landsat": (OLI, LANDSAT_OVERPASS),
}


@dataclass(frozen=True)
class Sunlight:
    """What is needed to turn a scene's reflectance back into radiance.

    Attributes:
        height: What the reflectance was divided by: the sine of the sun's elevation, or 1.
        distance: From the Earth to the Sun, in astronomical units.
    """

    bands: SwirBands = MSI
    height: float = 1.0
    distance: float = 1.0

    @classmethod
    def of(cls, bands: SwirBands, elevation: float, date: datetime.date | None) -> "Sunlight":
        """For a sun so many degrees high. At night reflectance is not divided by its sine."""
        height = math.sin(math.radians(elevation)) if elevation > NIGHT_ELEVATION else 1.0
        return cls(bands, height, sun_distance(date) if date else 1.0)

    def radiance(self, band: Band) -> float:
        """The radiance, in W/m²/sr/µm, that reads as a reflectance of 1."""
        return band.irradiance * self.height / (math.pi * self.distance**2)


def sunlight_of(scene: Scene, lon: float, lat: float) -> Sunlight | None:
    """By the scene's metadata or else, at a place, by its date and its sensor's usual overpass."""
    sensor = sensor_named(scene.sensor)
    bands, at_equator = _LANDSATS.get(sensor.name if sensor else "", (MSI, SENTINEL_2_OVERPASS))
    elevation = scene.sun_elevation
    if elevation is None:
        if scene.date is None or math.isnan(lat):
            return None
        elevation = sun_elevation(lon, lat, scene.date, overpass_time(lat, at_equator))
    return Sunlight.of(bands, elevation, scene.date)
