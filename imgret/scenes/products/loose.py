"""Band files that differ only in the band's name: ..._B04.tif, HLS, MODIS, Copernicus Browser, Sentinel-1."""

import re
from collections import defaultdict

from imgret.dates import date_in_name
from imgret.files import fingerprint
from imgret.scenes.calibration import calibrate
from imgret.scenes.listing import Folder
from imgret.scenes.model import Calibration, Product, Scene
from imgret.scenes.products.band_files import CLOUD_MASKS, assemble, needed
from imgret.scenes.remote import base_name
from imgret.scenes.sensors import role_of, sensor_of

_BAND_FILE = re.compile(
    r"(?P<prefix>|.*?[-_. ])(?:SR_)?"
    r"(?P<label>B(?:and_?)?(?:\d\d?|8A)|SCL|Fmask|QA_PIXEL|red|green|blue|nir|nir08|swir16|swir22|swir[12]|vv|vh|hh|hv)"
    r"(?:_(?P<metres>\d\d)m)?(?P<suffix>_\(Raw\)|-\d{8}t[\w-]+)?\.(?:tiff?|jp2)",
    re.IGNORECASE,
)
_BY_PRODUCTS = re.compile(
    r"(AOT|WVP|TCI|PVI|[SV][AZ]A|QA_\w+|S[RT]_\w+|GM_B\w+|B6_VCID_\d|(True|False)_color)(_\d\dm)?\.\w+", re.IGNORECASE
)


def claim(folder: Folder) -> list[Product]:
    groups = defaultdict(list)
    for name in folder.files:
        if match := _BAND_FILE.fullmatch(name):
            groups[match["prefix"]].append(name)
    products = []
    for prefix, names in groups.items():
        source = f"{folder.source}/{names[0]}"
        paths = tuple(f"{folder.path}/{name}" for name in names)
        # Numbered chips, such as plot_b1.tif and plot_b2.tif, are no sensor's bands and stay apart.
        if len(_roles(paths).keys() - {*CLOUD_MASKS}) > 1:
            names += [n for n in folder.files if n.startswith(prefix) and _BY_PRODUCTS.fullmatch(n[len(prefix) :])]
            stamp = fingerprint([folder.files[name] for name in names])
            products.append(Product(source, "loose", tuple(f"{folder.path}/{name}" for name in names), stamp))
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
    prefix = matches[0]["prefix"].rstrip("-_. ")
    folders = [name for name in product.files[0].split("/")[:-1] if name != "measurement"]
    day = header.date or date_in_name(first) or date_in_name(context)
    return Scene(
        product.source,
        prefix if len(prefix) > 3 else folders[-1].rstrip("}"),
        header.grid,
        calibrate(bands, header.dtype, sensor, given, context, day),
        day,
        sensor.name if sensor else None,
        cloud,
        date_origin="the file's tags" if header.date else "the file or folder name" if day else "",
    )
