"""Opening rasters so that damage is noticed, and no file can send GDAL to other files or URLs."""

import logging
import os
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any
from urllib.parse import urlsplit

import numpy as np
import rasterio
from defusedxml import ElementTree
from rasterio._err import CPLE_BaseError
from rasterio.errors import NotGeoreferencedWarning, RasterioError
from rasterio.io import DatasetReader

from imgret.errors import SceneError
from imgret.geo.grid import DEGREES, Grid
from imgret.io import remote

DRIVERS = ["GTiff", "JPEG", "PNG", "JP2OpenJPEG", "WEBP", "HFA", "netCDF"]
MAX_SIDE = 2_000_000
MAX_BANDS = 512
MAX_BLOCK_BYTES = 512 << 20
MAX_VRT_BYTES = 16 << 20

_TIFF = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_JPEG_2000 = (b"\0\0\0\x0c",)
_PLAIN_VRT_TAGS = frozenset(
    "VRTDataset SRS GeoTransform Metadata MDI VRTRasterBand ColorInterp NoDataValue Description Offset Scale UnitType "
    "SimpleSource ComplexSource SourceFilename SourceBand SourceProperties SrcRect DstRect NODATA UseMaskBand "
    "ScaleOffset ScaleRatio ColorTable Entry CategoryNames Category Histograms HistItem HistMin HistMax BucketCount "
    "IncludeOutOfRange Approximate HistCounts OverviewList".lower().split()
)


_in_force: ContextVar[dict[str, Any]] = ContextVar("in_force")
_lost_tags: ContextVar[list[str]] = ContextVar("lost_tags")


class _LostTags(logging.Handler):
    """libtiff only warns when it cannot read a tag, and the file then opens without its scale, bands or place."""

    def emit(self, record: logging.LogRecord) -> None:
        if "IO error during reading" in (message := record.getMessage()):
            _lost_tags.get([]).append(message)


logging.getLogger("rasterio").addHandler(_LostTags(logging.WARNING))


@contextmanager
def reading(paths: Iterable[str], *, sidecars: bool) -> Iterator[None]:
    """GDAL's settings for these files. Its errors leave as `SceneError`."""
    options: dict[str, Any] = {
        "GDAL_CACHEMAX": 320 << 20,  # rasterio takes this in bytes
        "GDAL_PNG_WHOLE_IMAGE_OPTIM": "NO",  # else a truncated PNG reads as garbage, without an error
        "GDAL_DISABLE_READDIR_ON_OPEN": "TRUE" if sidecars else "EMPTY_DIR",
        "GDAL_NUM_THREADS": "1",
        "CPL_VSIL_GZIP_WRITE_PROPERTIES": "NO",
    }
    if urls := [path for path in paths if remote.is_remote(path)]:
        options |= _remote_options(urls)
    try:
        if _in_force.get(None) == options:  # entering them anew costs as much as reading a small file
            yield
            return
        with warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning), rasterio.Env(**options):
            token = _in_force.set(options)
            try:
                yield
            finally:
                _in_force.reset(token)
    except (RasterioError, CPLE_BaseError, UnicodeError) as error:
        cause: BaseException = error
        while cause.__cause__:
            cause = cause.__cause__
        if "not recognized as" in str(cause):
            raise SceneError("it is not a raster in a format that imgret reads. Convert it to GeoTIFF") from error
        advice = "Check the URL and the network" if urls else "It may be damaged or incomplete: download it again"
        raise SceneError(f"it cannot be read ({str(cause).strip().rstrip('.')}). {advice}") from error


def _remote_options(urls: list[str]) -> dict[str, Any]:
    options = {
        "GDAL_DISABLE_READDIR_ON_OPEN": "EMPTY_DIR",
        "GDAL_HTTP_MAX_RETRY": remote.RETRIES,
        "GDAL_HTTP_RETRY_DELAY": remote.RETRY_DELAY,
        "GDAL_HTTP_RETRY_CODES": "429,500,502,503,504",
        "GDAL_HTTP_CONNECTTIMEOUT": remote.TIMEOUT,
        "GDAL_HTTP_LOW_SPEED_TIME": remote.TIMEOUT,
        "GDAL_HTTP_LOW_SPEED_LIMIT": 100,
        "CPL_VSIL_CURL_USE_HEAD": "NO",
        # GDAL otherwise remembers a failed open, and a changed file, for the life of the process.
        "CPL_VSIL_CURL_NON_CACHED": "/vsi",
        "AWS_NO_SIGN_REQUEST": "NO" if remote.s3_is_signed() else "YES",
    }
    endpoint = os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL")
    if endpoint and any(url.startswith("s3://") for url in urls):
        parts = urlsplit(endpoint)
        options |= {"AWS_S3_ENDPOINT": parts.netloc, "AWS_HTTPS": parts.scheme == "https", "AWS_VIRTUAL_HOSTING": False}
    return options


def is_local(path: str) -> bool:
    return not remote.is_remote(path) and not path.startswith("/vsi")


def is_vrt(path: str) -> bool:
    return path.lower().endswith(".vrt")


def open_raster(path: str) -> DatasetReader:
    """Open a raster inside `reading`, refusing what is absurd or points elsewhere."""
    drivers = DRIVERS
    if is_local(path):
        sidecars = _in_force.get()["GDAL_DISABLE_READDIR_ON_OPEN"] != "EMPTY_DIR"
        for sidecar in (f"{path}.msk", f"{path}.MSK") if sidecars else ():
            if os.path.exists(sidecar) and _signature(sidecar) not in _TIFF:
                raise SceneError(f"its mask {os.path.basename(sidecar)} is not a TIFF file. Remove that file")
        if is_vrt(path):
            for source in vrt_sources(path):
                open_raster(source).close()
            drivers = ["VRT"]
    lost: list[str] = []
    _lost_tags.set(lost)
    dataset = DatasetReader(remote.gdal_path(path), driver=drivers, sharing=False)
    if problem := "it cannot be read (its header is cut short). Download it again" if lost else _problem(dataset):
        dataset.close()
        raise SceneError(problem)
    return dataset


def _problem(dataset: DatasetReader) -> str | None:
    if not dataset.count:
        return "it holds no band of its own. Extract the layer that you want as a GeoTIFF"
    if len(set(dataset.dtypes)) > 1:
        return "its bands have different data types. Convert it with gdal_translate -ot Float32"
    rows, cols = dataset.block_shapes[0]
    sample_bytes = 8 if "complex" in dataset.dtypes[0] else np.dtype(dataset.dtypes[0]).itemsize
    if (
        max(dataset.shape) > MAX_SIDE
        or dataset.count > MAX_BANDS
        or rows * cols * sample_bytes * dataset.count > MAX_BLOCK_BYTES
    ):
        return (
            f"it declares {dataset.width:,} x {dataset.height:,} pixels in {dataset.count} bands and blocks of "
            f"{cols:,} x {rows:,}, which is past imgret's limits. Split it, or save it as a tiled GeoTIFF"
        )
    if dataset.tags(ns="OVERVIEWS"):
        return "it names another file for its overviews, which imgret does not follow. Save it again as a GeoTIFF"
    return None


def vrt_sources(path: str) -> list[str]:
    """The files behind a VRT, which may only stack or mosaic TIFF and JPEG 2000 files at or below its folder."""
    refusal = SceneError(
        "imgret reads a VRT only if it just stacks or mosaics the GeoTIFF or JPEG 2000 files of its own folder. "
        "Convert it with gdal_translate"
    )
    try:
        if os.path.getsize(path) > MAX_VRT_BYTES:
            raise refusal
        elements = list(ElementTree.parse(path, forbid_dtd=True).iter())
    except (OSError, ValueError, SyntaxError) as error:
        raise refusal from error
    folder, sources = os.path.dirname(os.path.realpath(path)), []
    for element in elements:
        attributes = {name.lower(): value for name, value in element.attrib.items()}
        hidden = attributes.keys() & {"subclass", "sourcefilename", "sourcedataset", "srs", "projection"}
        if element.tag.lower() not in _PLAIN_VRT_TAGS or hidden or attributes.get("domain", "").upper() == "OVERVIEWS":
            raise refusal
        if element.tag.lower() == "sourcefilename":
            name = element.text or ""
            source = os.path.realpath(os.path.join(folder, name))
            relative = attributes.get("relativetovrt") == "1" or os.path.isabs(name)
            if ":" in name or "<" in name or not relative or not source.startswith(folder + os.sep):
                raise refusal
            if is_vrt(source) or _signature(source) not in _TIFF + _JPEG_2000:
                raise refusal
            sources.append(source)
    return sorted(set(sources))


def _signature(path: str) -> bytes:
    try:
        with open(path, "rb") as stream:
            return stream.read(4)
    except OSError:
        return b""


def grid_of(dataset: DatasetReader) -> Grid:
    width, height, transform = dataset.width, dataset.height, dataset.transform
    if not transform.is_identity and transform.determinant:
        return Grid(width, height, _crs_text(dataset.crs), tuple(transform)[:6])
    points, crs = dataset.gcps
    if len(points) >= 3 and crs:
        xs = np.array([point.x for point in points])
        xs = np.unwrap(xs, period=360) if crs.is_geographic else xs
        control = tuple((p.row, p.col, float(x), p.y) for p, x in zip(points, xs, strict=True))
        return Grid(width, height, _crs_text(crs), control=control)
    if dataset.rpcs:
        rows, cols = (side.ravel() for side in np.meshgrid(np.linspace(0, height, 5), np.linspace(0, width, 5)))
        with rasterio.transform.RPCTransformer(dataset.rpcs) as rpc:
            lons, lats = rpc.xy(rows, cols, zs=dataset.rpcs.height_off, offset="ul")
        if np.isfinite([lons, lats]).all():
            control = tuple(map(tuple, np.c_[rows, cols, np.unwrap(lons, period=360), lats].tolist()))
            return Grid(width, height, DEGREES, control=control)
    return Grid(width, height)


def _crs_text(crs: Any) -> str | None:
    if not crs:
        return None
    text = str(crs.to_wkt())
    # The closing AUTHORITY names the whole CRS; asking PROJ to identify it takes milliseconds a file.
    code = text.rpartition(',AUTHORITY["EPSG","')[2].removesuffix('"]]')
    return f"EPSG:{code}" if code.isdigit() else text
