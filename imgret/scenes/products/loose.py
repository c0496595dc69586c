"""Band files that differ only in the band's name: ..._B04.tif, HLS, MODIS, Copernicus Browser, Sentinel-1."""

import re
from bisect import bisect_left
from collections import defaultdict

from imgret.io.dates import date_in_name
from imgret.io.files import fingerprint
from imgret.io.listings import Folder
from imgret.io.remote import base_name
from imgret.scenes.calibration import calibrate
from imgret.scenes.model import Calibration, Product, Scene
from imgret.scenes.products.band_files import CLOUD_MASKS, assemble, needed
from imgret.scenes.sensors import role_of, sensor_of

_BAND_FILE = re.compile(
    r"(?P<prefix>|.*?[-_. ])(?:SR_)?"
    r"(?P<label>B(?:and_?)?(?:\d\d?|8A)|SCL|Fmask|QA_PIXEL|red|green|blue|nir|nir08|swir16|swir22|swir[12]|vv|vh|hh|hv)"
    r"(?:_(?P<metres>\d\d)m)?(?P<suffix>_\(Raw\)|-\d{8}t[\w-]+)?\.(?:tiff?|jp2)",
    re.IGNORECASE,
)
# Quality layers and previews, which belong to the scene and are no scenes of their own.
_BY_PRODUCTS = re.compile(
    r"(AOT|WVP|TCI|PVI|[SV][AZ]A|QA_\w+|S[RT]_\w+|GM_B\w+|B6_VCID_\d)(_\d\dm)?\.\w+|jpg", re.IGNORECASE
)


def claim(folder: Folder) -> list[Product]:
    groups = defaultdict(list)
    for name in folder.files:
        if match := _BAND_FILE.fullmatch(name):
            # Sentinel-1 puts the time after the polarisation.
            groups[match["prefix"], (match["suffix"] or "")[:16]].append(name)
    products, ordered = [], sorted(folder.files) if groups else []
    for (prefix, suffix), names in groups.items():
        # Numbered chips, such as plot_b1.tif and plot_b2.tif, are no sensor's bands and stay apart.
        if len(_roles(tuple(f"{folder.path}/{name}" for name in names)).keys() - {*CLOUD_MASKS}) > 1:
            alike = ordered[bisect_left(ordered, prefix) : bisect_left(ordered, f"{prefix}\U0010ffff")]
            # Beside Copernicus Browser's raw bands lie its coloured views, under any names.
            names += [
                n for n in alike if n not in names and ("Raw" in suffix or _BY_PRODUCTS.fullmatch(n[len(prefix) :]))
            ]
            paths, stamp = tuple(f"{folder.path}/{n}" for n in names), fingerprint([folder.files[n] for n in names])
            products.append(Product(f"{folder.source}/{names[0]}", "loose", paths, stamp))
    return products


def _context(path: str) -> str:
    """The file's name, then those of its nearest folders, where Earth Search and Sentinel-1 keep the product's."""
    return " ".join(reversed(path.split("/")[-3:]))


def _roles(paths: tuple[str, ...]) -> dict[str, str]:
    matches = {path: match for path in paths if (match := _BAND_FILE.fullmatch(base_name(path)))}
    labels = [match["label"] for match in matches.values()]
    sensor = sensor_of(base_name(paths[0]), labels) or sensor_of(_context(paths[0]), labels)
    roles = {}
    for path, match in sorted(
        matches.items(), key=lambda entry: (entry[1]["metres"] == "20", -int(entry[1]["metres"] or 0))
    ):
        label = match["label"].lower()
        if role := label if label in CLOUD_MASKS else role_of(label, sensor):
            roles[role] = path
    return roles


def open_scene(product: Product, given: Calibration) -> Scene:
    paths = _roles(product.files)
    header, bands, cloud = assemble(needed(paths, given.wanted))
    first, context = base_name(bands[0].path), _context(bands[0].path)
    matches = [match for path in paths.values() if (match := _BAND_FILE.fullmatch(base_name(path)))]
    labels = [match["label"] for match in matches]
    sensor = sensor_of(first, labels) or sensor_of(context, labels)
    prefix, suffix = matches[0]["prefix"].rstrip("-_. "), (matches[0]["suffix"] or "")[:16]
    folders = [name for name in product.files[0].split("/")[:-1] if name != "measurement"]
    day = header.date or date_in_name(first) or date_in_name(context)
    return Scene(
        product.source,
        f"{prefix}{suffix if suffix.startswith('-') else ''}" if len(prefix) > 3 else folders[-1].rstrip("}"),
        header.grid,
        calibrate(bands, header.dtype, sensor, given, context, day),
        day,
        sensor.name if sensor else None,
        cloud,
        date_origin="the file's tags" if header.date else "the file or folder name" if day else "",
    )
