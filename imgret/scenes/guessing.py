"""What one scene's names and numbers say of a scaling that it does not declare."""

import math
from collections.abc import Sequence
from dataclasses import replace

from imgret.errors import SceneError
from imgret.scenes import encodings
from imgret.scenes.encodings import (
    FULL_RANGE,
    LANDSAT_LEVEL_2,
    PERCENT,
    REFLECTANCE,
    WITH_OFFSET,
    WITHOUT_OFFSET,
    Encoding,
)
from imgret.scenes.given import Calibration
from imgret.scenes.levels import Levels, levels_of
from imgret.scenes.model import NO_VALID_PIXEL, Band, Guess, Scaling, Scene
from imgret.scenes.sensors import LANDSATS, SENTINEL_2, SHORT_WAVE, TM, sensor_named

# Water and deep shadow reflect almost nothing in either short-wave band, so with Sentinel-2's
# offset both floors lie just above 1000. None of 697 real frames without it has both so low and
# neither lower; three have them below the second limit.
_FLOORS_THAT_SHOW_OFFSET = (970, 1150)
_FLOORS_THAT_HINT_AT_OFFSET = (950, 1400)


def guess_scaling(
    scene: Scene, bands: Sequence[Band], dtype: str, names: Sequence[str], given: Calibration
) -> Guess:
    """Weigh every encoding that the scene's sensor may have.

    Args:
        scene: For its sensor, place and date.
        bands: Its optical bands that have no scale.
        dtype: Their data type.
        names: Its name, tags and folders, the most telling first.
        given: Numbers in it are taken as remembered.
    """
    named = named_encoding(scene, dtype, names)
    candidates = _candidates(scene, bands, dtype)
    levels = levels_of(bands)
    guess = _weighed(candidates, named, levels, given)
    if levels.bands and (guess.certain or guess.named or guess.shown):
        return guess
    levels = levels_of(bands, thorough=True)
    if not levels.bands and levels.is_complete:
        raise SceneError(NO_VALID_PIXEL)
    return _weighed(candidates, named, levels, given)


def named_encoding(scene: Scene, dtype: str, names: Sequence[str]) -> Encoding | None:
    sensor = sensor_named(scene.sensor)
    is_download = encodings.is_raw_download(names) or any(
        map(encodings.BROWSER_PERIOD.search, names)
    )
    if dtype == "uint16" and is_download:
        return FULL_RANGE
    if sensor not in LANDSATS:
        return encodings.named_for_sentinel_2(names) if sensor in (SENTINEL_2, None) else None
    level = encodings.named_landsat_level(names)
    if level == 1:
        return None if sensor is TM else encodings.landsat_level_1(scene)
    return LANDSAT_LEVEL_2 if level else None


def completed(
    given: Calibration, possible: Sequence[Scaling] = (), named: Scaling | None = None
) -> Scaling | None:
    """The user's numbers. Either alone takes the other from what the file is known to be."""
    if given.scale is not None and given.offset is not None:
        return Scaling(given.scale, given.offset, "--scale and --offset")
    if given.scale is not None:
        alike = [one for one in possible if math.isclose(one.scale, given.scale)]
        known = named if named in alike else alike[0] if len(alike) == 1 else None
        if known and known.offset:
            return Scaling(given.scale, known.offset, "--scale, with the offset that goes with it")
        return Scaling(given.scale, 0.0, "--scale")
    if given.offset is None or not possible:
        return None
    usual = next((one for one in possible if one.offset == given.offset), possible[0])
    return Scaling(usual.scale, given.offset, "--offset")


def _candidates(scene: Scene, bands: Sequence[Band], dtype: str) -> list[Encoding]:
    sensor = sensor_named(scene.sensor)
    # Short-wave bands from an unknown sensor are most likely from one of these two.
    may_be_either = sensor is None and any(band.role in SHORT_WAVE for band in bands)
    candidates = [REFLECTANCE] if dtype.startswith("float") else []
    candidates += [WITHOUT_OFFSET, PERCENT]
    if sensor is SENTINEL_2 or may_be_either:
        candidates.append(WITH_OFFSET)
    if sensor in LANDSATS or may_be_either:
        candidates.append(LANDSAT_LEVEL_2)
        if sensor is not TM and (level_1 := encodings.landsat_level_1(scene)):
            candidates.append(level_1)
    if dtype == "uint16" and (sensor or may_be_either):
        candidates.append(FULL_RANGE)
    return candidates


def _weighed(
    candidates: Sequence[Encoding], named: Encoding | None, levels: Levels, given: Calibration
) -> Guess:
    fitting = [one for one in candidates if one.fits(levels)]
    possible = [one for one in fitting if one.is_likely(levels) or one == named] or fitting
    # A dark scene's full range cannot be told from ten-thousandths, which are far more common.
    is_usual = WITHOUT_OFFSET in possible and WITHOUT_OFFSET.is_usual(levels)
    is_rare = is_usual and FULL_RANGE in possible and named is not FULL_RANGE
    if is_rare:
        possible.remove(FULL_RANGE)
    scalings = tuple(one.scaling for one in possible)

    remembered = completed(given, scalings, named.scaling if named else None)
    if remembered and remembered not in (one.scaling for one in candidates):
        # Numbers of the user's own, which no tool's names speak of.
        own = Encoding(remembered)
        if own.fits(levels) and (own.is_likely(levels) or not possible):
            return Guess((remembered,), certain=remembered, remembered=remembered)
    is_certain = len(possible) == 1 and not possible[0].needs_name
    if possible == [PERCENT] and encodings.looks_like_radiance(levels):
        is_certain = False
    guess = Guess(
        possible=scalings,
        certain=scalings[0] if is_certain else None,
        named=named.scaling if named and named in possible else None,
        remembered=remembered if remembered in scalings else None,
        rare=FULL_RANGE.scaling if is_rare and not named else None,
    )
    if WITH_OFFSET not in possible:
        return guess
    return replace(
        guess,
        shown=WITH_OFFSET.scaling if _has_floors(levels, _FLOORS_THAT_SHOW_OFFSET) else None,
        hinted=WITH_OFFSET.scaling if _has_floors(levels, _FLOORS_THAT_HINT_AT_OFFSET) else None,
    )


def _has_floors(levels: Levels, limits: tuple[float, float]) -> bool:
    low, high = limits
    short_wave = [levels.bands.get(role) for role in SHORT_WAVE]
    return all(level and low <= level.floor <= high for level in short_wave)
