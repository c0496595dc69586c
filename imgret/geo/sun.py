"""Where the Sun stands when a satellite passes."""

import datetime
import math

# The local solar time, in hours, at which each satellite crosses the equator by day.
SENTINEL_2_OVERPASS = 10.5
LANDSAT_OVERPASS = 10.2

_TILT = math.radians(23.44)
_ECCENTRICITY = 0.0167
_PERIHELION_DAY = 4
# The Sun's ecliptic longitude at perihelion.
_PERIHELION_LONGITUDE = math.radians(283.0)
_YEAR_DAYS = 365.25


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
