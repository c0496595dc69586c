"""Examples given as files or arrays, cut and described just as an ingest would."""

from contextlib import AbstractContextManager
from dataclasses import replace

import numpy as np

from imgret.archive.snapshot import Snapshot
from imgret.errors import SceneError
from imgret.features.descriptors import decode
from imgret.geo.box import Box
from imgret.geo.grid import Grid
from imgret.geo.tiling import crossed, frame_of, in_pixels
from imgret.metric.model import STEP
from imgret.scenes.model import Band, Scene
from imgret.scenes.pixels import Reader
from imgret.search.examples import Example, Resolved, most_distinctive, why_chosen

MAX_EXAMPLE_TILES = 100_000


def open_example(source: str, example: Example, snapshot: Snapshot) -> Scene:
    from imgret.scenes.discovery import find_products, open_scene

    products = find_products([source])
    if len(products) != 1:
        raise SceneError(f"it holds {len(products)} scenes. Name just one")
    given = snapshot.settings.calibration.overridden(example.bands, example.scale, example.offset)
    return snapshot.settings.admitted(open_scene(products[0], given))


def as_bands(example: Example, snapshot: Snapshot) -> np.ndarray:
    values, count = np.asanyarray(example.source), len(example.bands or snapshot.settings.bands)
    values = values[None] if values.ndim == 2 else values
    if values.ndim == 3 and len(values) != count == values.shape[2]:
        values = np.moveaxis(values, 2, 0)
    if values.ndim != 3 or len(values) != count or not values.size or values.dtype.kind not in "uif":
        raise SceneError(
            f"it has shape {values.shape}. Give numbers as (bands, rows, columns) with the bands "
            f"{', '.join(example.bands or snapshot.settings.bands)}, or name its own with Example(array, bands=...)"
        )
    return values


def array_scene(values: np.ndarray, example: Example, snapshot: Snapshot) -> Scene:
    from imgret.scenes.sensors import RGB, roles_of

    settings, shape = snapshot.settings, (values.shape[1], values.shape[2])
    is_picture = values.dtype == np.uint8 and example.scale is None
    # Pictures come as red, green, blue, whatever the order of the archive's bands.
    roles = roles_of(example.bands) or (RGB if is_picture and set(settings.bands) == set(RGB) else settings.bands)
    bands = []
    for index, role in enumerate(roles, 1):
        band = Band(
            role,
            "",
            index,
            shape,
            "raw" if role in settings.ranges else "reflectance",
            example.scale or 1.0,
            example.offset or 0.0,
        )
        if band.unit == "reflectance" and is_picture:
            band = replace(band, unit="picture", scale=1 / 255)
        elif band.unit == "reflectance" and (np.ma.filled(values[index - 1] * band.scale > 10, False)).mean() > 0.25:
            raise SceneError("its values are far above reflectance. Give Example(array, scale=..., offset=...)")
        bands.append(band)
    return settings.admitted(Scene("", "", Grid(shape[1], shape[0]), tuple(bands)))


def _box(example: Example, grid: Grid, snapshot: Snapshot) -> Box | None:
    if example.window is not None:
        col, row, width, height = example.window
        bounds = (col, row, col + width, row + height)
    elif example.area is None and example.place is None:
        return None
    elif not grid.on_earth:
        raise SceneError("it has no place on the Earth. Give a window in pixels instead")
    else:
        bounds = np.nan_to_num(in_pixels(example.region(), grid).bounds, nan=-1e9).tolist()
        if bounds[:2] == bounds[2:]:  # a point stands for the tile around it
            half = (
                np.array(frame_of(grid, snapshot.settings.tile_size, snapshot.settings.resolution).step)
                * snapshot.settings.tile_size
                / 2
            )
            bounds = tuple(np.r_[bounds[:2] - half, bounds[2:] + half].round())
    left, top = (max(float(np.floor(edge + 0.01)), 0.0) for edge in bounds[:2])
    right, bottom = (
        float(min(np.ceil(edge - 0.01), limit))
        for edge, limit in zip(bounds[2:], (grid.width, grid.height), strict=True)
    )
    if left >= right or top >= bottom:
        raise SceneError(f"that part lies outside its {grid.width} x {grid.height} pixels. Check the window or area")
    return Box(left, top, right, bottom)


def from_pixels(
    scene: Scene, reader: AbstractContextManager[Reader], example: Example, label: str, snapshot: Snapshot
) -> Resolved:
    """Only the chosen tile goes through the network, so a whole scene costs little more than reading it."""
    from imgret.features.colours import brightness
    from imgret.features.statistics import spectrum
    from imgret.tiles.cutting import cut_tiles, locate

    settings = snapshot.settings
    frame = frame_of(
        scene.grid,
        settings.tile_size,
        settings.resolution,
        chip=settings.chips,
        box=_box(example, scene.grid, snapshot),
    )
    rows, cols = frame.lattice(settings.overlap)
    if len(rows) * len(cols) > MAX_EXAMPLE_TILES:
        raise SceneError(f"it spans more than {MAX_EXAMPLE_TILES:,} tiles. Give a window of it")
    with reader as read:
        origins = crossed(rows, cols)
        if len(origins) > 1:
            cuts = [
                (cut.tiles, spectrum(brightness(cut.pixels)))
                for cut in cut_tiles(read, scene, frame, origins, settings)
            ]
            if cuts:
                tiles = np.concatenate([tiles for tiles, _ in cuts])
                best = tiles[most_distinctive(tiles, np.concatenate([spectra for _, spectra in cuts]))]
                origins = np.array([[best["row"], best["col"]]])
        cut = next(cut_tiles(read, scene, frame, origins, settings), None)
    if cut is None:
        raise SceneError("it holds no valid pixel. Choose another")
    locate(cut.tiles, scene.grid, frame)
    descriptor = settings.extractor().describe(cut.pixels, settings.blocks)
    vector = snapshot.metric.vectors(decode(settings.blocks, descriptor), cut.tiles)[0][0] * STEP
    left, top, right, bottom = map(round, frame.scene_box(*origins[0].tolist()))
    stands_for = f"window {left},{top},{right - left},{bottom - top}" + why_chosen(len(rows) * len(cols), cut.tiles[0])
    height, width = frame.tile_shape
    return Resolved(
        label,
        stands_for,
        cut.tiles,
        vector,
        None,
        descriptor,
        cut.pixels[0, :, :height, :width],
        scene.source,
        scene.date,
    )
