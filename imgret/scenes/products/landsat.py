"""Landsat 4 to 9, Collection 2, levels 1 and 2."""

import json
import math
import re
from dataclasses import replace

from defusedxml import ElementTree

from imgret.errors import SceneError
from imgret.geo.grid import Grid
from imgret.io.dates import date_in_name
from imgret.io.files import fingerprint
from imgret.io.listings import Folder, read_bytes
from imgret.io.remote import base_name
from imgret.scenes.model import Band, Calibration, Product, Scene
from imgret.scenes.products.band_files import assemble, needed
from imgret.scenes.sensors import sensor_of

Groups = dict[str, dict[str, str]]

_MTL = re.compile(r"(.+)_MTL\.(txt|xml|json)", re.IGNORECASE)
_IMAGE = re.compile(r"_(?:(?:SR_)?B(\d)|QA_PIXEL)\.TIFF?", re.IGNORECASE)
_PRODUCT_NAME = re.compile(r"(L[COTE]\d\d_L[12])\w\w_(\d{6}_\d{8})_(\d{8})")


def claim(folder: Folder) -> list[Product]:
    metadata = {
        match[1]: name for name in sorted(folder.files, key=_plain_text_last) if (match := _MTL.fullmatch(name))
    }
    products = []
    for prefix, mtl in metadata.items():
        stamps = {
            f"{folder.path}/{name}": stamp for name, stamp in folder.files.items() if name.startswith(f"{prefix}_")
        }
        products.append(
            Product(
                f"{folder.source}/{mtl}",
                "landsat",
                tuple(stamps),
                fingerprint([*stamps.values()]),
                f"{folder.path}/{mtl}",
            )
        )
    return products


def _plain_text_last(name: str) -> bool:
    return name.lower().endswith(".txt")


def versions(product_name: str) -> tuple[str, str]:
    """The acquisition and the processing that a product's name stands for."""
    match = _PRODUCT_NAME.search(product_name)
    return (f"{match[1]}_{match[2]}", match[3]) if match else ("", "")


def read_mtl(path: str) -> Groups:
    """Values by group: a level 2 file repeats its keys, with other values, for level 1."""
    content = read_bytes(path)
    if path.lower().endswith(".json"):
        return dict(json.loads(content)["LANDSAT_METADATA_FILE"])
    if path.lower().endswith(".xml"):
        return {group.tag: {item.tag: item.text for item in group} for group in ElementTree.fromstring(content)}
    groups: Groups = {}
    group: dict[str, str] = {}
    for key, value in re.findall(r'(\w+)[ \t]*=[ \t]*"?([^"\r\n]*)', content.decode(errors="replace")):
        if key == "GROUP":
            group = groups.setdefault(value.strip(), {})
        else:
            group[key] = value.strip()
    return groups


def calibrated(band: Band, number: str, mtl: Groups, origin: str) -> Band:
    if factors := mtl.get("LEVEL2_SURFACE_REFLECTANCE_PARAMETERS"):
        sun, origin = 1.0, f"{origin}, level 2"
    else:
        factors, elevation = mtl["LEVEL1_RADIOMETRIC_RESCALING"], float(mtl["IMAGE_ATTRIBUTES"]["SUN_ELEVATION"])
        # At night all light is emitted, and dividing by the sun's height has no meaning.
        sun = math.sin(math.radians(elevation)) if elevation > 3 else 1.0
        origin = f"{origin}, level 1, sun at {elevation:.1f} degrees"
    scale, offset = (float(factors[f"REFLECTANCE_{term}_BAND_{number}"]) / sun for term in ("MULT", "ADD"))
    return replace(band, unit="reflectance", scale=scale, offset=offset, fill=0, origin=origin)


def open_scene(product: Product, given: Calibration) -> Scene:
    origin = base_name(product.metadata)
    prefix = product.metadata[: product.metadata.upper().rindex("_MTL.")]
    try:
        mtl = read_mtl(product.metadata)
        if "L1_METADATA_FILE" in mtl:
            raise SceneError("it belongs to the retired Landsat Collection 1. Download the Collection 2 product")
        attributes = mtl["IMAGE_ATTRIBUTES"]
        sensor = sensor_of(attributes["SPACECRAFT_ID"])
        if not sensor or attributes.get("SENSOR_ID") == "MSS":
            raise SceneError("only Landsat's TM, ETM+ and OLI sensors are known. Stack its bands and give --bands")
        paths = {
            sensor.roles.get(match[1]) if match[1] else "qa_pixel": path
            for path in product.files
            if (match := _IMAGE.fullmatch(path[len(prefix) :]))
        }
        header, bands, cloud = assemble(needed({role: path for role, path in paths.items() if role}, given.wanted))
        numbers = {role: number for number, role in sensor.roles.items()}
        name = mtl.get("PRODUCT_CONTENTS", {}).get("LANDSAT_PRODUCT_ID", base_name(prefix))
        return Scene(
            product.source,
            name,
            header.grid if header.grid.crs else _grid_from_corners(header.grid, mtl.get("PROJECTION_ATTRIBUTES")),
            tuple(calibrated(band, numbers[band.role], mtl, origin) for band in bands),
            date_in_name(attributes.get("DATE_ACQUIRED", name)),
            attributes["SPACECRAFT_ID"].lower().replace("_", "-"),
            cloud,
            *versions(name),
            origin,
        )
    except (SyntaxError, ValueError, LookupError, TypeError, RecursionError) as error:
        raise SceneError(f"{origin} is damaged or incomplete ({error!r}). Download the product again") from error


def _grid_from_corners(grid: Grid, projection: dict[str, str] | None) -> Grid:
    """The MTL's corners are the centres of the corner pixels. Southern scenes keep a northern UTM zone."""
    if not projection or min(grid.width, grid.height) < 2:
        return grid
    left, top, right, bottom = (
        float(projection[f"CORNER_{corner}_PROJECTION_{axis}_PRODUCT"]) for corner in ("UL", "LR") for axis in "XY"
    )
    across, down = (right - left) / (grid.width - 1), (top - bottom) / (grid.height - 1)
    crs = f"EPSG:{32600 + int(projection['UTM_ZONE'])}" if projection["MAP_PROJECTION"] == "UTM" else "EPSG:3031"
    return replace(grid, crs=crs, transform=(across, 0.0, left - across / 2, 0.0, -down, top + down / 2))
