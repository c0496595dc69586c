"""Opening rasters so that damage is noticed, and no file can send GDAL to other files or URLs."""

import logging
import os
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from urllib.parse import urlsplit

import numpy as np
import rasterio
from rasterio._err import CPLE_BaseError
from rasterio.errors import NotGeoreferencedWarning, RasterioError
from rasterio.io import DatasetReader

from imgret.errors import SceneError
from imgret.io import remote
from imgret.scenes import signatures, vrt

# GDAL picks a driver by a file's content, and many of its others follow links to files or URLs.
DRIVERS = ["GTiff", "JPEG", "PNG", "JP2OpenJPEG", "WEBP", "HFA", "netCDF"]
# A small file can declare any size. These limits refuse it before memory is set aside; a block
# counts because GDAL decodes a whole one to read any of its pixels.
MAX_SIDE = 2_000_000
MAX_BANDS = 512
MAX_BLOCK_BYTES = 512 << 20

# GDAL's own default is 5% of the machine's memory, in every worker.
_CACHE_BYTES = 320 << 20
# A download that stays slower than this for `remote.TIMEOUT` has stalled.
_STALLED_BYTES_PER_SECOND = 100
# GDAL's complex integers have no NumPy type to ask. rasterio reads them as complex64.
_COMPLEX_SAMPLE_BYTES = 8
# With TRUE, GDAL does not list a file's folder but still tries its sidecars by name. With
# EMPTY_DIR it takes the file to be alone.
_SIDECAR_OPTION = "GDAL_DISABLE_READDIR_ON_OPEN"
_WITH_SIDECARS = "TRUE"
_WITHOUT_SIDECARS = "EMPTY_DIR"

_Options = dict[str, str | float]

_options_in_force: ContextVar[_Options] = ContextVar("options_in_force")
_lost_tags: ContextVar[list[str]] = ContextVar("lost_tags")


class _LostTagRecorder(logging.Handler):
    """Notes libtiff's warnings that it cannot read a tag.

    It does no more than warn, and the file then opens without its scale, bands or place.
    """

    def emit(self, record: logging.LogRecord) -> None:
        message = record.getMessage()
        if "IO error during reading" in message:
            _lost_tags.get([]).append(message)


logging.getLogger("rasterio").addHandler(_LostTagRecorder(logging.WARNING))


@contextmanager
def reading(paths: Iterable[str], *, sidecars: bool) -> Iterator[None]:
    """Set GDAL up to read these files, and turn its errors into `SceneError`.

    Args:
        paths: The files. Only the URLs among them change the settings.
        sidecars: Whether GDAL may read the masks, world files and metadata beside local files.
    """
    options = _general_options(sidecars=sidecars)
    urls = [path for path in paths if remote.is_remote(path)]
    if urls:
        options |= _remote_options(urls)
    try:
        # Entering the same settings anew costs as much as reading a small file.
        if _options_in_force.get(None) == options:
            yield
        else:
            with _environment(options):
                yield
    except (RasterioError, CPLE_BaseError, UnicodeError) as error:
        raise _as_scene_error(error, is_remote=bool(urls)) from error


@contextmanager
def _environment(options: _Options) -> Iterator[None]:
    with (
        warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning),
        rasterio.Env(**options),
    ):
        token = _options_in_force.set(options)
        try:
            yield
        finally:
            _options_in_force.reset(token)


def _general_options(*, sidecars: bool) -> _Options:
    return {
        "GDAL_CACHEMAX": _CACHE_BYTES,  # rasterio takes this in bytes
        # Otherwise a truncated PNG reads as garbage, without an error.
        "GDAL_PNG_WHOLE_IMAGE_OPTIM": "NO",
        _SIDECAR_OPTION: _WITH_SIDECARS if sidecars else _WITHOUT_SIDECARS,
        "GDAL_NUM_THREADS": "1",  # the workers already share out the cores
        # Otherwise GDAL writes a .properties file beside a .tar.gz.
        "CPL_VSIL_GZIP_WRITE_PROPERTIES": "NO",
    }


def _remote_options(urls: list[str]) -> _Options:
    options: _Options = {
        _SIDECAR_OPTION: _WITHOUT_SIDECARS,
        "GDAL_HTTP_MAX_RETRY": remote.RETRIES,
        "GDAL_HTTP_RETRY_DELAY": remote.RETRY_DELAY,
        "GDAL_HTTP_RETRY_CODES": ",".join(map(str, remote.RETRY_STATUSES)),
        "GDAL_HTTP_CONNECTTIMEOUT": remote.TIMEOUT,
        "GDAL_HTTP_LOW_SPEED_TIME": remote.TIMEOUT,
        "GDAL_HTTP_LOW_SPEED_LIMIT": _STALLED_BYTES_PER_SECOND,
        "CPL_VSIL_CURL_USE_HEAD": "NO",  # signed URLs refuse HEAD
        # GDAL otherwise remembers a failed open, and a changed file, for the life of the process.
        "CPL_VSIL_CURL_NON_CACHED": "/vsi",
        "AWS_NO_SIGN_REQUEST": "NO" if remote.s3_is_signed() else "YES",
    }
    # GDAL is sent to the endpoint that botocore takes from the environment.
    endpoint = os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL")
    if endpoint and any(map(remote.is_s3, urls)):
        parts = urlsplit(endpoint)
        options["AWS_S3_ENDPOINT"] = parts.netloc
        options["AWS_HTTPS"] = parts.scheme == "https"
        options["AWS_VIRTUAL_HOSTING"] = False
    return options


def _as_scene_error(error: BaseException, *, is_remote: bool) -> SceneError:
    """Word GDAL's error by its first cause, which is the most specific."""
    while error.__cause__:
        error = error.__cause__
    cause = str(error).strip().rstrip(".")
    if "not recognized as" in cause:
        return SceneError("it is not a raster in a format that imgret reads. Convert it to GeoTIFF")
    if is_remote:
        advice = "Check the URL and the network"
    else:
        advice = "It may be damaged or incomplete: download it again"
    return SceneError(f"it cannot be read ({cause}). {advice}")


def is_local(path: str) -> bool:
    """Whether it is a file on disk, and neither a URL nor a member of a zip or tar."""
    return not remote.is_remote(path) and not path.startswith("/vsi")


def open_raster(path: str) -> DatasetReader:
    """Open a raster, refusing one that is absurd or points elsewhere. Call it inside `reading`."""
    drivers = DRIVERS
    if is_local(path):
        if _options_in_force.get()[_SIDECAR_OPTION] == _WITH_SIDECARS:
            _check_mask_sidecar(path)
        if vrt.is_vrt(path):
            for source in vrt.sources(path):
                open_raster(source).close()  # each must pass the same checks
            drivers = ["VRT"]
    lost_tags: list[str] = []
    _lost_tags.set(lost_tags)
    dataset = DatasetReader(remote.gdal_path(path), driver=drivers, sharing=False)
    problem = _problem(dataset, lost_tags)
    if problem:
        dataset.close()
        raise SceneError(problem)
    return dataset


def _check_mask_sidecar(path: str) -> None:
    """GDAL opens a mask with any driver, so one that is a VRT could send it anywhere."""
    for mask in (f"{path}.msk", f"{path}.MSK"):
        if os.path.exists(mask) and signatures.of_file(mask) not in signatures.TIFF:
            name = os.path.basename(mask)
            raise SceneError(f"its mask {name} is not a TIFF file. Remove that file")


def _problem(dataset: DatasetReader, lost_tags: list[str]) -> str | None:
    """Why an open raster must not be read, if there is a reason."""
    if lost_tags:
        return "it cannot be read (its header is cut short). Download it again"
    if not dataset.count:
        return "it holds no band of its own. Extract the layer that you want as a GeoTIFF"
    if len(set(dataset.dtypes)) > 1:
        return "its bands have different data types. Convert it with gdal_translate -ot Float32"
    block_rows, block_cols = dataset.block_shapes[0]
    block_bytes = block_rows * block_cols * dataset.count * _sample_bytes(dataset.dtypes[0])
    if max(dataset.shape) > MAX_SIDE or dataset.count > MAX_BANDS or block_bytes > MAX_BLOCK_BYTES:
        return (
            f"it declares {dataset.width:,} x {dataset.height:,} pixels in {dataset.count} bands "
            f"and blocks of {block_cols:,} x {block_rows:,}, which is past imgret's limits. "
            "Split it, or save it as a tiled GeoTIFF"
        )
    if dataset.tags(ns="OVERVIEWS"):
        return (
            "it names another file for its overviews, which imgret does not follow. "
            "Save it again as a GeoTIFF"
        )
    return None


def _sample_bytes(dtype: str) -> int:
    return _COMPLEX_SAMPLE_BYTES if "complex" in dtype else np.dtype(dtype).itemsize
