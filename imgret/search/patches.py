"""Examples given as files or arrays, cut and described just as an ingest would."""

import math
import os
from dataclasses import replace

import numpy as np

from imgret.archive.freshness import require_unchanged
from imgret.archive.scene_table import SceneRecord
from imgret.archive.snapshot import Snapshot
from imgret.errors import SceneError
from imgret.features.colours import brightness
from imgret.features.descriptors import record_type
from imgret.features.statistics import spectrum
from imgret.geo.box import Box
from imgret.geo.grid import Grid
from imgret.geo.tiling import Frame, crossed, frame_of, in_pixels
from imgret.heat.block import asks_for_heat
from imgret.heat.seams import Findings
from imgret.io.remote import is_remote
from imgret.options.examples import Example
from imgret.scenes.arrays import array_scene, as_bands
from imgret.scenes.given import Calibration
from imgret.scenes.infrared import infrared_bands
from imgret.scenes.model import Scene
from imgret.scenes.pixels import Reader, array_reader, open_pixels
from imgret.scenes.sensors import INFRARED, STAND_INS
from imgret.search.resolved import (
    Resolved,
    most_distinctive,
    region_of,
    vectors_of,
    why_chosen,
    with_other_heat,
)
from imgret.search.stand_ins import nearest_in_colour
from imgret.tiles.cutting import Cut, cut_tiles, locate
from imgret.tiles.heat import SceneHeat
from imgret.tiles.settings import Settings

# More than ten whole Sentinel-2 products.
MAX_EXAMPLE_TILES = 100_000
# An edge this near to a pixel's, in pixels, lies on it: reprojection is never exact.
_ON_EDGE = 0.01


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
    frame = _frame(scene.grid, example, snapshot.settings)
    heat = SceneHeat(scene, frame, snapshot.settings)
    with open_pixels(scene, {}) as read:
        cut = _chosen(read, heat, crossed(*frame.lattice(0)), counter=False)
    return bool(asks_for_heat(cut.tiles[0]))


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
    frame = _frame(scene.grid, example, snapshot.settings)
    with open_pixels(scene, snapshot.settings.ranges) as read:
        return _described(read, scene, frame, label, snapshot, counter)


def from_array(example: Example, snapshot: Snapshot, counter: bool) -> Resolved:
    settings = snapshot.settings
    given = Calibration(tuple(example.bands), example.scale, example.offset)
    values = as_bands(example.source, given.bands or settings.bands)
    scene = _admitted(array_scene(values, given, settings.bands, settings.ranges), settings)
    read = array_reader(scene, values, settings.ranges)
    return _described(
        read, scene, _frame(scene.grid, example, settings), str(example), snapshot, counter
    )


def _admitted(scene: Scene, settings: Settings) -> Scene:
    """With the archive's bands or, if it lacks some, with just those in which heat is sought."""
    infrared = [role for role in settings.bands if role in INFRARED or role in STAND_INS]
    is_whole = all(map(scene.band, settings.bands))
    if not is_whole and len(infrared) >= len(INFRARED) and infrared_bands(scene):
        settings = replace(settings, bands=tuple(infrared))
    return settings.admitted(scene)


def _frame(grid: Grid, example: Example, settings: Settings) -> Frame:
    box = _wanted_part(grid, example, settings)
    return frame_of(grid, settings.tile_size, settings.resolution, chip=settings.chips, box=box)


def _wanted_part(grid: Grid, example: Example, settings: Settings) -> Box | None:
    """In whole pixels; None for all of it."""
    box: Box | None
    if example.window is not None:
        col, row, width, height = example.window
        box = Box(col, row, col + width, row + height)
    elif example.area is None and example.place is None:
        return None
    else:
        box = _under_region(grid, example, settings)
    if box:
        box = Box(
            left=float(max(math.floor(box.left + _ON_EDGE), 0)),
            top=float(max(math.floor(box.top + _ON_EDGE), 0)),
            right=float(min(math.ceil(box.right - _ON_EDGE), grid.width)),
            bottom=float(min(math.ceil(box.bottom - _ON_EDGE), grid.height)),
        )
    if not box or box.width <= 0 or box.height <= 0:
        raise SceneError(
            f"that part lies outside its {grid.width} x {grid.height} pixels. "
            "Check the window or area"
        )
    return box


def _under_region(grid: Grid, example: Example, settings: Settings) -> Box | None:
    if not grid.on_earth:
        raise SceneError("it has no place on the Earth. Give a window in pixels instead")
    region = in_pixels(region_of(example), grid)
    if region.is_empty:
        return None
    box = Box(*region.bounds)
    if box.width or box.height:
        return box
    # A point stands for the tile around it.
    step = frame_of(grid, settings.tile_size, settings.resolution).step
    across, down = (side * settings.tile_size / 2 for side in step)
    edges = (box.left - across, box.top - down, box.right + across, box.bottom + down)
    return Box(*map(round, edges))


def _described(
    read: Reader, scene: Scene, frame: Frame, label: str, snapshot: Snapshot, counter: bool
) -> Resolved:
    settings = snapshot.settings
    rows, cols = frame.lattice(settings.overlap)
    count = len(rows) * len(cols)
    if count > MAX_EXAMPLE_TILES:
        raise SceneError(f"it spans more than {MAX_EXAMPLE_TILES:,} tiles. Give a window of it")
    cut = _chosen(read, SceneHeat(scene, frame, settings), crossed(rows, cols), counter)
    tile = cut.tiles[0]
    box = Box(*map(round, frame.scene_box(int(tile["row"]), int(tile["col"]))))
    stands_for = f"window {box.left},{box.top},{box.width},{box.height}"
    stands_for += why_chosen(count, cut.tiles)

    roles = [band.role for band in scene.bands]
    lacking = ", ".join(role for role in settings.bands if role not in roles)
    if not lacking:
        descriptors = settings.extractor().describe(cut.pixels, settings.blocks)
    elif asks_for_heat(tile):
        descriptors = np.zeros(len(cut.tiles), record_type(settings.blocks))
        stands_for += f"; by its heat alone, since it lacks {lacking}"
    else:
        stand_in = nearest_in_colour(cut.pixels[0], roles, snapshot)
        descriptors = snapshot.descriptors(stand_in)
        stands_for += (
            f"; since it lacks {lacking}, by the look of tile {snapshot.tile_ids(stand_in)[0]}, "
            "which is most like it in infrared"
        )
    height, width = frame.tile_shape
    return Resolved(
        example=label,
        stands_for=stands_for,
        tiles=cut.tiles,
        vectors=vectors_of(descriptors, cut.tiles, snapshot.metric, settings),
        descriptors=descriptors,
        pixels=cut.pixels[0, :, :height, :width],
        roles=roles,
        source=scene.source,
        date=scene.date,
    )


def _chosen(read: Reader, heat: SceneHeat, origins: np.ndarray, counter: bool) -> Cut:
    """They are chosen without the network, so a whole scene costs little more than reading it."""
    findings: list[Findings] = []
    records = []
    spectra = []
    for cut in cut_tiles(read, heat, origins, findings):
        records.append(cut.tiles)
        spectra.append(spectrum(brightness(cut.pixels)))
    if not records:
        raise SceneError("it holds no valid pixel. Choose another")
    tiles = np.concatenate(records)
    locate(tiles, heat.scene.grid, heat.frame)
    heat.measure(findings, tiles)
    first = most_distinctive(tiles, np.concatenate(spectra))
    chosen = with_other_heat(tiles, first) if counter else np.array([first])
    if len(records) == 1:
        return Cut(tiles[chosen], cut.pixels[chosen])
    origins = np.stack([tiles["row"], tiles["col"]], 1)[chosen]
    pixels = [next(cut_tiles(read, heat, origin[None])).pixels for origin in origins]
    return Cut(tiles[chosen], np.concatenate(pixels))
