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
from imgret.scenes.sensors import sensor_of

SUFFIXES = (".tif", ".tiff", ".jp2", ".png", ".jpg", ".jpeg", ".webp", ".img", ".nc", ".vrt")
_SIDECARS = (".aux.xml", ".msk")
_WORLD_FILES = (".wld", ".tfw", ".pgw", ".jgw", ".j2w")


def claim(folder: Folder) -> list[Product]:
    return [product(folder, name) for name in folder.files if name.lower().endswith(SUFFIXES)]


def product(folder: Folder, name: str) -> Product:
    beside = [name + end for end in _SIDECARS] + [name.rpartition(".")[0] + end for end in _WORLD_FILES]
    stamp = fingerprint([folder.files.get(file) for file in (name, *beside)])
    return Product(f"{folder.source}/{name}", "raster", (f"{folder.path}/{name}",), stamp)


def open_scene(product: Product, given: Calibration) -> Scene:
    header, name = read_header(product.files[0]), base_name(product.files[0])
    labels = [band.role for band in header.bands if band.role] or given.bands
    sensor = sensor_of(f"{header.platform} {name}", labels)
    day = header.date or date_in_name(name)
    bands, named_by_user = name_bands(header.bands, header.colours, sensor, given)
    if re.match(r"M[OY]D13", name):  # these files hold a divisor where the scale belongs
        bands = [replace(band, scale=1e-4, origin="MODIS, whose tag is a divisor") for band in bands]
    return Scene(
        product.source,
        name,
        header.grid,
        calibrate(bands, header.dtype, sensor, given, name, day),
        day,
        sensor.name if sensor else header.platform.lower() or None,
        date_origin="the file's tags" if header.date else "the file name" if day else "",
        named_by_user=named_by_user,
    )
