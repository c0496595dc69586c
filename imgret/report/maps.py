"""A map's files: its probabilities as GeoTIFFs, and its doubtful ones as a table to fill in."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import shapely

from imgret.archive.scene_table import SceneRecord
from imgret.errors import InputError, SceneError
from imgret.features.cells import CELL
from imgret.geo.tiling import Frame
from imgret.io.files import output_file
from imgret.io.paths import PathLike
from imgret.io.tables import read_rows, write_csv
from imgret.labels.rows import UNJUDGED
from imgret.scenes.painting import Layer, painted
from imgret.search.mapping import Map
from imgret.search.odds import NEGLIGIBLE

# A raster's pixel is half a cell for matches, and a quarter of a tile's side for tiles.
MATCH_PIXEL = CELL // 2
PIXELS_PER_TILE = 4


def refuse_to_erase_answers(path: PathLike) -> None:
    if not Path(path).is_file() or not Path(path).stat().st_size:
        return
    if any(row.cells.get("grade") != UNJUDGED for row in read_rows(path, ["grade"], {})):
        raise InputError(f"{path} has been filled in. Give --doubtful another name.")


def write_questions(result: Map, path: PathLike) -> None:
    """Annotations whose grades are still open. Ranks are those on the sheet."""
    rows = []
    for hit in result.doubtful:
        where = {"match": hit.match} if hit.match else {"tile": hit.tile}
        question = {"rank": hit.rank, "grade": UNJUDGED, "label": result.label}
        rows.append(question | where | {"scene": hit.source, "probability": hit.probability})
    write_csv(path, rows, () if rows else ("rank", "grade", "label", "tile", "scene"))


def write_raster(result: Map, path: PathLike) -> None:
    """Where scenes or tiles overlap, the highest probability shows."""
    content = _geotiff([layer for _, layer in _layers(result)], result, path)
    with output_file(path) as temporary:
        temporary.write_bytes(content)


def write_rasters(result: Map, folder: Path) -> None:
    """One for each scene, named after it. All appear together."""
    layers = _layers(result)
    stems = [re.sub(r"[^\w.-]", "_", Path(scene.name).stem) for scene, _ in layers]
    uses = Counter(stem.casefold() for stem in stems)
    with ExitStack() as written:
        for stem, (scene, layer) in zip(stems, layers, strict=True):
            name = stem if uses[stem.casefold()] == 1 else f"{stem}_{scene.key}"
            path = folder / f"{name}_probability.tif"
            written.enter_context(output_file(path)).write_bytes(_geotiff([layer], result, path))


def _geotiff(layers: Sequence[Layer], result: Map, path: PathLike) -> bytes:
    try:
        return painted(layers, {"LABEL": result.label, "CUTOFF": result.cutoff})
    except SceneError as error:
        raise InputError(
            f"{path} cannot be written: {error}. Narrow the map with --bbox or --where, "
            "or end -o with a / for a folder with one GeoTIFF for each scene."
        ) from error


def _layers(result: Map) -> list[tuple[SceneRecord, Layer]]:
    """Every tile that was searched is 0, unless something has a probability there."""
    snapshot = result.doubtful.snapshot
    lines = result.lines(NEGLIGIBLE)
    ground, likely = snapshot.tiles(result.searched), snapshot.tiles(lines.rows)
    if not len(ground):
        raise InputError("No tile passes the filters, so there is no map to write. Loosen them.")
    by_scene = np.argsort(likely["scene"], kind="stable")
    sorted_serials = likely["scene"][by_scene]
    pixel = MATCH_PIXEL if lines.group == "match" else snapshot.settings.tile_size / PIXELS_PER_TILE
    layers = []
    for tiles in np.split(ground, np.flatnonzero(np.diff(ground["scene"])) + 1):
        scene = snapshot.scene(int(tiles["scene"][0]))
        frame = snapshot.frame(scene)
        own = by_scene[slice(*np.searchsorted(sorted_serials, [scene.serial, scene.serial + 1]))]
        shapes = _squares(frame, likely[own]) if lines.outlines is None else lines.outlines[own]
        layer = Layer(
            grid=scene.scene.grid,
            pixel=(pixel * frame.step[0], pixel * frame.step[1]),
            shapes=np.concatenate([_squares(frame, tiles), shapes]),
            values=np.concatenate([np.zeros(len(tiles)), lines.figures["probability"][own]]),
        )
        layers.append((scene, layer))
    return layers


def _squares(frame: Frame, tiles: np.ndarray) -> np.ndarray:
    corners = frame.scene_corners(np.stack([tiles["row"], tiles["col"]], 1))
    return np.asarray(shapely.polygons(np.stack(corners, -1)))
