"""The sunlight that turned a scene's radiance into reflectance."""

import datetime
import math
from dataclasses import dataclass

from imgret.scenes.model import NIGHT_ELEVATION, Scene
from imgret.scenes.sensors import sensor_named

# The local solar time, in hours, at which each satellite crosses the equator by day.
SENTINEL_2_OVERPASS = 10.5
LANDSAT_OVERPASS = 10.2

_TILT = math.radians(23.44)
_ECCENTRICITY = 0.0167
_PERIHELION_DAY = 4
# The Sun's ecliptic longitude at perihelion.
_PERIHELION_LONGITUDE = math.radians(283.0)
_YEAR_DAYS = 365.25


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


def sun_distance(date: datetime.date) -> float:
    """From the Earth to the Sun, in astronomical units."""
    return 1 - _ECCENTRICITY * math.cos(_mean_anomaly(date))


def sun_elevation(lon: float, lat: float, date: datetime.date, solar_time: float) -> float:
    """The sun's elevation in degrees, good to about one.

    Args:
        lon: With `solar_time`, it fixes the moment within `date`.
        lat: In degrees.
        date: The day in UTC.
        solar_time: The local mean solar time, in hours.
    """
    day_share = (solar_time - lon / 15) % 24 / 24
    anomaly = _mean_anomaly(date) + math.tau * (day_share - 0.5) / _YEAR_DAYS
    ahead = 2 * _ECCENTRICITY * math.sin(anomaly)
    longitude = _PERIHELION_LONGITUDE + anomaly + ahead
    declination = math.asin(math.sin(_TILT) * math.sin(longitude))
    equation_of_time = math.tan(_TILT / 2) ** 2 * math.sin(2 * longitude) - ahead
    hour_angle = math.radians(15 * (solar_time - 12)) + equation_of_time
    latitude = math.radians(lat)
    sine = math.sin(latitude) * math.sin(declination)
    sine += math.cos(latitude) * math.cos(declination) * math.cos(hour_angle)
    return math.degrees(math.asin(max(-1.0, min(sine, 1.0))))


def overpass_time(lat: float, at_equator: float) -> float:
    """The local solar time of a daytime pass, which comes later the further north it is."""
    # Sentinel-2's and Landsat's orbits lean about 8.4 degrees from the poles.
    lean = math.tan(math.radians(lat)) * math.tan(math.radians(8.4))
    return at_equator + math.degrees(math.asin(max(-1.0, min(lean, 1.0)))) / 15


def _mean_anomaly(date: datetime.date) -> float:
    return math.tau * (date.timetuple().tm_yday - _PERIHELION_DAY) / _YEAR_DAYS
