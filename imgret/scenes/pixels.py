"""Reading calibrated pixels, a window at a time."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from imgret.errors import SceneError
from imgret.geo.box import Box
from imgret.geo.resampling import Patch
from imgret.io.remote import is_remote
from imgret.scenes.model import Band, Scene

# The one stretch between reflectance and pictures: brightness = sqrt(reflectance / WHITE).
WHITE = 0.4
# The values that stand for black and white in each band that is neither reflectance nor a picture.
Ranges = Mapping[str, Sequence[float]]

_OVER_RANGE_REACH = 12
_CLOUD_TESTS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "scl": lambda classes: (classes >= 8) & (classes <= 10),
    "qa_pixel": lambda flags: flags & 0b1000 > 0,
    "fmask": lambda flags: (flags & 0b10 > 0) & (flags != 255),
}


@dataclass(frozen=True)
class Pixels:
    """A window of a scene.

    Attributes:
        values: Reflectance, (bands, rows, columns), NaN where nothing is known.
        infrared: Near infrared, swir16 and swir22 on swir22's own grid, if the scene has them.
        cloud: The cloudy share of each pixel by the product's own mask, if it has one.
    """

    values: np.ndarray
    infrared: tuple[Patch, Patch, Patch] | None
    cloud: np.ndarray | None = None


Reader = Callable[[Box, tuple[int, int]], Pixels]


@contextmanager
def open_pixels(scene: Scene, ranges: Ranges, *, preview: bool = False) -> Iterator[Reader]:
    """Open a scene's files once. The reader takes a box and the shape to resample it to.

    A `preview` is for the eye: it skips pixels when it shrinks, so any box fits in memory.
    """
    from imgret.scenes import gdal

    files: dict[str, list[Band]] = {}
    # In the file's own order, GDAL decodes all the bands of a JPEG in one go.
    for band in sorted([*scene.bands, *filter(None, [scene.cloud])], key=lambda band: band.index):
        files.setdefault(band.path, []).append(band)
    sidecars = not preview and any(band.masked and not gdal.is_vrt(band.path) for band in scene.bands)
    infrared_roles = _infrared_roles(scene)
    with gdal.reading(files, sidecars=sidecars), ExitStack() as stack:
        datasets = {path: stack.enter_context(gdal.open_raster(path)) for path in files}

        def read(box: Box, shape: tuple[int, int]) -> Pixels:
            patches: dict[str, Patch] = {}
            for path, bands in files.items():
                if datasets[path].shape != bands[0].shape or datasets[path].count < max(b.index for b in bands):
                    raise SceneError("it has changed since it was opened. Ingest it again")
                # Overviews are far cheaper to decode or fetch, but would average a hot pixel away.
                coarse = preview or (
                    not sidecars
                    and (datasets[path].driver == "JP2OpenJPEG" or is_remote(path))
                    and all(
                        band.role not in infrared_roles and band is not scene.cloud and not band.palette
                        for band in bands
                    )
                )
                patches |= _read_file(datasets[path], bands, scene, box, shape, ranges, coarse=coarse)
            return _assemble(scene, patches, box, shape)

        yield read


def array_reader(scene: Scene, values: np.ndarray, ranges: Ranges) -> Reader:
    """A reader for (bands, rows, columns) numbers in memory, which `scene` describes."""
    whole = Box.of_size(scene.grid.width, scene.grid.height)
    patches = {}
    for band in scene.bands:
        plane = _calibrated(np.asarray(values[band.index - 1]), band, ranges)
        patches[band.role] = Patch(
            np.where(np.ma.getmaskarray(values[band.index - 1]), np.float32("nan"), plane), whole
        )
    return lambda box, shape: _assemble(scene, patches, box, shape)


def _infrared_roles(scene: Scene) -> tuple[str, ...]:
    bands = [scene.band(role) for role in ("nir08", "swir16", "swir22")]
    return tuple(band.role for band in bands if band) if all(band and band.unit != "raw" for band in bands) else ()


def _assemble(scene: Scene, patches: dict[str, Patch], box: Box, shape: tuple[int, int]) -> Pixels:
    infrared = None
    if roles := _infrared_roles(scene):
        own = patches[roles[2]]
        nir, swir16 = (Patch(patches[role].resampled(own.box, own.values.shape), own.box) for role in roles[:2])
        _restore_over_range(nir.values, swir16.values, own.values)
        infrared = nir, swir16, own
    values = np.stack([patches[band.role].resampled(box, shape) for band in scene.bands])
    return Pixels(values, infrared, patches[scene.cloud.role].resampled(box, shape) if scene.cloud else None)


def _read_file(
    dataset: Any, bands: list[Band], scene: Scene, box: Box, shape: tuple[int, int], ranges: Ranges, *, coarse: bool
) -> dict[str, Patch]:
    height, width = bands[0].shape
    step_x, step_y = scene.grid.width / width, scene.grid.height / height
    shrink = min((box[2] - box[0]) / step_x / shape[1], (box[3] - box[1]) / step_y / shape[0])
    skip = 2 ** int(math.log2(shrink + 0.01)) if coarse and shrink > 1.98 else 1
    left, right = _span(box[0] / step_x, box[2] / step_x, shape[1], width, skip)
    top, bottom = _span(box[1] / step_y, box[3] / step_y, shape[0], height, skip)
    window = ((top, bottom), (left, right))
    size = (math.ceil((bottom - top) / skip), math.ceil((right - left) / skip))
    numbers = dataset.read([band.index for band in bands], window=window, out_shape=(len(bands), *size))
    hidden = dataset.read_masks(1, window=window, out_shape=size) == 0 if bands[0].masked else None
    if bands[0].alpha:
        hidden = dataset.read(bands[0].alpha, window=window, out_shape=size) == 0
    if len(bands) > 1 and bands[0].fill == 0 and bands[0].unit == "picture":
        # In a picture a zero in one colour is just dark; only black is fill.
        hidden = ~numbers.any(0) | (False if hidden is None else hidden)
    patches = {}
    for band, plane in zip(bands, numbers, strict=True):
        if band is scene.cloud:
            values = _CLOUD_TESTS[band.role](plane.astype(np.int32)).astype(np.float32)
        else:
            values = _calibrated(_palette(dataset, band)[plane] if band.palette else plane, band, ranges)
            if band.fill is not None and (band.palette or len(bands) == 1 or band.unit != "picture" or band.fill):
                values[plane == band.fill] = np.nan
            if hidden is not None:
                values[hidden] = np.nan
        patches[band.role] = Patch(values, Box(left * step_x, top * step_y, right * step_x, bottom * step_y))
    return patches


def _span(start: float, stop: float, count: int, limit: int, skip: int) -> tuple[int, int]:
    """The file's pixels under `count` output pixels, with the margin that resampling reaches into."""
    margin = 0 if start == int(start) and stop - start == count * skip else math.ceil((stop - start) / count / 2) + 1
    return max(0, (math.floor(start) - margin) // skip * skip), min(
        limit, -(-(math.ceil(stop) + margin) // skip) * skip
    )


def _palette(dataset: Any, band: Band) -> np.ndarray:
    channel, colours = ("red", "green", "blue").index(band.role), dataset.colormap(band.index)
    table = np.zeros(1 << 16, np.float32)
    table[list(colours)] = [colour[channel] if colour[3] else np.nan for colour in colours.values()]
    return table


def _calibrated(numbers: np.ndarray, band: Band, ranges: Ranges) -> np.ndarray:
    """Reflectance. Pictures and other values get the reflectance that would look like them."""
    if numbers.dtype.kind in "fc":
        size = np.abs(numbers)
        numbers = np.where(size < 1e25, size if numbers.dtype.kind == "c" else numbers, np.nan)
    values = numbers.astype(np.float32)
    values *= np.float32(band.scale)
    if band.offset:
        values += np.float32(band.offset)
    if band.unit == "reflectance":
        return values.clip(-1, 10, out=values)
    if band.unit == "raw":
        if band.role not in ranges:
            raise SceneError(f"its {band.role} band is not known to be reflectance, as the archive's is. Give --scale")
        black, white = ranges[band.role]
        values = ((values - np.float32(black)) / np.float32(white - black)).clip(0, 1.5)
    values *= values
    values *= np.float32(WHITE)
    return values


def _restore_over_range(nir: np.ndarray, swir16: np.ndarray, swir22: np.ndarray) -> None:
    """Landsat's hottest pixels read as fill. A hole that touches strong heat, where near infrared has data, is heat."""
    holes = (np.isnan(swir16) | np.isnan(swir22)) & ~np.isnan(nir)
    if not holes.any():
        return
    brightest = np.fmax(swir16, swir22)
    burning = (brightest >= 0.5) & (brightest >= 2 * nir)
    if burning.any() and swir16.flags.writeable:
        from scipy import ndimage

        reached = ndimage.binary_dilation(burning, np.ones((3, 3), bool), _OVER_RANGE_REACH, mask=holes)
        for plane in (swir16, swir22):
            plane[reached & np.isnan(plane)] = max(1.0, brightest[burning].max())
