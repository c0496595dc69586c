"""Which tiles each annotation speaks of."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import shapely

from imgret.archive.catalogue import SceneRecord
from imgret.archive.names import SceneNames
from imgret.archive.snapshot import Snapshot
from imgret.errors import InputError
from imgret.geo.tiling import in_pixels, touching
from imgret.labels.annotations import Annotation
from imgret.search.filters import Filter


@dataclass(frozen=True, eq=False)
class Match:
    """An annotation in one scene. `kind` is "scene", "tile" or "shape"; a shape's rows start with its most central."""

    annotation: Annotation
    kind: str
    serial: int
    rows: np.ndarray
    shape: Any = None


def match_all(
    annotations: Sequence[Annotation], snapshot: Snapshot, names: SceneNames
) -> tuple[list[Match], list[dict[str, str]]]:
    """The matches, and the annotations that have none, each with the reason."""
    matches, unmatched = [], []
    for annotation in annotations:
        try:
            found = list(_matches(annotation, snapshot, names))
        except InputError as error:
            raise InputError(f"{annotation.where}: {error}") from error
        matches += found
        if not found:
            unmatched.append({"annotation": annotation.where, "reason": _why_not(annotation, snapshot, names)})
    return matches, unmatched


def _matches(annotation: Annotation, snapshot: Snapshot, names: SceneNames) -> Iterator[Match]:
    name = annotation.tile or annotation.scene
    if name and (row := snapshot.find_tile(name)) is not None:
        rows = np.array([row])
        yield Match(annotation, "tile", int(snapshot.tiles(rows)["scene"][0]), rows)
        return
    if name:
        scenes = list(filter(None, [names.find(name)]))
    else:
        first, last = annotation.period or (None, None)
        rows = Filter(annotation.shape.envelope).rows(snapshot)
        scenes = snapshot.scenes_of(np.unique(snapshot.column("scene")[rows]).tolist())
        scenes = [s for s in scenes if not first or (s.date and str(first) <= s.date <= str(last))]
    for scene in scenes:
        rows = snapshot.rows_of(scene.serial)
        if annotation.shape is None:
            yield Match(annotation, "scene", scene.serial, rows)
        elif not (shape := _in_scene(annotation, scene)).is_empty:
            frame, tiles = snapshot.frame(scene), snapshot.tiles(rows)
            origins = np.stack([tiles["row"], tiles["col"]], 1)
            inside = touching(shape, frame, origins)
            cols, lines = frame.scene_corners(origins[inside])
            order = np.argsort(
                np.hypot(cols.mean(1) - shape.centroid.x, lines.mean(1) - shape.centroid.y), kind="stable"
            )
            if inside.any():
                yield Match(annotation, "shape", scene.serial, rows[inside][order], shape)


def _in_scene(annotation: Annotation, scene: SceneRecord) -> Any:
    grid, shape = scene.scene.grid, annotation.shape
    if annotation.space == "shares":
        return shapely.affinity.scale(shape, grid.width, grid.height, origin=(0, 0))
    if annotation.space == "map" and grid.transform:
        a, b, c, d, e, f = grid.transform
        inverse = np.linalg.inv([[a, b], [d, e]])
        return shapely.transform(shape, lambda points: (points - np.array([c, f])) @ inverse.T)
    if annotation.space == "degrees":
        return in_pixels(shape, grid) if grid.on_earth else shapely.Point()
    return shape


def _why_not(annotation: Annotation, snapshot: Snapshot, names: SceneNames) -> str:
    if name := annotation.tile or annotation.scene:
        return f"it lies outside the tiles of {name}" if names.find(name) else f"the archive has no {name}"
    if annotation.period and len(Filter(annotation.shape.envelope).rows(snapshot)):
        return "no scene there is dated " + " to ".join(dict.fromkeys(map(str, annotation.period)))
    return "no scene lies there"
