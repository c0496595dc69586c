"""Putting one-band files together as the bands of a scene."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from imgret.errors import SceneError
from imgret.geo.grid import Grid
from imgret.io.remote import base_name
from imgret.scenes.header import Header, read_header
from imgret.scenes.model import Band
from imgret.scenes.sensors import DEFAULT_ROLES

CLOUD_MASKS = ("scl", "qa_pixel", "fmask")


def needed(paths: Mapping[str, str], asked: tuple[str, ...]) -> dict[str, str]:
    """The files worth opening: the bands asked for, else the usual six, and any cloud mask."""
    wanted = {*CLOUD_MASKS, *(asked or DEFAULT_ROLES)}
    if wanted & {"nir", "nir08"}:
        wanted |= {"nir"} if "nir" in wanted or "nir08" not in paths else set()
        wanted |= {"nir08"} if "nir" not in paths else set()
    chosen = {role: path for role, path in paths.items() if role in wanted}
    return chosen if chosen.keys() - {*CLOUD_MASKS} else dict(paths)


def assemble(paths: Mapping[str, str]) -> tuple[Header, list[Band], Band | None]:
    """The header of the finest file, a band for each role, and the cloud mask."""
    headers = {}
    for role, path in paths.items():
        try:
            headers[role] = read_header(path)
        except SceneError as error:
            raise SceneError(f"{base_name(path)}: {error}") from error
    spectral = [header for role, header in headers.items() if role not in CLOUD_MASKS]
    if not spectral:
        raise SceneError("it has metadata but no band images. Download the whole product")
    finest = max(spectral, key=lambda header: header.grid.width)
    for role, header in headers.items():
        if len(header.bands) > 2 and not header.bands[0].palette:
            raise SceneError(f"{base_name(paths[role])} is named as one band, but holds several. Rename it")
        if not _same_extent(finest.grid, header.grid):
            raise SceneError(
                f"{base_name(paths[role])} does not cover the same ground as the other bands. Crop them alike"
            )
    bands = [replace(header.bands[0], role=role, palette=False) for role, header in headers.items()]
    cloud = next((band for band in bands if band.role in CLOUD_MASKS), None)
    return finest, [band for band in bands if band.role not in CLOUD_MASKS], cloud


def _same_extent(fine: Grid, other: Grid) -> bool:
    if not (fine.transform and other.transform):
        return abs(other.height * fine.width / other.width - fine.height) <= 2 * fine.width / other.width
    corners = [np.array(grid.to_map(np.array([0, grid.width]), np.array([0, grid.height]))) for grid in (fine, other)]
    return bool(np.abs(corners[0] - corners[1]).max() <= 1.01 * np.abs(other.transform)[[0, 1, 3, 4]].max())
