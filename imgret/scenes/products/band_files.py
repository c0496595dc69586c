"""Putting one-band files together as the bands of a scene."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from imgret.errors import SceneError
from imgret.geo.grid import Grid
from imgret.io.remote import base_name
from imgret.scenes.clouds import CLOUD_MASKS, MASKS, SATURATION_MASK
from imgret.scenes.header import Header, read_header
from imgret.scenes.model import Band
from imgret.scenes.sensors import DEFAULT_ROLES, STAND_INS, Sensor, unnamed_role

# A band's file may hold a second band, which is not read. Three would be a picture.
_MAX_BANDS_IN_FILE = 2
# Files of different pixel sizes cannot end at quite the same place. Their corners may differ by
# this many of the coarser file's pixels or, where they have no transform, their heights may.
_CORNER_TOLERANCE = 1.01
_HEIGHT_TOLERANCE = 2
# The archive's usual pixel size, which is four times cheaper to read than 10 m.
_PREFERRED_METRES = 20


@dataclass(frozen=True)
class OpenedBands:
    """The bands of a scene before calibration, its masks, and its finest file's header."""

    header: Header
    bands: list[Band]
    cloud: Band | None = None
    saturation: Band | None = None
    sensor: Sensor | None = None
    given_names: tuple[str, ...] = ()

    @classmethod
    def of(cls, header: Header, bands: Sequence[Band]) -> "OpenedBands":
        """Tell the masks from the other bands. A file of nothing but masks is a raster like any."""
        spectral = [band for band in bands if band.role not in MASKS]
        if not spectral:
            return cls(header, [replace(band, role=unnamed_role(band.index)) for band in bands])
        return cls(
            header=header,
            bands=spectral,
            cloud=next((band for band in bands if band.role in CLOUD_MASKS), None),
            saturation=next((band for band in bands if band.role == SATURATION_MASK), None),
        )


def preference(metres: int) -> tuple[bool, int]:
    """Of a band that comes in several pixel sizes, the one for which this is greatest is read."""
    return metres == _PREFERRED_METRES, -metres


def open_band_files(paths: Mapping[str, str], wanted: tuple[str, ...]) -> OpenedBands:
    """Read the headers of a product's one-band files, and check that they belong together.

    Args:
        paths: The file of each role.
        wanted: The roles to open, or none for the usual six. Masks are always opened.
    """
    paths = _needed(paths, wanted)
    headers = {role: _read_named_header(path) for role, path in paths.items()}
    spectral = [header for role, header in headers.items() if role not in MASKS]
    if not spectral:
        raise SceneError("it has metadata but no band images. Download the whole product")
    finest = max(spectral, key=lambda header: header.grid.width)
    for role, header in headers.items():
        _check_band_file(paths[role], header, finest.grid)
    bands = [replace(header.bands[0], role=role, palette=False) for role, header in headers.items()]
    return OpenedBands.of(finest, bands)


def _needed(paths: Mapping[str, str], wanted: tuple[str, ...]) -> Mapping[str, str]:
    """The files worth opening. If none is wanted, all are opened, to show what is there."""
    roles = set(wanted or DEFAULT_ROLES)
    stand_ins = {STAND_INS[role] for role in roles if role in STAND_INS and role not in paths}
    roles |= stand_ins | MASKS
    chosen = {role: path for role, path in paths.items() if role in roles}
    return chosen if chosen.keys() - MASKS else paths


def _read_named_header(path: str) -> Header:
    """Read a header. An error names the file, since the product has many."""
    try:
        return read_header(path)
    except SceneError as error:
        raise SceneError(f"{base_name(path)}: {error}") from error


def _check_band_file(path: str, header: Header, finest: Grid) -> None:
    if len(header.bands) > _MAX_BANDS_IN_FILE and not header.bands[0].palette:
        raise SceneError(f"{base_name(path)} is named as one band, but holds several. Rename it")
    if not _same_extent(finest, header.grid):
        raise SceneError(
            f"{base_name(path)} does not cover the same ground as the other bands. Crop them alike"
        )


def _same_extent(fine: Grid, coarse: Grid) -> bool:
    affine = coarse.affine
    if affine is None or fine.affine is None:
        height_in_fine_pixels = coarse.height * fine.width / coarse.width
        tolerance = _HEIGHT_TOLERANCE * fine.width / coarse.width
        return abs(height_in_fine_pixels - fine.height) <= tolerance
    gap = np.abs(np.subtract(fine.map_corners(), coarse.map_corners())).max()
    pixel_side = max(abs(affine.a), abs(affine.b), abs(affine.d), abs(affine.e))
    return bool(gap <= _CORNER_TOLERANCE * pixel_side)
