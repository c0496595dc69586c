"""Which tiles each annotation speaks of."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Literal

import numpy as np
from affine import Affine
from shapely import Geometry, Point, affinity

from imgret.archive.names import SceneNames
from imgret.archive.scene_table import SceneRecord
from imgret.archive.snapshot import Snapshot
from imgret.errors import InputError
from imgret.geo.grid import Grid
from imgret.geo.tiling import in_pixels, touching
from imgret.labels.annotations import Annotation, Space
from imgret.search.filters import Filter


@dataclass(frozen=True, eq=False, kw_only=True)
class Marking:
    """The tiles that one annotation marks in one scene.

    Attributes:
        annotation: What was said of them.
        kind: Whether it names the whole scene, names one tile, or draws a shape.
        serial: The scene's number in the archive.
        rows: The tiles' rows in the archive. For a shape, the most central comes first.
        shape: The shape, in the scene's pixels.
    """

    annotation: Annotation
    kind: Literal["scene", "tile", "shape"]
    serial: int
    rows: np.ndarray
    shape: Geometry | None = None


@dataclass(frozen=True)
class Unmatched:
    """An annotation that marks no tile, or a run's query that the qrels lack."""

    annotation: str
    reason: str

    def to_dict(self) -> dict[str, str]:
        return asdict(self)


def match_annotations(
    annotations: Sequence[Annotation], snapshot: Snapshot, names: SceneNames
) -> tuple[list[Marking], list[Unmatched]]:
    """What the annotations mark in the archive, and those that mark nothing."""
    markings = []
    unmatched = []
    for annotation in annotations:
        try:
            found = _markings_of(annotation, snapshot, names)
        except InputError as error:
            raise InputError(f"{annotation.where}: {error}") from error
        markings += found
        if not found:
            reason = _why_unmatched(annotation, snapshot, names)
            unmatched.append(Unmatched(annotation.where, reason))
    return markings, unmatched


def _markings_of(annotation: Annotation, snapshot: Snapshot, names: SceneNames) -> list[Marking]:
    if not annotation.target:
        scenes = _scenes_there_and_then(annotation, snapshot)
    elif (row := snapshot.find_tile(annotation.target)) is not None:
        rows = np.array([row])
        serial = int(snapshot.tiles(rows)["scene"][0])
        if annotation.shape is None:
            return [Marking(annotation=annotation, kind="tile", serial=serial, rows=rows)]
        scenes = [snapshot.scene(serial)]
    else:
        named = names.find(annotation.target)
        scenes = [named] if named else []
    markings = [_marking_in(scene, annotation, snapshot) for scene in scenes]
    return [marking for marking in markings if marking]


def _rows_near(shape: Geometry, snapshot: Snapshot) -> np.ndarray:
    """The tiles of any date in the bounding box of a shape in degrees."""
    return Filter(shape.envelope).rows(snapshot)


def _scenes_there_and_then(annotation: Annotation, snapshot: Snapshot) -> list[SceneRecord]:
    rows = _rows_near(annotation.shape, snapshot)
    serials = np.unique(snapshot.column("scene")[rows])
    scenes = snapshot.scenes_of(serials.tolist())
    if not annotation.period:
        return scenes
    first_day, last_day = map(str, annotation.period)
    return [scene for scene in scenes if scene.date and first_day <= scene.date <= last_day]


def _marking_in(scene: SceneRecord, annotation: Annotation, snapshot: Snapshot) -> Marking | None:
    if annotation.shape is None:
        rows = snapshot.rows_of(scene.serial)
        return Marking(annotation=annotation, kind="scene", serial=scene.serial, rows=rows)
    shape = _in_scene_pixels(annotation.shape, annotation.space, scene.scene.grid)
    if shape.is_empty:
        return None
    rows = _rows_touching(shape, scene, snapshot)
    if not len(rows):
        return None
    return Marking(annotation=annotation, kind="shape", serial=scene.serial, rows=rows, shape=shape)


def _rows_touching(shape: Geometry, scene: SceneRecord, snapshot: Snapshot) -> np.ndarray:
    """The scene's tiles that a shape touches, from the nearest to its centroid outwards."""
    rows = snapshot.rows_of(scene.serial)
    tiles = snapshot.tiles(rows)
    frame = snapshot.frame(scene)
    origins = np.stack([tiles["row"], tiles["col"]], axis=1)
    touched = touching(shape, frame, origins)
    corner_cols, corner_rows = frame.scene_corners(origins[touched])
    centroid = shape.centroid
    offsets = np.hypot(corner_cols.mean(axis=1) - centroid.x, corner_rows.mean(axis=1) - centroid.y)
    return rows[touched][np.argsort(offsets, kind="stable")]


def _in_scene_pixels(shape: Geometry, space: Space, grid: Grid) -> Geometry:
    """A shape in a scene's columns and rows. It is empty if the scene has no place for it."""
    if space == "shares":
        return affinity.scale(shape, grid.width, grid.height, origin=(0, 0))
    if space == "map" and grid.transform:
        to_pixels = ~Affine(*grid.transform)
        return affinity.affine_transform(shape, to_pixels.to_shapely())
    if space == "degrees":
        return in_pixels(shape, grid) if grid.on_earth else Point()
    return shape


def _why_unmatched(annotation: Annotation, snapshot: Snapshot, names: SceneNames) -> str:
    if annotation.target:
        if names.find(annotation.target):
            return f"it lies outside the tiles of {annotation.target}"
        return f"the archive has no {annotation.target}"
    if annotation.period and len(_rows_near(annotation.shape, snapshot)):
        first_day, last_day = annotation.period
        when = first_day if first_day == last_day else f"{first_day} to {last_day}"
        return f"no scene there is dated {when}"
    return "no scene lies there"
