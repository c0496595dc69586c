"""What one raster file says of itself."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date

import numpy as np
from rasterio.enums import ColorInterp, MaskFlags
from rasterio.io import DatasetReader

from imgret.errors import SceneError
from imgret.geo.grid import Grid
from imgret.io.dates import date_in_name
from imgret.scenes import gdal, vrt
from imgret.scenes.georeferencing import grid_of
from imgret.scenes.model import Band
from imgret.scenes.sensors import COMMON_FILL, RGB
from imgret.scenes.snap import with_snap_metadata
from imgret.scenes.sun_angles import sun_elevation_in

# The first to hold a date wins. TIFFTAG_DATETIME is left out: it is when the file was written.
_DATE_TAGS = (
    "ACQUISITION_DATE",
    "ACQUISITIONDATETIME",
    "ACQUISITION_TIME",
    "DATE_ACQUIRED",
    "SENSING_TIME",
    "PRODUCT_START_TIME",
    "DATETIME",
    "DATE",
    "SYSTEM-INDEX",
)
_SENSOR_TAGS = ("SENSOR", "PLATFORM", "SPACECRAFT_ID", "SPACECRAFT_NAME", "SATELLITE", "MISSION_ID")
# GDAL keeps these when it cuts a product, and geedim copies them from Earth Engine.
_PRODUCT_TAGS = (
    "SYSTEM-ID",
    "PRODUCT_URI",
    "PRODUCT_ID",
    "LANDSAT_PRODUCT_ID",
    "PROCESSING_BASELINE",
    "DATATAKE_1_SPACECRAFT_NAME",
)
# Fewer bands could not give heat, so SNAP's names for them are not worth looking for.
_MIN_SNAP_BANDS = 3
# In these data types, `COMMON_FILL` is taken as fill even if the file declares none.
_SIGNED_DTYPES = ("int16", "int32", "float32", "float64")
# The last bytes of a whole JPEG and of a whole PNG.
_END_MARKERS = (b"\xff\xd9", b"IEND\xaeB`\x82")


@dataclass(frozen=True)
class Header:
    """What a raster file says of itself.

    Attributes:
        grid: Its size and place.
        bands: Its bands without any alpha band, each with the file's label for it as `role`.
        colours: GDAL's colour name for each of those bands.
        dtype: The data type of their numbers.
        date: The day of acquisition, by its tags.
        platform: Whatever its tags say of the sensor or satellite.
        product: Whatever they say of the product that it was cut from.
        sun_elevation: In degrees, by its tags.
    """

    grid: Grid
    bands: tuple[Band, ...]
    colours: tuple[str, ...]
    dtype: str
    date: date | None
    platform: str
    product: str
    sun_elevation: float | None


def read_header(path: str) -> Header:
    """Open a raster and read all that describes it, but no pixel."""
    sidecars = gdal.is_local(path) and not vrt.is_vrt(path)
    with gdal.reading([path], sidecars=sidecars), gdal.open_raster(path) as dataset:
        if sidecars and dataset.driver in ("JPEG", "PNG"):
            _refuse_blank_tail(path)
        bands = _declared_bands(dataset, path)
        interpretations = dataset.colorinterp
        dtype = dataset.dtypes[0]
        colours: Sequence[str]
        if _has_labelled_alpha(bands, interpretations):
            bands = [replace(band, masked=False) for band in bands]
            interpretations = [ColorInterp.undefined] * len(bands)
        if interpretations[0] == ColorInterp.palette:
            indexed = _linked_to_alpha(bands, interpretations)[0]
            bands = [replace(indexed, role=colour, palette=True) for colour in RGB]
            colours = RGB
            dtype = "uint8"
        else:
            bands, colours = _without_alpha(bands, interpretations, dtype)
        tags = {name.upper(): value for name, value in dataset.tags().items()}
        is_bare = len(bands) >= _MIN_SNAP_BANDS and not any(band.role for band in bands)
        if is_bare and sidecars and dataset.driver == "GTiff" and dtype != "uint8":
            bands, tags = with_snap_metadata(path, bands, tags)
        return Header(
            grid=grid_of(dataset),
            bands=tuple(bands),
            colours=tuple(colours),
            dtype=dtype,
            date=_date_in_tags(tags),
            platform=" ".join(tags[name] for name in _SENSOR_TAGS if name in tags),
            product=" ".join(f"{name}={tags[name]}" for name in _PRODUCT_TAGS if name in tags),
            sun_elevation=sun_elevation_in(tags),
        )


def _declared_bands(dataset: DatasetReader, path: str) -> list[Band]:
    masked = MaskFlags.per_dataset in dataset.mask_flag_enums[0]
    dtype = dataset.dtypes[0]
    declared = zip(
        dataset.descriptions, dataset.scales, dataset.offsets, dataset.nodatavals, strict=True
    )
    bands = []
    for index, (label, scale, offset, nodata) in enumerate(declared, 1):
        band = Band(
            role=label or "",
            path=path,
            index=index,
            shape=dataset.shape,
            fill=_fill(nodata, dtype),
            masked=masked,
        )
        if (scale, offset) != (1, 0):
            band = replace(band, scale=scale, offset=offset, origin="the file's tags")
        bands.append(band)
    return bands


def _fill(nodata: float | None, dtype: str) -> float | None:
    if nodata is None:
        return float(COMMON_FILL) if dtype in _SIGNED_DTYPES else None
    return nodata if np.isfinite(nodata) else None


def _has_labelled_alpha(bands: list[Band], interpretations: Sequence[ColorInterp]) -> bool:
    """GDAL tags the fourth of any four 8-bit bands as alpha. One with a label is data."""
    return any(
        interpretation == ColorInterp.alpha and band.role.lower() not in ("", "alpha")
        for band, interpretation in zip(bands, interpretations, strict=True)
    )


def _linked_to_alpha(bands: list[Band], interpretations: Sequence[ColorInterp]) -> list[Band]:
    """Point the bands to their alpha band. GDAL masks by it only in files of two or four bands."""
    if ColorInterp.alpha not in interpretations or bands[0].masked:
        return bands
    alpha = interpretations.index(ColorInterp.alpha) + 1
    return [replace(band, alpha=alpha) for band in bands]


def _without_alpha(
    bands: list[Band], interpretations: Sequence[ColorInterp], dtype: str
) -> tuple[list[Band], Sequence[str]]:
    """The bands other than alpha, and their colours. Three 8-bit bands of no colour are RGB."""
    kept = []
    colours = []
    for band, colour in zip(_linked_to_alpha(bands, interpretations), interpretations, strict=True):
        if colour != ColorInterp.alpha:
            kept.append(band)
            colours.append(colour.name)
    if not kept:
        raise SceneError("it holds only an alpha band. Ingest the file that has the picture")
    if dtype == "uint8" and len(kept) == len(RGB) and set(RGB).isdisjoint(colours):
        return kept, RGB
    return kept, colours


def _date_in_tags(tags: Mapping[str, str]) -> date | None:
    for name in _DATE_TAGS:
        if name in tags:
            # TIFF and EXIF write a date as 2017:03:16.
            day = date_in_name(tags[name].replace(":", "-", 2))
            if day:
                return day
    return None


def _refuse_blank_tail(path: str) -> None:
    """A preallocated download ends in zeros, which libjpeg silently decodes to wrong pixels."""
    with open(path, "rb", buffering=0) as stream:
        stream.seek(-1, os.SEEK_END)
        if any(stream.read(1)):
            return
        stream.seek(0)
        if not stream.read().rstrip(b"\0").endswith(_END_MARKERS):
            raise SceneError("it ends in zeros, as an unfinished download does. Download it again")
