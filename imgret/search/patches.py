"""Examples given as files or arrays, cut and described just as an ingest would."""

import os
from contextlib import nullcontext
from dataclasses import replace
from functools import partial

import numpy as np

from imgret.archive.freshness import require_unchanged
from imgret.archive.scene_table import SceneRecord
from imgret.archive.snapshot import Snapshot
from imgret.errors import SceneError
from imgret.features.descriptors import decode, encode, record_type
from imgret.geo.box import Box
from imgret.geo.tiling import frame_of
from imgret.heat.block import asks_for_heat
from imgret.io.remote import is_remote
from imgret.options.examples import Example
from imgret.scenes.arrays import array_scene, as_bands
from imgret.scenes.given import Calibration
from imgret.scenes.infrared import infrared_bands
from imgret.scenes.model import Scene
from imgret.scenes.pixels import array_reader, open_pixels
from imgret.scenes.sensors import INFRARED, STAND_INS
from imgret.search.choosing import Choice, choose_tiles
from imgret.search.regions import Ground, Region, region_in
from imgret.search.resolved import Resolved, vectors_of
from imgret.search.stand_ins import nearest_in_colour
from imgret.tiles.heat import SceneHeat
from imgret.tiles.settings import Settings


def from_file(source: str, example: Example, snapshot: Snapshot, counter: bool) -> Resolved:
    scene = _admitted(_opened(source, example, snapshot), snapshot.settings)
    return _from_scene(scene, example, str(example), snapshot, counter)


def shows_heat(example: Example, snapshot: Snapshot) -> bool:
    """Whether an example is a file with heat in its own bands, which the archive may lack."""
    source = os.fspath(example.source) if isinstance(example.source, str | os.PathLike) else ""
    if not (os.path.exists(source) or is_remote(source)):
        return False
    try:
        scene = _opened(source, example, snapshot, wanted=INFRARED)
    except SceneError:  # the bands that the archive does use have been read already
        return False
    if not infrared_bands(scene):
        return False
    scene = scene.only(INFRARED)
    region = region_in(scene.grid, example, snapshot.settings)
    heat = _heat_of(scene, region, snapshot.settings)
    with open_pixels(scene, {}) as read:
        choice = choose_tiles(read, heat, region, counter=False)
    return bool(asks_for_heat(choice.tiles[0]))


def _opened(
    source: str, example: Example, snapshot: Snapshot, wanted: tuple[str, ...] = ()
) -> Scene:
    from imgret.scenes.discovery import find_products, open_scene

    products = find_products([source])
    if len(products) != 1:
        raise SceneError(f"it holds {len(products)} scenes. Name just one")
    given = snapshot.settings.calibration.overridden(example.bands, example.scale, example.offset)
    given = replace(given, wanted=wanted or given.wanted)
    return open_scene(products[0], given, snapshot.catalogue.scenes.scalings_of)


def from_source(
    record: SceneRecord, example: Example, label: str, snapshot: Snapshot, counter: bool
) -> Resolved:
    """A part of one of the archive's own scenes."""
    require_unchanged(snapshot, record)
    return _from_scene(record.scene, example, label, snapshot, counter)


def _from_scene(
    scene: Scene, example: Example, label: str, snapshot: Snapshot, counter: bool
) -> Resolved:
    region = region_in(scene.grid, example, snapshot.settings)
    ground = Ground(scene, region, partial(open_pixels, scene, snapshot.settings.ranges))
    return _described(ground, label, snapshot, counter)


def from_array(example: Example, snapshot: Snapshot, counter: bool) -> Resolved:
    settings = snapshot.settings
    given = Calibration(tuple(example.bands), example.scale, example.offset)
    values = as_bands(example.source, given.bands or settings.bands)
    scene = _admitted(array_scene(values, given, settings.bands, settings.ranges), settings)
    read = array_reader(scene, values, settings.ranges)
    ground = Ground(scene, region_in(scene.grid, example, settings), lambda: nullcontext(read))
    return _described(ground, str(example), snapshot, counter)


def _admitted(scene: Scene, settings: Settings) -> Scene:
    """With the archive's bands or, if it lacks some, with just those in which heat is sought."""
    infrared = [role for role in settings.bands if role in INFRARED or role in STAND_INS]
    is_whole = all(map(scene.band, settings.bands))
    if not is_whole and len(infrared) >= len(INFRARED) and infrared_bands(scene):
        settings = replace(settings, bands=tuple(infrared))
    return settings.admitted(scene)


def _heat_of(scene: Scene, region: Region, settings: Settings) -> SceneHeat:
    size = settings.tile_size
    frame = frame_of(scene.grid, size, settings.resolution, chip=settings.chips, box=region.box)
    return SceneHeat(scene, frame, settings, region.polygon)


def _described(ground: Ground, label: str, snapshot: Snapshot, counter: bool) -> Resolved:
    settings = snapshot.settings
    heat = _heat_of(ground.scene, ground.region, settings)
    with ground.opened() as read:
        choice = choose_tiles(read, heat, ground.region, counter=counter)
    tiles = choice.tiles if choice.weights is None else choice.tiles[:1]
    box = Box(*map(round, heat.frame.scene_box(int(tiles["row"][0]), int(tiles["col"][0]))))
    stands_for = f"window {box.left},{box.top},{box.width},{box.height}{choice.words}"

    roles = [band.role for band in ground.scene.bands]
    lacking = ", ".join(role for role in settings.bands if role not in roles)
    if not lacking:
        descriptors = _descriptors(choice, settings)
    elif asks_for_heat(tiles[0]):
        descriptors = np.zeros(len(tiles), record_type(settings.blocks))
        stands_for += f"; by its heat alone, since it lacks {lacking}"
    else:
        stand_in = nearest_in_colour(choice.pixels[0], roles, snapshot)
        descriptors = snapshot.descriptors(stand_in)
        stands_for += (
            f"; since it lacks {lacking}, by the look of tile {snapshot.tile_ids(stand_in)[0]}, "
            "which is most like it in infrared"
        )
    height, width = heat.frame.tile_shape
    return Resolved(
        example=label,
        stands_for=stands_for,
        tiles=tiles,
        vectors=vectors_of(descriptors, tiles, snapshot.metric, settings),
        descriptors=descriptors,
        pixels=choice.pixels[0, :, :height, :width],
        roles=roles,
        source=ground.scene.source,
        date=ground.scene.date,
        ground=ground,
        window=box,
    )


def _descriptors(choice: Choice, settings: Settings) -> np.ndarray:
    descriptors = settings.describe(choice.pixels).descriptors
    if choice.weights is None or len(descriptors) == 1:
        return descriptors
    mean = np.average(decode(settings.blocks, descriptors), 0, choice.weights, keepdims=True)
    ends = np.cumsum([block.size for block in settings.blocks])
    return encode(settings.blocks, np.hsplit(mean, ends[:-1]))
