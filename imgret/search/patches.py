"""Examples given as files or arrays, cut and described just as an ingest would."""

import math

import numpy as np

from imgret.archive.snapshot import Snapshot
from imgret.errors import SceneError
from imgret.features.colours import brightness
from imgret.features.descriptors import decode
from imgret.features.statistics import spectrum
from imgret.geo.box import Box
from imgret.geo.grid import Grid
from imgret.geo.tiling import Frame, crossed, frame_of, in_pixels
from imgret.metric.model import STEP
from imgret.options.examples import Example
from imgret.scenes.arrays import array_scene, as_bands
from imgret.scenes.model import Calibration, Scene
from imgret.scenes.pixels import Reader, array_reader, open_pixels
from imgret.search.resolved import Resolved, most_distinctive, region_of, why_chosen
from imgret.tiles.cutting import Cut, cut_tiles, locate
from imgret.tiles.settings import Settings

# More than ten whole Sentinel-2 products.
MAX_EXAMPLE_TILES = 100_000
# An edge this near to a pixel's, in pixels, lies on it: reprojection is never exact.
_ON_EDGE = 0.01


def from_file(source: str, example: Example, snapshot: Snapshot) -> Resolved:
    from imgret.scenes.discovery import find_products, open_scene

    products = find_products([source])
    if len(products) != 1:
        raise SceneError(f"it holds {len(products)} scenes. Name just one")
    settings = snapshot.settings
    given = settings.calibration.overridden(example.bands, example.scale, example.offset)
    scene = settings.admitted(open_scene(products[0], given))
    return from_scene(scene, example, str(example), snapshot)


def from_scene(scene: Scene, example: Example, label: str, snapshot: Snapshot) -> Resolved:
    frame = _frame(scene.grid, example, snapshot.settings)
    with open_pixels(scene, snapshot.settings.ranges) as read:
        return _described(read, scene, frame, label, snapshot)


def from_array(example: Example, snapshot: Snapshot) -> Resolved:
    settings = snapshot.settings
    given = Calibration(tuple(example.bands), example.scale, example.offset)
    values = as_bands(example.source, given.bands or settings.bands)
    scene = settings.admitted(array_scene(values, given, settings.bands, settings.ranges))
    read = array_reader(scene, values, settings.ranges)
    return _described(read, scene, _frame(scene.grid, example, settings), str(example), snapshot)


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
    read: Reader, scene: Scene, frame: Frame, label: str, snapshot: Snapshot
) -> Resolved:
    settings = snapshot.settings
    rows, cols = frame.lattice(settings.overlap)
    count = len(rows) * len(cols)
    if count > MAX_EXAMPLE_TILES:
        raise SceneError(f"it spans more than {MAX_EXAMPLE_TILES:,} tiles. Give a window of it")
    cut = _chosen_tile(read, scene, frame, crossed(rows, cols), settings)
    locate(cut.tiles, scene.grid, frame)
    descriptor = settings.extractor().describe(cut.pixels, settings.blocks)
    vectors, _ = snapshot.metric.vectors(decode(settings.blocks, descriptor), cut.tiles)
    tile = cut.tiles[0]
    box = Box(*map(round, frame.scene_box(int(tile["row"]), int(tile["col"]))))
    window = f"window {box.left},{box.top},{box.width},{box.height}"
    height, width = frame.tile_shape
    return Resolved(
        example=label,
        stands_for=window + why_chosen(count, tile),
        tile=cut.tiles,
        vector=vectors[0] * STEP,
        descriptor=descriptor,
        pixels=cut.pixels[0, :, :height, :width],
        source=scene.source,
        date=scene.date,
    )


def _chosen_tile(
    read: Reader, scene: Scene, frame: Frame, origins: np.ndarray, settings: Settings
) -> Cut:
    """It is chosen without the network, so that a whole scene costs little more than reading it."""
    if len(origins) > 1:
        records = []
        spectra = []
        for cut in cut_tiles(read, scene, frame, origins, settings):
            records.append(cut.tiles)
            spectra.append(spectrum(brightness(cut.pixels)))
        if records:
            tiles = np.concatenate(records)
            best = tiles[most_distinctive(tiles, np.concatenate(spectra))]
            origins = np.array([[best["row"], best["col"]]])
    for cut in cut_tiles(read, scene, frame, origins, settings):
        return cut
    raise SceneError("it holds no valid pixel. Choose another")
