"""Annotations from mask rasters: one for each region of equal value."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import shapely

from imgret.archive.names import SceneNames
from imgret.errors import InputError, SceneError
from imgret.geo.grid import Grid
from imgret.io.dates import date_in_name
from imgret.labels.annotations import RELEVANT, Annotation, Space

MASK_SUFFIXES = (".tif", ".tiff", ".png")
# The two ways to write "yes" in a binary mask. Any other value is a label of its own.
_RELEVANT_VALUES = (1, 255)
# What may follow the scene's name in a mask's.
_NAME_ENDING = re.compile(r"[-_. ]?(mask|label|labels|gt)$", re.IGNORECASE)


def from_masks(path: Path, names: SceneNames) -> list[Annotation]:
    """The annotations of one mask, or of each mask in a folder."""
    files = [path]
    if path.is_dir():
        files = sorted(file for file in path.iterdir() if file.suffix.lower() in MASK_SUFFIXES)
    return [annotation for file in files for annotation in _from_mask(file, names)]


def _from_mask(path: Path, names: SceneNames) -> Iterator[Annotation]:
    """A mask belongs to the scene whose name it bears.

    If there is none and the mask is georeferenced, it belongs to the scenes of its place and date.
    """
    from imgret.scenes.header import read_header
    from imgret.scenes.masks import mask_regions

    try:
        header = read_header(str(path.absolute()))
        regions = mask_regions(str(path.absolute()))
    except SceneError as error:
        raise InputError(f"The mask {path}: {error}.") from error

    scene = _NAME_ENDING.sub("", path.stem)
    if header.grid.on_earth and not names.find(scene):
        day = header.date or date_in_name(path.name)
        template = Annotation(where=str(path), label=RELEVANT, period=(day, day) if day else None)
    else:
        template = Annotation(where=str(path), label=RELEVANT, scene=scene)
        if not regions:  # an empty mask says that its scene holds nothing relevant
            yield replace(template, grade=0)

    for region, value in regions:
        label = RELEVANT if value in _RELEVANT_VALUES else str(value)
        shape, space = _off_the_grid(region, header.grid)
        yield replace(template, label=label, shape=shape, space=space)


def _off_the_grid(region: shapely.Geometry, grid: Grid) -> tuple[shapely.Geometry, Space]:
    """A region in terms that do not depend on the mask's pixels, which need not be the scene's."""
    if grid.on_earth:
        return shapely.transform(region, grid.to_degrees, interleaved=False), "degrees"
    size = np.array([grid.width, grid.height])
    return shapely.transform(region, lambda points: points / size), "shares"
