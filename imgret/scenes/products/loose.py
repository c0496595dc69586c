"""Band files whose names differ only in the band, such as ..._B04.tif, with no metadata file.

HLS, MODIS, AppEEARS, Copernicus Browser, satpy and Sentinel-1 come like this.
"""

import re
import sys
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from imgret.io.dates import date_in_name
from imgret.io.files import fingerprint
from imgret.io.listings import Folder, folder_names
from imgret.io.remote import base_name
from imgret.scenes.band_names import name_bands
from imgret.scenes.calibration import calibrated
from imgret.scenes.clouds import MASKS
from imgret.scenes.given import Calibration
from imgret.scenes.labels import (
    band_number,
    band_numbers,
    may_be_landsat_infrared,
    mentions,
    role_of,
    sensor_of,
)
from imgret.scenes.model import Product, Scene
from imgret.scenes.products.band_files import open_band_files, preference
from imgret.scenes.sensors import SKIPPED

_IMAGE = re.compile(r"(?P<stem>.+)\.(?:tiff?|jp2)", re.IGNORECASE)
# Quality layers and previews, which belong to the scene and are no scenes of their own.
_BY_PRODUCT = (
    r"(?:AOT|WVP|TCI|PVI|[SV][AZ]A|QA\w*|S[RT]_\w+|GM_B\w+|B6_VCID_\d|MSK_\w+|dataMask)(?:_\d\dm)?"
)
# Sentinel-1 puts the start time after the polarisation, and then parts that differ between bands.
_START_TIME = re.compile(r"-\d{8}t\d{6}", re.IGNORECASE)
_RAW_DOWNLOAD = "_(raw)"
# Two files may differ in "red" and "green", or in "b2" and "b3", by chance. They are taken for
# bands only if their names end there, or as those of Sentinel-1 and Copernicus Browser do.
_MIN_BANDS_WITH_ANY_SUFFIX = 3
# No sensor numbers its bands further.
_LAST_BAND = 12
# A shorter name, such as Sentinel-1's "iw", does not tell scenes apart.
_MIN_NAME_LENGTH = 4
_SEPARATORS = "-_. "


@dataclass(frozen=True)
class _BandFile:
    """A file whose name is a prefix, a band's label, perhaps a pixel size, and a suffix."""

    path: str
    prefix: str
    label: str
    metres: int
    suffix: str


def claim(folder: Folder) -> list[Product]:
    """A product for each set of band files that share their prefix and suffix."""
    sorted_names = sorted(folder.files)
    products = []
    for files in _sets([folder.path_of(name) for name in folder.files]):
        band_names = [base_name(file.path) for file in files]
        by_products = _by_products(sorted_names, files[0].prefix, files[0].suffix)
        names = band_names + [name for name in by_products if name not in band_names]
        product = Product(
            source=folder.source_of(names[0]),
            kind="loose",
            files=tuple(folder.path_of(name) for name in names),
            stamp=fingerprint([folder.files[name] for name in names]),
        )
        products.append(product)
    return products


def _sets(paths: Sequence[str]) -> Iterator[list[_BandFile]]:
    """A name such as red_sea_B04.tif could be cut in two places. The larger set takes it."""
    alike = defaultdict(list)
    for path in paths:
        for file in _readings(path):
            alike[file.prefix, file.suffix].append(file)
    taken: set[str] = set()
    for files in sorted(alike.values(), key=len, reverse=True):
        files = [file for file in files if file.path not in taken]
        if len(files) > 1 and _are_bands(files):
            taken.update(file.path for file in files)
            yield files


def _readings(path: str) -> Iterator[_BandFile]:
    if image := _IMAGE.fullmatch(base_name(path)):
        for prefix, label, metres, suffix in mentions(image["stem"]):
            start_time = _START_TIME.match(suffix)
            yield _BandFile(path, prefix, label, metres, start_time[0] if start_time else suffix)


def _are_bands(files: Sequence[_BandFile]) -> bool:
    """Numbered chips, such as plot_b1.tif and plot_b2.tif, are no sensor's bands."""
    labels = [file.label for file in files]
    if any(number.isdigit() and int(number) > _LAST_BAND for number in band_numbers(labels)):
        return False
    sensor = sensor_of(_names(files[0]), labels)
    roles = {role_of(label, sensor) for label in labels} - {None, *MASKS}
    suffix = files[0].suffix
    is_usual = suffix.lower() in ("", _RAW_DOWNLOAD) or _START_TIME.fullmatch(suffix)
    if len(roles) >= (2 if is_usual else _MIN_BANDS_WITH_ANY_SUFFIX):
        return True
    # These will be refused for want of their sensor, which is better than losing their heat.
    return may_be_landsat_infrared(label for label in labels if label.isupper())


def _names(file: _BandFile) -> list[str]:
    return [base_name(file.path), *folder_names(file.path)]


def _by_products(sorted_names: list[str], prefix: str, suffix: str) -> list[str]:
    """The files that come with the bands of this prefix and suffix."""
    # By bisection, since a folder may hold thousands of scenes.
    start = bisect_left(sorted_names, prefix)
    stop = bisect_left(sorted_names, prefix + chr(sys.maxunicode))
    with_prefix = sorted_names[start:stop]
    # Beside Copernicus Browser's raw bands lie its coloured views, under any names.
    if suffix.lower() == _RAW_DOWNLOAD:
        return with_prefix
    return [
        name
        for name in with_prefix
        if suffix in name and _is_by_product(name.removeprefix(prefix), suffix)
    ]


def _is_by_product(ending: str, suffix: str) -> bool:
    pattern = rf"{_BY_PRODUCT}{re.escape(suffix)}\.\w+|jpg"
    return bool(re.fullmatch(pattern, ending, re.IGNORECASE))


def open_scene(product: Product, given: Calibration) -> Scene:
    """Open a set of band files, calibrated by their tags or else by their names and numbers."""
    files = _one_of_each_band(next(_sets(product.files)))
    labels = [file.label for file in files]
    names = _names(files[0])
    naming = name_bands(labels, names, given)
    paths = {
        role: file.path
        for role, file in zip(naming.roles, files, strict=True)
        if role and role not in SKIPPED
    }
    opened = open_band_files(paths, given.kept(naming.sensor))
    header = opened.header
    day = header.date or next(filter(None, map(date_in_name, names)), None)
    date_origin = "the file's tags" if header.date else "the file or folder name"
    scene = Scene(
        source=product.source,
        name=_scene_name(files[0]),
        grid=header.grid,
        bands=tuple(opened.bands),
        date=day,
        sensor=naming.sensor.name if naming.sensor else None,
        cloud=opened.cloud,
        saturation=opened.saturation,
        sun_elevation=header.sun_elevation,
        date_origin=date_origin if day else "",
        given_names=naming.given,
    )
    return calibrated(scene, header.dtype, given, [*labels, *names, header.product])


def _one_of_each_band(files: Sequence[_BandFile]) -> list[_BandFile]:
    """In the order of their numbers, and each at the preferred pixel size or else the finest."""
    ranked = sorted(files, key=lambda file: preference(file.metres))
    by_label = {file.label.lower(): file for file in ranked}
    return sorted(by_label.values(), key=_place_in_order)


def _place_in_order(file: _BandFile) -> float:
    """Files without a number come last."""
    number = band_number(file.label) or "inf"
    return float(number.replace("8a", "8.5"))


def _scene_name(file: _BandFile) -> str:
    """What the names of the band files share or, if that is too little, their folder's name."""
    suffix = "" if file.suffix.lower() == _RAW_DOWNLOAD else file.suffix
    prefix = file.prefix.rstrip(_SEPARATORS)
    if len(prefix) >= _MIN_NAME_LENGTH:
        return prefix + suffix
    # Every Sentinel-1 product has its images in a folder called "measurement".
    folder = next(name for name in folder_names(file.path) if name != "measurement")
    return folder if _START_TIME.match(suffix) else folder + suffix
