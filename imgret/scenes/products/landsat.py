"""Landsat 4 to 9, Collection 2, levels 1 and 2. A product's metadata is its MTL file."""

import json
import logging
import math
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from defusedxml import ElementTree

from imgret.errors import SceneError
from imgret.geo.grid import Grid
from imgret.io.dates import date_in_name
from imgret.io.files import fingerprint
from imgret.io.listings import Folder, read_bytes
from imgret.io.remote import base_name
from imgret.scenes.calibration import is_reflectance_already
from imgret.scenes.given import Calibration
from imgret.scenes.model import NIGHT_ELEVATION, Band, Product, Scene
from imgret.scenes.products.band_files import open_band_files
from imgret.scenes.products.versions import landsat_version
from imgret.scenes.sensors import Sensor, sensor_in
from imgret.scenes.sun_angles import sun_elevation_in

logger = logging.getLogger(__name__)

# An MTL's values by group and key. A level 2 file repeats keys, with other values, for level 1.
Mtl = dict[str, dict[str, str]]

_MTL_NAME = re.compile(r"(?P<prefix>.+)_MTL\.(txt|xml|json)", re.IGNORECASE)
_MTL_LINE = re.compile(r'(\w+)[ \t]*=[ \t]*"?([^"\r\n]*)')
_IMAGE_ENDING = re.compile(
    r"_(?:(?:SR_)?B(?P<number>\d)|(?P<mask>QA_PIXEL|QA_RADSAT))(?P<suffix>_(?!VCID)\w+)?\.TIFF?",
    re.IGNORECASE,
)
# Landsat uses the northern UTM zones in the south too, and polar stereographic for Antarctica.
_EPSG_UTM_NORTH = 32600
_ANTARCTIC_CRS = "EPSG:3031"


def claim(folder: Folder) -> list[Product]:
    """A product for each MTL, with every file whose name starts as the MTL's does."""
    mtl_by_prefix = {}
    # Of an MTL's several formats, the plain text comes last and so is the one kept.
    for name in sorted(folder.files, key=lambda name: name.lower().endswith(".txt")):
        if match := _MTL_NAME.fullmatch(name):
            mtl_by_prefix[match["prefix"]] = name
    products = [_product(folder, prefix, name) for prefix, name in mtl_by_prefix.items()]
    return [product for product in products if not _is_left_over(product, folder)]


def _is_left_over(product: Product, folder: Folder) -> bool:
    """Whether its bands have been converted under other names, and so are no longer its own."""
    if any(path.lower().endswith((".tif", ".tiff")) for path in product.files):
        return False
    prefix = base_name(product.metadata).rpartition("_")[0]
    return any(prefix in name and not name.startswith(prefix) for name in folder.files)


def _product(folder: Folder, prefix: str, mtl_name: str) -> Product:
    names = [name for name in folder.files if name.startswith(f"{prefix}_")]
    return Product(
        source=folder.source_of(mtl_name),
        kind="landsat",
        files=tuple(folder.path_of(name) for name in names),
        stamp=fingerprint([folder.files[name] for name in names]),
        metadata=folder.path_of(mtl_name),
    )


def open_scene(product: Product, given: Calibration) -> Scene:
    """Open a product, calibrated by its MTL."""
    with _reading(product.metadata):
        return _scene(product, read_mtl(product.metadata), given)


def calibrated_by_mtl(bands: Sequence[Band], path: str) -> list[Band]:
    """Bands that have their roles, as reflectance by the MTL file at a path or URL."""
    with _reading(path):
        return _calibrated_bands(bands, read_mtl(path), base_name(path))


@contextmanager
def _reading(path: str) -> Iterator[None]:
    try:
        yield
    except (SyntaxError, ValueError, LookupError, TypeError, RecursionError) as error:
        raise SceneError(
            f"{base_name(path)} is damaged or incomplete ({error!r}). Download the product again"
        ) from error


def _scene(product: Product, mtl: Mtl, given: Calibration) -> Scene:
    mtl_name = base_name(product.metadata)
    prefix = product.metadata[: product.metadata.upper().rindex("_MTL.")]
    sensor = _sensor(mtl)
    opened = open_band_files(_paths_by_role(product, prefix, sensor), given.kept(sensor))
    grid = opened.header.grid
    if not grid.crs:
        logger.debug("The images of %s have no CRS. Placing them by its corners", mtl_name)
        grid = _grid_from_corners(grid, mtl.get("PROJECTION_ATTRIBUTES"))
    attributes = mtl["IMAGE_ATTRIBUTES"]
    name = mtl.get("PRODUCT_CONTENTS", {}).get("LANDSAT_PRODUCT_ID", base_name(prefix))
    version = landsat_version(name)
    bands = _calibrated_bands(opened.bands, mtl, mtl_name)
    if is_reflectance_already(opened.bands, opened.header.dtype):
        origin = f"floats that are reflectance already, whatever {mtl_name} says"
        bands = [replace(band, scale=1.0, offset=0.0, origin=origin) for band in bands]
    return Scene(
        source=product.source,
        name=name,
        grid=grid,
        bands=tuple(bands),
        date=date_in_name(attributes.get("DATE_ACQUIRED", name)),
        sensor=attributes["SPACECRAFT_ID"].lower().replace("_", "-"),
        cloud=opened.cloud,
        saturation=opened.saturation,
        sun_elevation=sun_elevation_in(attributes),
        acquisition=version.acquisition,
        processing=version.processing,
        date_origin=mtl_name,
    )


def read_mtl(path: str) -> Mtl:
    """Read an MTL file in any of its three formats."""
    content = read_bytes(path)
    if base_name(path).lower().endswith(".json"):
        return dict(json.loads(content)["LANDSAT_METADATA_FILE"])
    if base_name(path).lower().endswith(".xml"):
        groups = ElementTree.fromstring(content)
        return {group.tag: {entry.tag: entry.text for entry in group} for group in groups}
    mtl: Mtl = {}
    group: dict[str, str] = {}
    for key, value in _MTL_LINE.findall(content.decode(errors="replace")):
        if key == "GROUP":
            group = mtl.setdefault(value.strip(), {})
        else:
            group[key] = value.strip()
    return mtl


def _sensor(mtl: Mtl) -> Sensor:
    """The product's sensor. A product that imgret cannot calibrate is refused."""
    if "L1_METADATA_FILE" in mtl:
        raise SceneError(
            "it belongs to the retired Landsat Collection 1. Download the Collection 2 product"
        )
    attributes = mtl["IMAGE_ATTRIBUTES"]
    sensor = sensor_in(attributes["SPACECRAFT_ID"])
    if not (sensor and sensor.roles) or attributes.get("SENSOR_ID") == "MSS":
        raise SceneError(
            "only Landsat's TM, ETM+ and OLI sensors are known. "
            "Save its bands as one file in another folder, and name them with --bands"
        )
    return sensor


def _paths_by_role(product: Product, prefix: str, sensor: Sensor) -> dict[str, str]:
    paths = {}
    # A band may have been clipped and renamed. A whole one beside it comes last, and wins.
    for path in sorted(product.files, key=len, reverse=True):
        match = _IMAGE_ENDING.fullmatch(path[len(prefix) :])
        if not match:
            continue
        role = sensor.roles.get(match["number"]) if match["number"] else match["mask"].lower()
        if role:
            paths[role] = path
    return paths


def _calibrated_bands(bands: Sequence[Band], mtl: Mtl, mtl_name: str) -> list[Band]:
    numbers = {role: number for number, role in _sensor(mtl).roles.items()}
    numbers.setdefault("nir08", numbers.get("nir", ""))  # STAC items call TM's band 4 so
    return [_calibrated(band, numbers[band.role], mtl, mtl_name) for band in bands]


def _calibrated(band: Band, number: str, mtl: Mtl, mtl_name: str) -> Band:
    """The band as reflectance: at the surface for level 2, above the atmosphere for level 1."""
    sun_height = 1.0
    factors = mtl.get("LEVEL2_SURFACE_REFLECTANCE_PARAMETERS")
    if factors:
        origin = f"{mtl_name}, level 2"
    else:
        factors = mtl["LEVEL1_RADIOMETRIC_RESCALING"]
        elevation = float(mtl["IMAGE_ATTRIBUTES"]["SUN_ELEVATION"])
        if elevation > NIGHT_ELEVATION:
            sun_height = math.sin(math.radians(elevation))
        origin = f"{mtl_name}, level 1, sun at {elevation:.1f} degrees"
    return replace(
        band,
        unit="reflectance",
        scale=float(factors[f"REFLECTANCE_MULT_BAND_{number}"]) / sun_height,
        offset=float(factors[f"REFLECTANCE_ADD_BAND_{number}"]) / sun_height,
        fill=0,
        origin=origin,
    )


def _grid_from_corners(grid: Grid, projection: dict[str, str] | None) -> Grid:
    """Place a grid by the MTL's corners, which are the centres of the corner pixels."""
    if not projection or min(grid.width, grid.height) < 2:
        return grid
    left = float(projection["CORNER_UL_PROJECTION_X_PRODUCT"])
    top = float(projection["CORNER_UL_PROJECTION_Y_PRODUCT"])
    right = float(projection["CORNER_LR_PROJECTION_X_PRODUCT"])
    bottom = float(projection["CORNER_LR_PROJECTION_Y_PRODUCT"])
    pixel_width = (right - left) / (grid.width - 1)
    pixel_height = (top - bottom) / (grid.height - 1)
    west = left - pixel_width / 2
    north = top + pixel_height / 2
    if projection["MAP_PROJECTION"] == "UTM":
        crs = f"EPSG:{_EPSG_UTM_NORTH + int(projection['UTM_ZONE'])}"
    else:
        crs = _ANTARCTIC_CRS
    return replace(grid, crs=crs, transform=(pixel_width, 0.0, west, 0.0, -pixel_height, north))
