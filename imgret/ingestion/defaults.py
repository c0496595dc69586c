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
from imgret.options.ingest import MIN_TILE, IngestOptions, as_list
from imgret.scenes.model import Calibration, Scene
from imgret.scenes.sensors import DEFAULT_ROLES, sensor_of
from imgret.tiles.settings import Settings

TILE_SIZE = 64
MAX_CHIP_SIZE = 128
RANGE_SAMPLE = 24


def new_settings(opened: Sequence[Opened], options: IngestOptions, *, with_model: bool = True) -> Settings:
    scenes = [item.scene for item in sorted(opened, key=lambda item: item.key)]
    roles = options.roles or _usual_roles(scenes)
    scenes = [scene for scene in scenes if all(map(scene.band, roles))] or scenes
    chip_size = median_low(round(math.sqrt(scene.grid.width * scene.grid.height)) for scene in scenes)
    tile_size = options.tile_size or (min(max(chip_size, MIN_TILE), MAX_CHIP_SIZE) if options.chips else TILE_SIZE)
    features = canonical_name(options.features or DEFAULT)
    weights = options.weights and os.path.abspath(options.weights)
    names = as_list(options.bands) if any(scene.named_by_user for scene in scenes) else ()
    return Settings(
        bands=roles,
        resolution=None if options.chips else options.resolution or _usual_resolution(scenes),
        tile_size=tile_size,
        overlap=options.overlap or 0.0,
        chips=bool(options.chips),
        features=features,
        blocks=load_extractor(features, roles, weights).blocks(tile_size) if with_model else (),
        ranges=_ranges(scenes, roles),
        calibration=Calibration(names, options.scale, options.offset, overrides=False, wanted=roles),
        reflectance=2 * sum(scene.bands[0].unit == "reflectance" for scene in scenes) >= len(scenes),
        weights=weights,
        model_digest=model_digest(features),
    )


def check_options(settings: Settings, options: IngestOptions) -> None:
    """Refuse options that contradict what an archive has fixed."""
    asked = {
        "chips": options.chips,
        "tile_size": options.tile_size,
        "overlap": options.overlap,
        "resolution": options.resolution,
        "features": options.features and canonical_name(options.features),
    }
    for name, value in asked.items():
        if value is not None and value != getattr(settings, name):
            raise InputError(
                f"The archive was made with {name.replace('_', ' ')} {getattr(settings, name)}, "
                f"which cannot become {value}. "
                f"Drop --{name.replace('_', '-')}, or use a new archive."
            )


def _usual_roles(scenes: Sequence[Scene]) -> tuple[str, ...]:
    kinds = Counter(tuple(band.role for band in scene.bands) for scene in scenes)

    def common(*roles: str) -> bool:
        return 2 * sum(count for kind, count in kinds.items() if not set(roles).isdisjoint(kind)) >= len(scenes)

    def usual(kind: Sequence[str]) -> tuple[str, ...]:
        roles = [role if role != "nir08" or role in kind else "nir" for role in DEFAULT_ROLES]
        return tuple(role for role in roles if role in kind)

    roles = usual(
        [role for role in DEFAULT_ROLES if role != "nir08" and common(role)] + ["nir"] * common("nir", "nir08")
    )
    if roles and (fitting := [scene for scene in scenes if all(map(scene.band, roles))]):
        narrow = 2 * sum(any(band.role == "nir08" for band in scene.bands) for scene in fitting) >= len(fitting)
        return tuple("nir08" if role == "nir" and narrow else role for role in roles)
    commonest = max(kinds, key=lambda kind: (kinds[kind], len(kind), kind))
    return usual(commonest) or commonest


def _usual_resolution(scenes: Sequence[Scene]) -> float | None:
    sizes = []
    for scene in scenes:
        if metres := scene.grid.pixel_metres():
            sensor = sensor_of(scene.sensor or "")
            if sensor and sensor.resolution and max(metres) <= MAX_ENLARGEMENT * sensor.resolution:
                sizes.append(float(sensor.resolution))
            else:
                sizes.append(float(f"{max(math.sqrt(metres[0] * metres[1]), max(metres) / MAX_ENLARGEMENT):.3g}"))
    return median_low(sizes) if sizes else None


def _ranges(scenes: Sequence[Scene], roles: Sequence[str]) -> dict[str, tuple[float, float]]:
    """Black and white for bands of unknown meaning, such as radar: one stretch for the whole archive."""
    from imgret.scenes.header import sample_numbers

    ranges = {}
    for role in roles:
        raw = [band for scene in scenes if (band := scene.band(role)) and band.unit == "raw"]
        samples = [np.empty(0)]
        for band in raw[:RANGE_SAMPLE]:
            with suppress(SceneError):  # it is reported when its turn comes
                samples.append(sample_numbers(band, until_found=True) * float(band.scale) + band.offset)
        if raw:
            values = np.concatenate(samples)
            black, white = np.percentile(values, [0.5, 99.5]).tolist() if values.size else (0.0, 1.0)
            margin = (white - black) * 0.05 or abs(white) or 1.0
            # Zero stays black where nothing is darker, since it is so often undeclared fill.
            ranges[role] = (black - margin if black < 0 else max(black - margin, 0.0), white + margin)
    return ranges
