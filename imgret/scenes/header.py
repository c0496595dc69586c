"""What one raster file says of itself."""

import os
from dataclasses import dataclass, replace
from datetime import date

import numpy as np
from rasterio.enums import ColorInterp, MaskFlags
from rasterio.windows import Window

from imgret.errors import SceneError
from imgret.geo.grid import Grid
from imgret.io.dates import date_in_name
from imgret.scenes import gdal
from imgret.scenes.model import Band
from imgret.scenes.sensors import RGB

# TIFFTAG_DATETIME is absent on purpose: it is when the file was written.
_DATE_TAGS = (
    "ACQUISITION_DATE", "ACQUISITIONDATETIME", "ACQUISITION_TIME", "DATE_ACQUIRED", "SENSING_TIME",
    "PRODUCT_START_TIME", "DATETIME", "DATE",
)  # fmt: skip
_SENSOR_TAGS = ("SENSOR", "PLATFORM", "SPACECRAFT_ID", "SPACECRAFT_NAME", "SATELLITE", "MISSION_ID")
_SAMPLE_SIDE = 96


@dataclass(frozen=True)
class Header:
    """`bands` carry their descriptions as roles and leave alpha out; `colours` are GDAL's colour names for them."""

    grid: Grid
    bands: tuple[Band, ...]
    colours: tuple[str, ...]
    dtype: str
    date: date | None
    platform: str


def read_header(path: str) -> Header:
    sidecars = gdal.is_local(path) and not gdal.is_vrt(path)
    with gdal.reading([path], sidecars=sidecars), gdal.open_raster(path) as dataset:
        if sidecars and dataset.driver in ("JPEG", "PNG"):
            _refuse_blank_tail(path)
        colours, dtype = list(dataset.colorinterp), dataset.dtypes[0]
        masked = MaskFlags.per_dataset in dataset.mask_flag_enums[0]
        bands = []
        for index, (label, scale, offset, fill) in enumerate(
            zip(dataset.descriptions, dataset.scales, dataset.offsets, dataset.nodatavals, strict=True), 1
        ):
            band = Band(label or "", path, index, dataset.shape, fill=_fill(fill, dtype), masked=masked)
            if (scale, offset) != (1, 0):
                band = replace(band, scale=scale, offset=offset, origin="the file's tags")
            bands.append(band)
        # GDAL tags the fourth of any four 8-bit bands as alpha. One with a name is data.
        if any(
            colour == ColorInterp.alpha and band.role.lower() not in ("", "alpha")
            for band, colour in zip(bands, colours, strict=True)
        ):
            bands, colours = [replace(band, masked=False) for band in bands], [ColorInterp.undefined] * len(bands)
        if ColorInterp.alpha in colours and not masked:  # GDAL masks by alpha only in files of two or four bands
            bands = [replace(band, alpha=colours.index(ColorInterp.alpha) + 1) for band in bands]
        kept = [(band, colour.name) for band, colour in zip(bands, colours, strict=True) if colour != ColorInterp.alpha]
        if dtype == "uint8" and len(kept) == 3 and not {*RGB} & {colour for _, colour in kept}:
            kept = [(band, name) for (band, _), name in zip(kept, RGB, strict=True)]
        if colours[0] == ColorInterp.palette:
            kept, dtype = [(replace(bands[0], role=name, palette=True), name) for name in RGB], "uint8"
        if not kept:
            raise SceneError("it holds only an alpha band. Ingest the file that has the picture")
        tags = {name.upper(): value for name, value in dataset.tags().items()}
        dates = (date_in_name(tags[name].replace(":", "-", 2)) for name in _DATE_TAGS if name in tags)
        return Header(
            gdal.grid_of(dataset),
            tuple(band for band, _ in kept),
            tuple(colour for _, colour in kept),
            dtype,
            next((day for day in dates if day), None),
            " ".join(tags[name] for name in _SENSOR_TAGS if name in tags),
        )


def _fill(declared: float | None, dtype: str) -> float | None:
    if declared is None:
        return -9999.0 if dtype in ("int16", "int32", "float32", "float64") else None  # too common to need declaring
    return declared if np.isfinite(declared) else None


def _refuse_blank_tail(path: str) -> None:
    """A preallocated download ends in zeros, which libjpeg decodes to wrong pixels without a word."""
    with open(path, "rb", buffering=0) as stream:
        stream.seek(-1, os.SEEK_END)
        if any(stream.read(1)):
            return
        stream.seek(0)
        if not stream.read().rstrip(b"\0").endswith((b"\xff\xd9", b"IEND\xaeB`\x82")):
            raise SceneError("it ends in zeros, as an unfinished download does. Download it again")


def sample_numbers(band: Band, *, until_found: bool = False) -> np.ndarray:
    """The stored numbers of a few windows spread over a band, fill left out; more windows if those hold nothing."""
    spots = [(0.5, 0.5), (0.1, 0.1), (0.1, 0.9), (0.9, 0.1), (0.9, 0.9)]
    numbers = _sample(band, spots)
    if until_found and (not numbers.size or numbers.min() == numbers.max()):
        return _sample(band, [(across / 11, down / 11) for across in range(12) for down in range(12)])
    return numbers


def _sample(band: Band, spots: list[tuple[float, float]]) -> np.ndarray:
    rows, cols = band.shape
    height, width = min(rows, _SAMPLE_SIDE), min(cols, _SAMPLE_SIDE)
    windows = sorted({(int(across * (cols - width)), int(down * (rows - height))) for across, down in spots})
    with gdal.reading([band.path], sidecars=False), gdal.open_raster(band.path) as dataset:
        numbers = np.concatenate(
            [dataset.read(band.index, window=Window(*at, width, height)).ravel() for at in windows]
        )
    numbers = np.abs(numbers) if np.iscomplexobj(numbers) else numbers
    return numbers[np.isfinite(numbers) & (numbers != band.fill) & (np.abs(numbers.astype(float)) < 1e30)]
