"""A scene's heat: sought block by block, and then shared out among its tiles."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from imgret.geo.box import Box
from imgret.geo.tiling import Frame
from imgret.heat.candidates import REACH
from imgret.heat.figures import FIGURES, Figures, combine, table_of
from imgret.heat.measures import MEASURES, Part, tile_measures
from imgret.heat.objects import HotObject
from imgret.heat.radiometry import measure
from imgret.heat.seams import Findings, all_objects, search_window
from imgret.heat.sun import sunlight_of
from imgret.scenes.infrared import InfraredWindow, infrared_bands, infrared_step
from imgret.scenes.model import Scene
from imgret.tiles.hot_objects import (
    ObjectRecord,
    Place,
    event_gaps,
    event_numbers,
    footprints_of,
    outline_of,
)
from imgret.tiles.record import AS_OBJECTS
from imgret.tiles.settings import Settings

# The pixel size taken for hot areas where neither the scene nor the archive has one: Sentinel-2's.
ASSUMED_METRES = 20.0
# A pixel of an object that is no brighter than the ground still counts for this much reflectance.
_LEAST_EXCESS = 1e-3


class _Share(NamedTuple):
    """Flags for the pixels of an object: those in a tile, and those in its own part."""

    position: int
    inside: np.ndarray
    own: np.ndarray


@dataclass(frozen=True, eq=False)
class Measured:
    """An object with its figures, and its shares of the tiles that hold it, the fullest first."""

    found: HotObject
    figures: Figures
    shares: list[_Share]


@dataclass(frozen=True)
class SceneHeat:
    """How the heat of one frame of a scene is found and measured.

    Attributes:
        polygon: In the scene's pixels. If it is given, only objects that reach it count.
    """

    scene: Scene
    frame: Frame
    settings: Settings
    polygon: Any = None

    @cached_property
    def _step(self) -> tuple[float, float]:
        return infrared_step(self.scene)

    @cached_property
    def _scene_metres(self) -> tuple[float, float]:
        assumed = self.settings.resolution or ASSUMED_METRES
        return self.scene.grid.pixel_metres() or (assumed, assumed)

    @cached_property
    def pixel_metres(self) -> tuple[float, float]:
        """The width and height of one of swir22's pixels."""
        (width, height), (step_x, step_y) = self._scene_metres, self._step
        return width * step_x, height * step_y

    def with_surroundings(self, box: Box) -> Box:
        """A box with as much of the scene round it as judging its heat needs."""
        margins = ((REACH + 1) * side for side in self._step)
        return box.grown(*margins).within(self.scene.grid.box)

    def search(self, window: InfraredWindow, origins: np.ndarray) -> Findings:
        """Look at the infrared under one block of tiles."""
        own = self.frame.unshared_box(origins, self.settings.overlap)
        on_own_grid = Box(*(edge / step for edge, step in zip(own, self._step * 2, strict=True)))
        return search_window(window, on_own_grid, self.pixel_metres)

    def measure(self, findings: Sequence[Findings], tiles: np.ndarray) -> list[Measured]:
        """Fill in the heat of all the frame's tiles, and return the objects that they hold."""
        if not findings:
            return []
        objects = all_objects(findings, self.pixel_metres)
        if self.polygon is not None:
            objects = [
                one for one in objects if outline_of(one, self._step).intersects(self.polygon)
            ]
        if not objects:
            return []
        lattice = _Lattice(tiles, self.frame, self.settings.overlap)
        measured = []
        for found in objects:
            if shares := lattice.shares(*self._in_scene(found.cols, found.rows)):
                tile = tiles[shares[0].position]
                sunlight = sunlight_of(self.scene, float(tile["lon"]), float(tile["lat"]))
                figures = measure(found, sunlight)
                if infrared_bands(self.scene)[-1].unit == "picture":  # its stretch is unknown
                    figures = figures._replace(temperature_k=math.nan, power_mw=math.nan)
                measured.append(Measured(found, figures, shares))
        if measured:
            _fill_in(tiles, measured)
        return measured

    def records(self, measured: Sequence[Measured]) -> list[ObjectRecord]:
        """The objects as an archive keeps them."""
        if not measured:
            return []
        grid = self.scene.grid
        objects = [one.found for one in measured]
        outlines = [outline_of(found, self._step) for found in objects]
        events = self._events(
            {index: outlines[index] for index, found in enumerate(objects) if found.likely}
        )
        pixels = np.array([[_middle(found), found.hottest] for found in objects])
        lon, lat = grid.to_degrees(*self._in_scene(pixels[..., 1], pixels[..., 0]))
        places = np.stack([lon, lat], -1).tolist()
        footprints = footprints_of(outlines, grid)
        return [
            ObjectRecord(
                event=events.get(index),
                figures=one.figures,
                middle=Place(*places[index][0]),
                hottest=Place(*places[index][1]),
                outline=outlines[index].wkb,
                footprint=footprints[index],
                tiles=[share.position for share in one.shares],
            )
            for index, one in enumerate(measured)
        ]

    def _events(self, outlines: dict[int, Any]) -> dict[int, int]:
        """The event of each of some numbered outlines."""
        shapes = list(outlines.values())
        metres = math.sqrt(math.prod(self._scene_metres))
        bounds = np.reshape([shape.bounds for shape in shapes], (-1, 4))
        gaps = event_gaps(bounds * metres) / metres
        return dict(zip(outlines, event_numbers(shapes, gaps), strict=True))

    def _in_scene(self, cols: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The centres of pixels of swir22's grid, in the scene's pixels."""
        step_x, step_y = self._step
        return (cols + 0.5) * step_x, (rows + 0.5) * step_y


class _Lattice:
    """Finds the tiles that hold some points of the scene."""

    def __init__(self, tiles: np.ndarray, frame: Frame, overlap: float) -> None:
        self._frame = frame
        self._overlap = overlap
        origins = zip(tiles["row"].tolist(), tiles["col"].tolist(), strict=True)
        self._positions = {origin: position for position, origin in enumerate(origins)}

    def shares(self, x: np.ndarray, y: np.ndarray) -> list[_Share]:
        return sorted(self._shares(x, y), key=lambda share: -np.count_nonzero(share.inside))

    def _shares(self, x: np.ndarray, y: np.ndarray) -> Iterator[_Share]:
        frame = self._frame
        rows, cols = frame.lattice(self._overlap, (x.min(), y.min(), x.max(), y.max()))
        for row in rows.tolist():
            for col in cols.tolist():
                inside = frame.scene_box(row, col).holds(x, y)
                if (row, col) in self._positions and inside.any():
                    own = frame.own_box(row, col, self._overlap).holds(x, y)
                    yield _Share(self._positions[row, col], inside, own)


def _fill_in(tiles: np.ndarray, measured: Sequence[Measured]) -> None:
    parts = defaultdict(list)
    inside = []
    own = []
    for one in measured:
        excess = np.maximum(one.found.excess, _LEAST_EXCESS)
        for share in one.shares:
            parts[share.position].append(Part(one.found, share.inside))
            inside.append(_figures_of(share.inside, one, excess))
            own.append(_figures_of(share.own, one, excess))
    held = [share.position for one in measured for share in one.shares]
    positions, owners = np.unique(held, return_inverse=True)
    figures = combine(table_of(inside), owners, len(positions))
    figures["hot_pixels"] = figures["hot_pixels"].round()
    own_figures = combine(table_of(own), owners, len(positions))
    tiles[list(FIGURES.names or ())][positions] = figures
    tiles["sought"][positions] = AS_OBJECTS  # a folded core may fill a tile with gaps
    tiles["own_area"][positions] = own_figures["hot_area"]
    tiles["own_power"][positions] = own_figures["power_mw"]
    measures = [tile_measures(parts[position]) for position in positions.tolist()]
    tiles[list(MEASURES.names or ())][positions] = np.array(measures, MEASURES)


def _figures_of(pixels: np.ndarray, whole: Measured, excess: np.ndarray) -> Figures:
    """The figures of some of an object's pixels, among which power goes by excess."""
    count = int(np.count_nonzero(pixels))
    if count == len(pixels):
        return whole.figures
    part = whole.figures.part(count / len(pixels), float(excess[pixels].sum() / excess.sum()))
    return part._replace(saturated=np.count_nonzero(whole.found.saturated[pixels]) / max(count, 1))


def _middle(found: HotObject) -> tuple[int, int]:
    """The row and column of the pixel nearest to the centre, which may itself be cold."""
    gaps = np.hypot(found.rows - found.rows.mean(), found.cols - found.cols.mean())
    nearest = gaps.argmin()
    return int(found.rows[nearest]), int(found.cols[nearest])
