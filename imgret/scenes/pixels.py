"""Reading calibrated pixels, a window at a time.

rasterio is imported only when a scene is opened: a query by tile id does without it.
"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from imgret.errors import SceneError
from imgret.geo.box import Box
from imgret.geo.resampling import Patch
from imgret.scenes.clouds import cloudy
from imgret.scenes.infrared import (
    InfraredWindow,
    at_ceiling,
    flagged_saturated,
    infrared_bands,
    infrared_under,
)
from imgret.scenes.model import Band, Scene
from imgret.scenes.overviews import overviews_will_do, without_leaks
from imgret.scenes.sensors import RGB, SHORT_WAVE

if TYPE_CHECKING:
    from rasterio.io import DatasetReader

# The one stretch between reflectance and pictures: brightness = sqrt(reflectance / WHITE).
WHITE = 0.4
# The values that stand for black and white in each band that is neither reflectance nor a picture.
Ranges = Mapping[str, Sequence[float]]

# Larger numbers are undeclared fill, such as float32's lowest, -3.4e38.
_LARGEST_NUMBER = 1e25
# Noise takes reflectance below 0 and lava takes it above 1, so only wilder values are clipped.
_REFLECTANCE_LIMITS = (-1, 10)
# Raw values may pass their range's white, at 1, by half before they are clipped.
_MAX_RAW_BRIGHTNESS = 1.5
# A shrinking that falls just short of a power of two still counts as that power.
_SHRINK_TOLERANCE = 0.01
# A colour table is indexed by numbers of at most 16 bits.
_PALETTE_SIZE = 1 << 16


@dataclass(frozen=True)
class Pixels:
    """A window of a scene.

    Attributes:
        values: Reflectance, (bands, rows, columns), NaN where nothing is known.
        infrared: Near infrared, swir16 and swir22 on swir22's own grid, if the scene has them.
            A preview has none.
        cloud: The cloudy share of each pixel by the product's own mask, if it has one.
    """

    values: np.ndarray
    infrared: InfraredWindow | None
    cloud: np.ndarray | None = None


# Takes a box of the scene, and the (rows, columns) to resample it to.
Reader = Callable[[Box, tuple[int, int]], Pixels]


@contextmanager
def open_pixels(scene: Scene, ranges: Ranges, *, preview: bool = False) -> Iterator[Reader]:
    """Open a scene's files once, and give a function that reads any box of them.

    A `preview` is for the eye: it skips pixels when it shrinks, so any box fits in memory.
    """
    from imgret.scenes import gdal, vrt

    bands_by_path = _bands_by_path(scene)
    has_mask = any(band.masked and not vrt.is_vrt(band.path) for band in scene.bands)
    sidecars = has_mask and not preview
    with gdal.reading(bands_by_path, sidecars=sidecars), ExitStack() as stack:
        files = []
        for path, bands in bands_by_path.items():
            dataset = stack.enter_context(gdal.open_raster(path))
            # With sidecars, GDAL would take overviews from an .ovr file, which is not checked.
            may_skip = preview or (not sidecars and overviews_will_do(dataset, bands, scene))
            files.append(_OpenFile(dataset, bands, scene, may_skip, preview))

        def read(box: Box, shape: tuple[int, int]) -> Pixels:
            layers = _Layers()
            for file in files:
                file.read(box, shape, ranges, layers)
            return layers.assembled(scene, box, shape, infrared=not preview)

        yield read


def array_reader(scene: Scene, values: np.ndarray, ranges: Ranges) -> Reader:
    """A reader for (bands, rows, columns) numbers in memory, which `scene` describes."""
    whole = scene.grid.box
    layers = _Layers()
    for band in scene.bands:
        numbers = values[band.index - 1]
        plane = _calibrated(np.asarray(numbers), band, ranges)
        plane[np.ma.getmaskarray(numbers)] = np.nan
        layers.patches[band.role] = Patch(plane, whole)
        layers.note_saturated(band.role, at_ceiling(np.asarray(numbers), band), whole)
    return lambda box, shape: layers.assembled(scene, box, shape, infrared=True)


def _bands_by_path(scene: Scene) -> dict[str, list[Band]]:
    masks = [scene.cloud, scene.saturation if infrared_bands(scene) else None]
    bands = [*scene.bands, *filter(None, masks)]
    by_path: dict[str, list[Band]] = {}
    # In the file's own order, GDAL decodes all the bands of a JPEG in one go.
    for band in sorted(bands, key=lambda band: band.index):
        by_path.setdefault(band.path, []).append(band)
    return by_path


class _Layers:
    """What has been read of a scene, each band on its own grid and under its role."""

    def __init__(self) -> None:
        self.patches: dict[str, Patch] = {}
        self._saturated: dict[str, list[Patch]] = {}

    def note_saturated(self, role: str, flags: np.ndarray | None, box: Box) -> None:
        if flags is not None:
            self._saturated.setdefault(role, []).append(Patch(flags.astype(np.float32), box))

    def assembled(
        self, scene: Scene, box: Box, shape: tuple[int, int], *, infrared: bool
    ) -> Pixels:
        """Bring every band to one box and shape."""
        patches = self.patches
        return Pixels(
            values=np.stack([patches[band.role].resampled(box, shape) for band in scene.bands]),
            infrared=infrared_under(box, scene, patches, self._saturated) if infrared else None,
            cloud=patches[scene.cloud.role].resampled(box, shape) if scene.cloud else None,
        )


@dataclass(frozen=True)
class _Window:
    """The part of a file to read.

    Attributes:
        ranges: The start and stop of its rows, and of its columns, as rasterio takes them.
        shape: The rows and columns to read it as, which are fewer if pixels are skipped.
        box: Where it lies, in the scene's pixels.
        skip: How many of the file's pixels along a side one that is read stands for.
    """

    ranges: tuple[tuple[int, int], tuple[int, int]]
    shape: tuple[int, int]
    box: Box
    skip: int


@dataclass(frozen=True)
class _OpenFile:
    """One file of a scene, the bands to read from it, and whether shrinking may skip pixels."""

    dataset: "DatasetReader"
    bands: list[Band]
    scene: Scene
    may_skip: bool
    preview: bool

    def read(self, box: Box, shape: tuple[int, int], ranges: Ranges, layers: _Layers) -> None:
        """Add to `layers` all that is needed to resample `box` to `shape`."""
        indexes = [band.index for band in self.bands]
        if self.dataset.shape != self.bands[0].shape or self.dataset.count < max(indexes):
            raise SceneError("it has changed since it was opened. Ingest it again")
        window = self._window(box, shape)
        out_shape = (len(indexes), *window.shape)
        numbers = self.dataset.read(indexes, window=window.ranges, out_shape=out_shape)
        if window.skip > 1 and not self.preview:
            numbers = without_leaks(numbers, self.dataset, self.bands, window.ranges, window.skip)
        hidden = self._hidden(window, numbers)
        for band, plane in zip(self.bands, numbers, strict=True):
            if band is self.scene.saturation:
                for role in SHORT_WAVE:
                    flags = flagged_saturated(plane, role, self.scene)
                    layers.note_saturated(role, flags, window.box)
            elif band is self.scene.cloud:
                cloud = cloudy(band.role, plane).astype(np.float32)
                layers.patches[band.role] = Patch(cloud, window.box)
            else:
                values = self._values(band, plane, ranges)
                if hidden is not None:
                    values[hidden] = np.nan
                layers.patches[band.role] = Patch(values, window.box)
                layers.note_saturated(band.role, at_ceiling(plane, band), window.box)

    def _window(self, box: Box, shape: tuple[int, int]) -> _Window:
        rows, cols = shape
        height, width = self.bands[0].shape
        # Scene pixels per pixel of this file.
        step_x = self.scene.grid.width / width
        step_y = self.scene.grid.height / height
        skip = 1
        if self.may_skip:
            skip = _skip(min(box.width / step_x / cols, box.height / step_y / rows))
        left, right = _span(box.left / step_x, box.right / step_x, cols, width, skip)
        top, bottom = _span(box.top / step_y, box.bottom / step_y, rows, height, skip)
        return _Window(
            ranges=((top, bottom), (left, right)),
            shape=(math.ceil((bottom - top) / skip), math.ceil((right - left) / skip)),
            box=Box(left * step_x, top * step_y, right * step_x, bottom * step_y),
            skip=skip,
        )

    def _hidden(self, window: _Window, numbers: np.ndarray) -> np.ndarray | None:
        """The pixels that are unknown in every band: transparent, masked, or black as fill."""
        first = self.bands[0]
        hidden = None
        if first.alpha:
            alpha = self.dataset.read(first.alpha, window=window.ranges, out_shape=window.shape)
            hidden = alpha == 0
        elif first.masked:
            hidden = self.dataset.read_masks(1, window=window.ranges, out_shape=window.shape) == 0
        if self._only_black_is_fill(first):
            black = ~numbers.any(0)
            hidden = black if hidden is None else hidden | black
        return hidden

    def _only_black_is_fill(self, band: Band) -> bool:
        """In a colour picture whose fill is 0, a zero in one colour is just dark."""
        return len(self.bands) > 1 and band.unit == "picture" and band.fill == 0

    def _values(self, band: Band, numbers: np.ndarray, ranges: Ranges) -> np.ndarray:
        """A band's calibrated values, NaN where it has its own fill."""
        if band.palette:
            values = _calibrated(self._palette(band)[numbers], band, ranges)
        else:
            values = _calibrated(numbers, band, ranges)
        if band.fill is not None and (band.palette or not self._only_black_is_fill(band)):
            values[numbers == band.fill] = np.nan
        return values

    def _palette(self, band: Band) -> np.ndarray:
        """The level of the band's colour at each index, NaN where the palette is transparent."""
        channel = RGB.index(band.role)
        colours = self.dataset.colormap(band.index)
        table = np.zeros(_PALETTE_SIZE, np.float32)
        table[list(colours)] = [
            rgb[channel] if alpha else np.nan for *rgb, alpha in colours.values()
        ]
        return table


def _skip(shrink: float) -> int:
    """The greatest power of two by which to thin pixels that will be shrunk this many times."""
    if shrink <= 2 * (1 - _SHRINK_TOLERANCE):
        return 1
    return 2 ** int(math.log2(shrink + _SHRINK_TOLERANCE))


def _span(start: float, stop: float, count: int, limit: int, skip: int) -> tuple[int, int]:
    """Along one side, the file's pixels to read for `count` output pixels from `start` to `stop`.

    They include the margin that resampling reaches into, and are widened to multiples of `skip`
    as far as the file's length, `limit`, allows.
    """
    lines_up = start == int(start) and stop - start == count * skip
    per_output_pixel = (stop - start) / count
    margin = 0 if lines_up else math.ceil(per_output_pixel / 2) + 1
    first = math.floor(start) - margin
    end = math.ceil(stop) + margin
    return max(0, math.floor(first / skip) * skip), min(limit, math.ceil(end / skip) * skip)


def _calibrated(numbers: np.ndarray, band: Band, ranges: Ranges) -> np.ndarray:
    """Stored numbers as reflectance, in a new array.

    Pictures and raw values get the reflectance that would look like them.
    """
    if numbers.dtype.kind == "c":  # complex radar samples count by their amplitude
        numbers = np.abs(numbers)
    if numbers.dtype.kind == "f":
        numbers = np.where(np.abs(numbers) < _LARGEST_NUMBER, numbers, np.nan)
    values = numbers.astype(np.float32)
    values *= np.float32(band.scale)
    if band.offset:
        values += np.float32(band.offset)
    if band.unit == "reflectance":
        return values.clip(*_REFLECTANCE_LIMITS, out=values)
    if band.unit == "raw":
        values = _raw_brightness(values, band, ranges)
    # reflectance = brightness ** 2 * WHITE, in place.
    values *= values
    values *= np.float32(WHITE)
    return values


def _raw_brightness(values: np.ndarray, band: Band, ranges: Ranges) -> np.ndarray:
    if band.role not in ranges:
        raise SceneError(
            f"its {band.role} band is not known to be reflectance, as the archive's is. "
            "Give --scale"
        )
    black, white = ranges[band.role]
    brightness = (values - np.float32(black)) / np.float32(white - black)
    return brightness.clip(0, _MAX_RAW_BRIGHTNESS)
