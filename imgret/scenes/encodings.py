"""The ways in which tools store reflectance, and what names and numbers say of each."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from imgret.geo.sun import LANDSAT_OVERPASS, overpass_time, sun_elevation
from imgret.io.dates import date_in_name
from imgret.scenes.levels import Levels
from imgret.scenes.model import NIGHT_ELEVATION, OFFSET_START, Scaling, Scene
from imgret.scenes.sensors import SHORT_WAVE, TEN_THOUSANDTH, whole_word

# Sentinel-2 adds 1000 to its numbers from this processing baseline on.
OFFSET_BASELINE = 4

# Reflectance outside the short-wave bands. Snow under a low sun has a median of up to 1.5, and
# even glint stays below 2.5 in all but a few pixels. The darkest land passes a hundredth of that.
_HIGHEST_MIDDLE = 1.6
_HIGHEST_PEAK = 2.5
_LOWEST_PEAK = 0.025
# The sunlit side of a cloud.
_USUAL_PEAK = 1.7
# Lava that fills a patch can take the short-wave bands this far.
_HIGHEST_SHORT_WAVE = 10
# Correcting for the air can take dark water a little below zero.
_LOWEST_MIDDLE = -0.03
# Not even a sheet of cloud is brighter than this in swir22 at its darkest.
_HIGHEST_FLOOR = 0.6


@dataclass(frozen=True)
class Encoding:
    """One way to store reflectance.

    Attributes:
        scaling: Its origin says who stores it so.
        dip: How far below zero the short-wave bands may go, and half as far as the others may.
        needs_name: Whether it is too rare to be inferred from numbers alone.
    """

    scaling: Scaling
    dip: float = math.inf
    needs_name: bool = False

    def fits(self, levels: Levels) -> bool:
        """Whether it turns these numbers into a possible reflectance."""
        value = self.scaling.value
        for role, level in levels.bands.items():
            is_short_wave = role in SHORT_WAVE
            highest = _HIGHEST_SHORT_WAVE if is_short_wave else _HIGHEST_MIDDLE
            if not _LOWEST_MIDDLE <= value(level.middle) <= highest:
                return False
            if value(level.floor) < -self.dip * (1 if is_short_wave else 2):
                return False
            if not is_short_wave and not self._fits_peak(value(level.peak), levels):
                return False
        return True

    def _fits_peak(self, peak: float, levels: Levels) -> bool:
        # Whole numbers that are so small may be ten-thousandths, of the sea or of the night.
        may_be_dark = self.scaling.scale == 1 or (levels.are_whole and self is not PERCENT)
        return peak <= _HIGHEST_PEAK and (may_be_dark or peak > _LOWEST_PEAK)

    def is_likely(self, levels: Levels) -> bool:
        """Whether it leaves something that is neither lava nor bright cloud."""
        swir22 = levels.bands.get("swir22")
        return not swir22 or self.scaling.value(swir22.floor) <= _HIGHEST_FLOOR

    def is_usual(self, levels: Levels) -> bool:
        """Whether it gives the brightness of most scenes, and not that of snow under a low sun."""
        return all(
            self.scaling.value(level.middle) <= 1
            and (role in SHORT_WAVE or self.scaling.value(level.peak) <= _USUAL_PEAK)
            for role, level in levels.bands.items()
        )


REFLECTANCE = Encoding(Scaling(1.0, 0.0, "reflectance as it is"))
PERCENT = Encoding(
    Scaling(0.01, 0.0, "per cent, as satpy writes; radiance would have to be converted first")
)
WITHOUT_OFFSET = Encoding(
    Scaling(
        TEN_THOUSANDTH,
        0.0,
        "no offset, as in Earth Engine's HARMONIZED collections and Sentinel-2 before 2022",
    )
)
WITH_OFFSET = Encoding(
    Scaling(
        TEN_THOUSANDTH,
        -0.1,
        "Sentinel-2's offset, as in ESA's products that were made or reprocessed since 2022",
    ),
    dip=0.01,
)
LANDSAT_LEVEL_2 = Encoding(Scaling(2.75e-5, -0.2, "Landsat level 2"), dip=0.05)
FULL_RANGE = Encoding(
    Scaling(1 / 65535, 0.0, "Copernicus Browser's 16-bit raw bands"), needs_name=True
)
# The same for all of Landsat 8 and 9, before the division by the sun's height.
_LEVEL_1_SCALE = 2e-5
_LEVEL_1_OFFSET = -0.1

_RAW_DOWNLOAD = re.compile(r"\(raw\)", re.IGNORECASE)
# The Browser starts every name with the days that were searched.
BROWSER_PERIOD = re.compile(r"\d{4}-\d\d-\d\d-00[_:]00_\d{4}-\d\d-\d\d-23[_:]59_")
# The Sun is twelve times as bright in near infrared as in swir22, and so is radiance. As
# reflectance, only snow and water are so much darker there.
_RADIANCE_RATIO = 0.1
_HARMONISED = re.compile(r"(?<!non.)(?<!not.)(?<!non)(?<!un)harmoni[sz]ed", re.IGNORECASE)
_BASELINE = whole_word(r"N(0[2-9])\d\d|PROCESSING_BASELINE=(\d+)\.\d+")
# ESA's own band files are named by tile and time of sensing.
_ESA_BAND_FILE = whole_word(r"T\d\d[A-Z]{3}_(\d{8})T\d{6}_B\w\w")
_LEVEL_1 = whole_word(r"(c0?2)?l1(tp|gt|gs)?|level.?1")
_LEVEL_2 = whole_word(r"(c0?2)?l2(sp|sr)?|level.?2|sr_b\d")


def landsat_level_1(scene: Scene) -> Encoding | None:
    """By the sun's height at the usual overpass. None without a place and a date."""
    grid = scene.grid
    elevation = scene.sun_elevation
    if elevation is None:
        if not (scene.date and grid.on_earth):
            return None
        lon, lat = map(float, grid.to_degrees(grid.width / 2, grid.height / 2))
        elevation = sun_elevation(lon, lat, scene.date, overpass_time(lat, LANDSAT_OVERPASS))
    height = math.sin(math.radians(elevation)) if elevation > NIGHT_ELEVATION else 1.0
    origin = f"Landsat 8 or 9 level 1, with the sun at {elevation:.0f} degrees"
    scaling = Scaling(_LEVEL_1_SCALE / height, _LEVEL_1_OFFSET / height, origin)
    return Encoding(scaling, dip=WITH_OFFSET.dip, needs_name=True)


def is_raw_download(names: Sequence[str]) -> bool:
    """Whether it is one of Copernicus Browser's, which span their data type from 0 to 1."""
    return any(map(_RAW_DOWNLOAD.search, names))


def looks_like_radiance(levels: Levels) -> bool:
    """Its numbers have the size of per cent."""
    swir22 = levels.bands.get("swir22")
    brightest = max((level.middle for level in levels.bands.values()), default=0)
    return swir22 is not None and swir22.middle < _RADIANCE_RATIO * brightest


def of_baseline(baseline: float, origin: str) -> Scaling:
    """The scaling of Sentinel-2 products of a processing baseline."""
    return replace(_of_baseline(baseline).scaling, origin=origin)


def _of_baseline(baseline: float) -> Encoding:
    return WITH_OFFSET if baseline >= OFFSET_BASELINE else WITHOUT_OFFSET


def named_for_sentinel_2(names: Sequence[str]) -> Encoding | None:
    # Earth Engine's ids keep the baseline of a product whose offset it has taken off.
    if any(map(_HARMONISED.search, names)):
        return WITHOUT_OFFSET
    for name in names:
        if match := _BASELINE.search(name):
            return _of_baseline(int(match[1] or match[2]))
    # An older one may have been reprocessed, or not.
    days = (date_in_name(match[1]) for match in map(_ESA_BAND_FILE.search, names) if match)
    return WITH_OFFSET if any(day and day >= OFFSET_START for day in days) else None


def named_landsat_level(names: Sequence[str]) -> int | None:
    for name in names:
        # The tags of a level-2 product name the level-1 product that it was made from.
        if _LEVEL_2.search(name):
            return 2
        if _LEVEL_1.search(name):
            return 1
    return None
