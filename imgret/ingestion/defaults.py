"""The settings of a new archive, from all the sources of its first run, whatever their order."""

import math
import os
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from statistics import median_low

import numpy as np

from imgret.errors import InputError, SceneError
from imgret.features.extractor import DEFAULT, canonical_name, load_extractor, model_digest
from imgret.geo.tiling import MAX_ENLARGEMENT
from imgret.ingestion.describing import Opened
from imgret.options.ingest import MIN_TILE, SourceOptions
from imgret.scenes.given import Calibration
from imgret.scenes.infrared import infrared_bands
from imgret.scenes.levels import sample_numbers
from imgret.scenes.model import Band, Scene
from imgret.scenes.sensors import (
    DEFAULT_ROLES,
    OPTICAL_ROLES,
    SENTINEL_2,
    SHARED_RESOLUTION,
    family_of,
    is_unnamed,
    sensor_named,
)
from imgret.tiles.settings import Settings

# 1.3 km at 20 m: a crater with its surroundings.
TILE_SIZE = 64
# The network's time grows with the area of a chip.
MAX_CHIP_SIZE = 128
# A chip has no cells, and the network's time goes to these further views instead. They help rare
# kinds most, and one off the square more than a second quarter turn.
CHIP_TURNS = (90, 225)
# Metres, with room for rounding. Infrared of an unknown sensor at such a size is taken for
# Sentinel-2's or Landsat's, so that every export of a scene is cut into the same tiles.
SHARED_PIXEL_SIZES = (9, 31)
# The stretch for bands of unknown meaning is read off this many files. It leaves out this
# percentage of values at each end, and then adds this share of the range.
RANGE_SAMPLE = 24
RANGE_TAIL = 0.5
RANGE_MARGIN = 0.05


def new_settings(
    opened: Sequence[Opened], options: SourceOptions, *, with_model: bool = True
) -> Settings:
    scenes = [item.scene for item in sorted(opened, key=lambda item: item.key)]
    roles = _asked_roles(scenes, options) or _usual_roles(scenes)
    scenes = _having(roles, scenes) or scenes
    tile_size = options.tile_size or (_usual_chip_size(scenes) if options.chips else TILE_SIZE)
    features = canonical_name(os.fspath(options.features or DEFAULT))
    weights = os.path.abspath(options.weights) if options.weights else None
    extractor = load_extractor(features, roles, weights) if with_model else None
    has_resnet = bool(extractor and extractor.mapper)
    return Settings(
        bands=roles,
        resolution=None if options.chips else options.resolution or _usual_resolution(scenes),
        tile_size=tile_size,
        overlap=options.overlap or 0.0,
        chips=bool(options.chips),
        features=features,
        blocks=extractor.blocks(tile_size) if extractor else (),
        ranges=_ranges(scenes, roles),
        calibration=_remembered(scenes, options, roles),
        reflectance=_half_or_more([scene.bands[0].unit == "reflectance" for scene in scenes]),
        weights=weights,
        model_digest=model_digest(features),
        turns=CHIP_TURNS if has_resnet and options.chips else (),
        has_cells=has_resnet and not options.chips,
    )


def check_options(settings: Settings, options: SourceOptions) -> None:
    """Refuse options that contradict what an archive has fixed."""
    named = set(Calibration(tuple(options.bands)).kept(SENTINEL_2)) & set(OPTICAL_ROLES)
    if all(map(is_unnamed, settings.bands)) and named:
        raise InputError(
            "The archive was made of bands that have no names, and cannot give them any now. "
            "Use a new archive for --bands."
        )
    asked = {
        "chips": options.chips,
        "tile_size": options.tile_size,
        "overlap": options.overlap,
        "resolution": options.resolution,
        "features": options.features and canonical_name(os.fspath(options.features)),
    }
    for name, value in asked.items():
        fixed = getattr(settings, name)
        if value is not None and value != fixed:
            raise InputError(
                f"The archive was made with {name.replace('_', ' ')} {fixed}, which cannot become "
                f"{value}. Drop --{name.replace('_', '-')}, or use a new archive."
            )


def _asked_roles(scenes: Sequence[Scene], options: SourceOptions) -> tuple[str, ...]:
    """What --bands means for most of the scenes. Its numbers depend on the sensor."""
    given = Calibration(tuple(options.bands))
    meanings = Counter(given.kept(sensor_named(scene.sensor)) for scene in scenes)
    return max(meanings, key=meanings.__getitem__)


def _remembered(
    scenes: Sequence[Scene], options: SourceOptions, roles: tuple[str, ...]
) -> Calibration:
    """What the user has said, and of which sensors' files."""
    reached = [scene for scene in scenes if scene.given_names or _has_given_numbers(scene)]
    return Calibration(
        bands=next(filter(None, (scene.given_names for scene in scenes)), ()),
        scale=options.scale,
        offset=options.offset,
        overrides=False,
        renames=False,
        wanted=roles,
        sensors=tuple(dict.fromkeys(family_of(scene.sensor) for scene in reached)),
    )


def _has_given_numbers(scene: Scene) -> bool:
    return any("--" in band.origin for band in scene.bands)


def _half_or_more(votes: Sequence[bool]) -> bool:
    return 2 * sum(votes) >= len(votes)


def _having(roles: Sequence[str], scenes: Sequence[Scene]) -> list[Scene]:
    return [scene for scene in scenes if all(map(scene.band, roles))]


def _usual_roles(scenes: Sequence[Scene]) -> tuple[str, ...]:
    """Those of the usual six that at least half the scenes have; else the commonest set."""
    # `Scene.band` lets the broad and the narrow near infrared stand in for each other.
    roles = [
        role
        for role in DEFAULT_ROLES
        if _half_or_more([scene.band(role) is not None for scene in scenes])
    ]
    if roles and (fitting := _having(roles, scenes)):
        is_narrow = _half_or_more(["nir08" in _roles_in(scene) for scene in fitting])
        return tuple(roles) if is_narrow else _with_broad_near_infrared(roles)
    sets = Counter(map(_roles_in, scenes))
    commonest = max(sets, key=lambda roles: (sets[roles], len(roles), roles))
    usual = DEFAULT_ROLES if "nir08" in commonest else _with_broad_near_infrared(DEFAULT_ROLES)
    return tuple(role for role in usual if role in commonest) or commonest


def _roles_in(scene: Scene) -> tuple[str, ...]:
    return tuple(band.role for band in scene.bands)


def _with_broad_near_infrared(roles: Sequence[str]) -> tuple[str, ...]:
    return tuple("nir" if role == "nir08" else role for role in roles)


def _usual_chip_size(scenes: Sequence[Scene]) -> int:
    sides = (round(math.sqrt(scene.grid.width * scene.grid.height)) for scene in scenes)
    return min(max(median_low(sides), MIN_TILE), MAX_CHIP_SIZE)


def _usual_resolution(scenes: Sequence[Scene]) -> float | None:
    sizes = [size for size in map(_best_resolution, scenes) if size]
    return median_low(sizes) if sizes else None


def _best_resolution(scene: Scene) -> float | None:
    metres = scene.grid.pixel_metres()
    if not metres:
        return None
    finest_allowed = max(metres) / MAX_ENLARGEMENT
    sensor = sensor_named(scene.sensor)
    if sensor and sensor.resolution and sensor.resolution >= finest_allowed:
        return float(sensor.resolution)
    square_side = math.sqrt(math.prod(metres))
    finest, coarsest = SHARED_PIXEL_SIZES
    if not sensor and infrared_bands(scene) and finest <= square_side <= coarsest:
        return float(SHARED_RESOLUTION)
    return float(f"{max(square_side, finest_allowed):.3g}")


def _ranges(scenes: Sequence[Scene], roles: Sequence[str]) -> dict[str, tuple[float, float]]:
    """Black and white for bands of unknown meaning, such as radar: one stretch for all scenes."""
    ranges = {}
    for role in roles:
        bands = (scene.band(role) for scene in scenes)
        if raw := [band for band in bands if band and band.unit == "raw"]:
            ranges[role] = _black_and_white(raw[:RANGE_SAMPLE])
    return ranges


def _black_and_white(bands: Sequence[Band]) -> tuple[float, float]:
    samples = [np.empty(0)]
    for band in bands:
        with suppress(SceneError):  # it is reported when its turn comes
            samples.append(sample_numbers(band) * float(band.scale) + band.offset)
    values = np.concatenate(samples)
    black, white = (0.0, 1.0)
    if values.size:
        black, white = np.percentile(values, [RANGE_TAIL, 100 - RANGE_TAIL]).tolist()
    margin = (white - black) * RANGE_MARGIN or abs(white) or 1.0
    if black < 0:
        return black - margin, white + margin
    # Zero stays black where nothing is darker, since it is so often undeclared fill.
    return max(black - margin, 0.0), white + margin
