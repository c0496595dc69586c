"""A single raster file of any kind."""

import re
from dataclasses import replace

from imgret.io.dates import date_in_name
from imgret.io.files import fingerprint
from imgret.io.listings import Folder
from imgret.io.remote import base_name
from imgret.scenes.calibration import calibrate, name_bands
from imgret.scenes.header import read_header
from imgret.scenes.model import Calibration, Product, Scene
from imgret.scenes.sensors import TEN_THOUSANDTH, sensor_of

SUFFIXES = (".tif", ".tiff", ".jp2", ".png", ".jpg", ".jpeg", ".webp", ".img", ".nc", ".vrt")
# Files that change how a raster reads. A sidecar's ending follows the raster's suffix, and a world
# file's replaces it.
_SIDECARS = (".aux.xml", ".msk")
_WORLD_FILES = (".wld", ".tfw", ".pgw", ".jgw", ".j2w")
# MODIS's vegetation indices hold a divisor in the tag where the scale belongs.
_MODIS_VEGETATION = re.compile(r"M[OY]D13")


def claim(folder: Folder) -> list[Product]:
    """A product for each file that has a raster's suffix."""
    return [product(folder, name) for name in folder.files if name.lower().endswith(SUFFIXES)]


def product(folder: Folder, name: str) -> Product:
    """One file as a product. Its stamp covers its sidecars and world files too."""
    stem = name.rpartition(".")[0]
    sidecars = [name + ending for ending in _SIDECARS]
    world_files = [stem + ending for ending in _WORLD_FILES]
    return Product(
        source=folder.source_of(name),
        kind="raster",
        files=(folder.path_of(name),),
        stamp=fingerprint([folder.files.get(file) for file in (name, *sidecars, *world_files)]),
    )


def open_scene(product: Product, given: Calibration) -> Scene:
    """Open a raster, with roles and scales from its tags, its name and the user."""
    path = product.files[0]
    name = base_name(path)
    header = read_header(path)
    labels = [band.role for band in header.bands if band.role] or given.bands
    sensor = sensor_of(f"{header.platform} {name}", labels)

    day = header.date or date_in_name(name)
    date_origin = ""
    if day:
        date_origin = "the file's tags" if header.date else "the file name"

    bands, named_by_user = name_bands(header.bands, header.colours, sensor, given)
    if _MODIS_VEGETATION.match(name):
        origin = "MODIS, whose tag is a divisor"
        bands = [replace(band, scale=TEN_THOUSANDTH, origin=origin) for band in bands]
    return Scene(
        source=product.source,
        name=name,
        grid=header.grid,
        bands=calibrate(bands, header.dtype, sensor, given, name, day),
        date=day,
        sensor=sensor.name if sensor else (header.platform.lower() or None),
        sun_elevation=header.sun_elevation,
        date_origin=date_origin,
        named_by_user=named_by_user,
    )
