"""Band files whose names differ only in the band, such as ..._B04.tif, with no metadata file.

HLS, MODIS, Copernicus Browser and Sentinel-1 come like this.
"""

import re
import sys
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date

from imgret.io.dates import date_in_name
from imgret.io.files import fingerprint
from imgret.io.listings import Folder
from imgret.io.remote import base_name
from imgret.scenes.calibration import calibrate
from imgret.scenes.clouds import CLOUD_MASKS
from imgret.scenes.model import Calibration, Product, Scene
from imgret.scenes.products.band_files import SATURATION_MASK, open_band_files
from imgret.scenes.sensors import Sensor, role_of, sensor_of

_BAND_FILE = re.compile(
    r"(?P<prefix>|.*?[-_. ])(?:SR_)?"
    r"(?P<label>B(?:and_?)?(?:\d\d?|8A)|SCL|Fmask|QA_PIXEL"
    r"|red|green|blue|nir|nir08|swir16|swir22|swir[12]|vv|vh|hh|hv)"
    r"(?:_(?P<metres>\d\d)m)?"
    r"(?P<suffix>_\(Raw\)|-\d{8}t[\w-]+)?"
    r"\.(?:tiff?|jp2)",
    re.IGNORECASE,
)
# Quality layers and previews, which belong to the scene and are no scenes of their own.
_BY_PRODUCT = re.compile(
    r"(AOT|WVP|TCI|PVI|[SV][AZ]A|QA_\w+|S[RT]_\w+|GM_B\w+|B6_VCID_\d)(_\d\dm)?\.\w+|jpg",
    re.IGNORECASE,
)
_SATURATION_FILE = re.compile(r"QA_RADSAT\.tiff?$", re.IGNORECASE)
# Sentinel-1 puts the start time after the polarisation, and then parts that differ between bands.
_SUFFIX_LENGTH = len("-20200101t050000")
# Earth Search and Sentinel-1 keep the product's name in one of the two folders above a file.
_FOLDERS_IN_CONTEXT = 2
# Of a band that comes in several pixel sizes, the archive's usual one is read.
_PREFERRED_METRES = 20
# A shorter prefix, such as Sentinel-1's "iw", does not tell scenes apart.
_MIN_NAME_LENGTH = 4


@dataclass(frozen=True)
class _BandFile:
    """A file whose name is a prefix, a band's label, perhaps a pixel size, and perhaps a suffix."""

    path: str
    prefix: str
    label: str
    metres: int
    suffix: str


def _band_file(name: str, path: str) -> _BandFile | None:
    match = _BAND_FILE.fullmatch(name)
    if not match:
        return None
    return _BandFile(
        path=path,
        prefix=match["prefix"],
        label=match["label"],
        metres=int(match["metres"] or 0),
        suffix=(match["suffix"] or "")[:_SUFFIX_LENGTH],
    )


def claim(folder: Folder) -> list[Product]:
    """A product for each set of two or more band files that share their prefix and suffix."""
    groups = defaultdict(list)
    for name in folder.files:
        if file := _band_file(name, folder.path_of(name)):
            groups[file.prefix, file.suffix].append(name)
    if not groups:
        return []
    sorted_names = sorted(folder.files)
    products = []
    for (prefix, suffix), band_names in groups.items():
        roles = _files_by_role([folder.path_of(name) for name in band_names]).keys()
        # Numbered chips, such as plot_b1.tif and plot_b2.tif, are no sensor's bands and stay apart.
        if len(roles - CLOUD_MASKS) < 2:
            continue
        by_products = _by_products(sorted_names, prefix, suffix)
        names = band_names + [name for name in by_products if name not in band_names]
        product = Product(
            source=folder.source_of(names[0]),
            kind="loose",
            files=tuple(folder.path_of(name) for name in names),
            stamp=fingerprint([folder.files[name] for name in names]),
        )
        products.append(product)
    return products


def _by_products(sorted_names: list[str], prefix: str, suffix: str) -> list[str]:
    """The files that come with the bands of this prefix and suffix."""
    # By bisection, since a folder may hold thousands of scenes.
    start = bisect_left(sorted_names, prefix)
    stop = bisect_left(sorted_names, prefix + chr(sys.maxunicode))
    with_prefix = sorted_names[start:stop]
    # Beside Copernicus Browser's raw bands lie its coloured views, under any names.
    if "Raw" in suffix:
        return with_prefix
    return [name for name in with_prefix if _BY_PRODUCT.fullmatch(name.removeprefix(prefix))]


def _context(path: str) -> str:
    """The file's name, then those of its nearest folders."""
    nearest_first = path.split("/")[::-1]
    return " ".join(nearest_first[: 1 + _FOLDERS_IN_CONTEXT])


def _sensor(path: str, files: Iterable[_BandFile]) -> Sensor | None:
    """The sensor, by the files' labels and by the name of `path` or else of its folders."""
    labels = [file.label for file in files]
    return sensor_of(base_name(path), labels) or sensor_of(_context(path), labels)


def _files_by_role(paths: Sequence[str]) -> dict[str, _BandFile]:
    files = [file for path in paths if (file := _band_file(base_name(path), path))]
    sensor = _sensor(paths[0], files)
    # The last file of a role is kept: that of the preferred pixel size, or else the finest.
    files.sort(key=lambda file: (file.metres == _PREFERRED_METRES, -file.metres))
    by_role = {}
    for file in files:
        label = file.label.lower()
        role = label if label in CLOUD_MASKS else role_of(label, sensor)
        if role:
            by_role[role] = file
    return by_role


def open_scene(product: Product, given: Calibration) -> Scene:
    """Open a set of band files, calibrated by their tags or else by what their names suggest."""
    files = _files_by_role(product.files)
    paths = {role: file.path for role, file in files.items()}
    for path in filter(_SATURATION_FILE.search, product.files):
        paths[SATURATION_MASK] = path
    opened = open_band_files(paths, given.wanted)
    header = opened.header
    first_path = opened.bands[0].path
    context = _context(first_path)
    sensor = _sensor(first_path, files.values())
    if header.date:
        day: date | None = header.date
        date_origin = "the file's tags"
    else:
        day = date_in_name(base_name(first_path)) or date_in_name(context)
        date_origin = "the file or folder name" if day else ""
    return Scene(
        source=product.source,
        name=_scene_name(next(iter(files.values()))),
        grid=header.grid,
        bands=calibrate(opened.bands, header.dtype, sensor, given, context, day),
        date=day,
        sensor=sensor.name if sensor else None,
        cloud=opened.cloud,
        saturation=opened.saturation,
        sun_elevation=header.sun_elevation,
        date_origin=date_origin,
    )


def _scene_name(file: _BandFile) -> str:
    """What the names of the band files share or, if that is too little, their folder's name."""
    prefix = file.prefix.rstrip("-_. ")
    if len(prefix) >= _MIN_NAME_LENGTH:
        start_time = file.suffix if file.suffix.startswith("-") else ""
        return prefix + start_time
    # Every Sentinel-1 product has its images in a folder called "measurement".
    folders = [name for name in file.path.split("/")[:-1] if name != "measurement"]
    return folders[-1].rstrip("}")  # in a member's path, a brace closes the container's name
