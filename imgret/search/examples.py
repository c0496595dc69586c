"""From what a user points at to the one tile that stands for it."""

import datetime
import os
import re
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from imgret.archive.snapshot import Snapshot
from imgret.errors import InputError, SceneError
from imgret.features.descriptors import decode
from imgret.features.heat import heat_block
from imgret.metric.model import LOOK, STEP
from imgret.scenes.grid import Grid
from imgret.scenes.model import Band, Calibration, Scene
from imgret.scenes.pixels import Reader, array_reader, open_pixels
from imgret.scenes.remote import is_remote
from imgret.scenes.resampling import Box
from imgret.search.filters import Filter
from imgret.search.names import SceneNames
from imgret.tiling import crossed, frame_of, in_pixels

if TYPE_CHECKING:
    from imgret.areas import AreaLike

_NUMBER = r"\s*([-+]?\d+\.?\d*)\s*"
_VECTOR_FILE = (".geojson", ".gpkg", ".shp")
MAX_EXAMPLE_TILES = 100_000


@dataclass(frozen=True, eq=False)
class Example:
    """An example in full. A text, a path or an array may stand wherever one of these can.

    Attributes:
        source: A raster or product, a tile id, a scene's name, or (bands, rows, columns) values: reflectance, or
            bytes for a picture. Without it, the archive's own scenes at `place` or `area` on `date`.
        window: Column, row, width and height in the source's pixels.
        area: A box or polygon, as for `bbox`. Its bounding window is what is described.
        place: Longitude and latitude.
        bands: The bands of an array, or of a file that does not name them; by default the archive's.
        name: What results call it.
    """

    source: Any = None
    window: Sequence[float] | None = None
    area: "AreaLike | None" = None
    place: tuple[float, float] | None = None
    date: str | datetime.date | None = None
    bands: Sequence[str] = ()
    scale: float | None = None
    offset: float | None = None
    name: str = ""

    def __str__(self) -> str:
        parts = [
            "an array" if isinstance(self.source, np.ndarray) else self.source,
            self.window,
            self.area,
            self.place,
            self.date,
        ]
        return self.name or " ".join(str(part) for part in parts if part is not None)


ExampleLike = Example | str | os.PathLike[str] | np.ndarray


@dataclass(frozen=True, eq=False)
class Resolved:
    """The tile that stands for an example. `row` is set if it is one of the archive's own."""

    example: str
    stands_for: str
    tile: np.ndarray
    vector: np.ndarray
    row: int | None = None
    descriptor: np.ndarray | None = None
    pixels: np.ndarray | None = None
    source: str | None = None
    date: datetime.date | None = None


def parse_example(example: ExampleLike) -> Example:
    """Read PATH, PATH@COL,ROW,WIDTH,HEIGHT, PATH@POLYGON_FILE, LON,LAT@DATE, POLYGON_FILE@DATE or a tile id."""
    if isinstance(example, Example):
        return example
    if not isinstance(example, str | os.PathLike):
        return Example(getattr(example, "tile", example))  # a hit stands for its tile
    text = os.fspath(example)
    head, at, tail = text.rpartition("@")
    if not at or os.path.exists(text):
        head, tail = text, ""
    if place := re.fullmatch(f"{_NUMBER},{_NUMBER}", head):
        return Example(place=(float(place[1]), float(place[2])), date=tail or None)
    if head.lower().endswith(_VECTOR_FILE):
        return Example(area=head, date=tail or None)
    if window := re.fullmatch(",".join([_NUMBER] * 4), tail):
        return Example(head, window=[float(number) for number in window.groups()])
    return Example(head, area=tail) if tail.lower().endswith((*_VECTOR_FILE, ".json")) else Example(text)


def most_distinctive(tiles: np.ndarray, looks: np.ndarray) -> int:
    """The tile with the most heat or, where there is none, the one least like the rest."""
    if tiles["hot_pixels"].any():
        presence = heat_block(tiles)[:, 0]
        return int(np.argmax(presence * (10 + np.log1p(tiles["hot_area"])) + np.sign(tiles["hot_pixels"])))
    gaps = looks - looks.mean(0)
    return int(np.argmax((np.vecdot(gaps, gaps) + 1e-6) * (tiles["valid"] / 100) ** 4))


def resolve(given: ExampleLike, snapshot: Snapshot) -> Resolved:
    example = parse_example(given)
    label = given if isinstance(given, str) else str(example)
    try:
        if example.source is None:
            return _at_place(example, label, snapshot)
        if not isinstance(example.source, str | os.PathLike):
            values = _as_bands(example, snapshot)
            scene = _array_scene(values, example, snapshot)
            return _from_pixels(
                scene, nullcontext(array_reader(scene, values, snapshot.settings.ranges)), example, label, snapshot
            )
        source = os.fspath(example.source)
        if (row := snapshot.find_tile(source)) is not None:
            return _stored(np.array([row]), label, snapshot, source.strip().lower())
        if os.path.exists(source) or is_remote(source):
            scene = _open(source, example, snapshot)
        elif not (record := SceneNames(snapshot).find(source)):
            raise SceneError("it is no file, and no tile or scene of the archive. Check the path or the id")
        elif example.window is None and example.area is None and example.place is None:
            return _stored(snapshot.rows_of(record.serial), label, snapshot)
        else:
            scene = record.scene
        return _from_pixels(scene, open_pixels(scene, snapshot.settings.ranges), example, label, snapshot)
    except SceneError as error:
        raise SceneError(f"The example {label}: {error}.") from error


def _stored(rows: np.ndarray, label: str, snapshot: Snapshot, tile_id: str | None = None) -> Resolved:
    tiles, vectors = snapshot.tiles(rows), snapshot.vectors(rows)
    best = most_distinctive(tiles, vectors[:, LOOK]) if len(rows) > 1 else 0
    stands_for = f"tile {tile_id or snapshot.tile_ids(rows[[best]])[0]}" + _among(len(rows), tiles[best])
    return Resolved(label, stands_for, tiles[best : best + 1], vectors[best], int(rows[best]))


def _among(count: int, tile: Any) -> str:
    reason = f", the {'hottest' if tile['hot_pixels'] else 'most distinctive'} of {count} tiles" if count > 1 else ""
    return f"{reason}, with {tile['hot_pixels']} hot pixels"


def _area(example: Example) -> Any:
    from imgret.areas import circle, parse_area

    if example.place is None and example.area is None:
        raise InputError("An example needs a source, a place or an area.")
    return circle(*example.place, 0) if example.place else parse_area(example.area or "")


def _at_place(example: Example, label: str, snapshot: Snapshot) -> Resolved:
    area = _area(example)
    rows = Filter(area, example.date, example.date).rows(snapshot)
    if not len(rows):
        seen = sorted(
            {
                scene.date or ""
                for scene in snapshot.scenes_of(snapshot.tiles(Filter(area).rows(snapshot))["scene"].tolist())
            }
            - {""}
        )
        hint = (
            f"It was seen on {len(seen)} dates from {seen[0]} to {seen[-1]}; imgret history lists them"
            if seen
            else "Write longitude first"
        )
        raise SceneError(f"the archive has no tile there{' then' if example.date else ''}. {hint}")
    stored = _stored(rows, label, snapshot)
    if example.place:
        return stored
    scene = snapshot.scene(int(stored.tile["scene"][0])).scene
    try:
        return _from_pixels(scene, open_pixels(scene, snapshot.settings.ranges), example, label, snapshot)
    except SceneError:  # the source has gone, but its tiles are still known
        return stored


def _calibration(example: Example, snapshot: Snapshot) -> Calibration:
    known = snapshot.settings.calibration
    if not example.bands and example.scale is None and example.offset is None:
        return known
    return Calibration(tuple(example.bands) or known.bands, example.scale, example.offset, wanted=known.wanted)


def _open(source: str, example: Example, snapshot: Snapshot) -> Scene:
    from imgret.scenes.discovery import find_products, open_scene

    products = find_products([source])
    if len(products) != 1:
        raise SceneError(f"it holds {len(products)} scenes. Name just one")
    return open_scene(products[0], _calibration(example, snapshot)).only(snapshot.settings.bands)


def _as_bands(example: Example, snapshot: Snapshot) -> np.ndarray:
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


def _array_scene(values: np.ndarray, example: Example, snapshot: Snapshot) -> Scene:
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
    return Scene("", "", Grid(shape[1], shape[0]), tuple(bands)).only(settings.bands)


def _box(example: Example, grid: Grid, snapshot: Snapshot) -> Box | None:
    if example.window is not None:
        col, row, width, height = example.window
        bounds = (col, row, col + width, row + height)
    elif example.area is None and example.place is None:
        return None
    elif not grid.on_earth:
        raise SceneError("it has no place on the Earth. Give a window in pixels instead")
    else:
        bounds = np.nan_to_num(in_pixels(_area(example), grid).bounds, nan=-1e9).tolist()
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
    return left, top, right, bottom


def _from_pixels(
    scene: Scene, reader: AbstractContextManager[Reader], example: Example, label: str, snapshot: Snapshot
) -> Resolved:
    """Only the chosen tile goes through the network, so a whole scene costs little more than reading it."""
    from imgret.features.colours import brightness
    from imgret.features.statistics import spectrum
    from imgret.ingestion.cutting import cut_tiles, locate
    from imgret.ingestion.describing import extractor_of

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
    descriptor = extractor_of(settings).describe(cut.pixels, settings.blocks)
    vector = snapshot.metric.vectors(decode(settings.blocks, descriptor), cut.tiles)[0][0] * STEP
    left, top, right, bottom = map(round, frame.scene_box(*origins[0].tolist()))
    stands_for = f"window {left},{top},{right - left},{bottom - top}" + _among(len(rows) * len(cols), cut.tiles[0])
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
