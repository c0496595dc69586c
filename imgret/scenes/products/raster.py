"""A single raster file of any kind."""

import re
from contextlib import suppress
from dataclasses import replace

from imgret.errors import SceneError
from imgret.io.dates import date_in_name
from imgret.io.files import fingerprint
from imgret.io.listings import Folder, file_stamp, folder_names
from imgret.io.remote import base_name
from imgret.scenes import vrt
from imgret.scenes.band_names import images_in
from imgret.scenes.calibration import calibrated
from imgret.scenes.given import Calibration
from imgret.scenes.header import Header, read_header
from imgret.scenes.model import Product, Scene, SeveralScenesError
from imgret.scenes.products.stacks import named_stack
from imgret.scenes.sensors import TEN_THOUSANDTH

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
    """One file as a product. Its stamp covers its sidecars, its world files and a VRT's sources."""
    stem = name.rpartition(".")[0]
    sidecars = [name + ending for ending in _SIDECARS]
    world_files = [stem + ending for ending in _WORLD_FILES]
    stamps = [folder.files.get(file) for file in (name, *sidecars, *world_files)]
    path = folder.path_of(name)
    if vrt.is_vrt(path):
        with suppress(SceneError, OSError):  # that is reported when it is opened
            stamps += map(file_stamp, vrt.sources(path))
    return Product(folder.source_of(name), "raster", files=(path,), stamp=fingerprint(stamps))


def open_scene(product: Product, given: Calibration) -> Scene:
    """Open a raster, with roles and scales from its tags, its name and the user."""
    path = product.files[0]
    name = base_name(path)
    header = read_header(path)
    image, labels = _image(product, header)
    names = [image, f"{header.platform} {name}", header.product]
    if header.dtype != "uint8" or any(labels.values()) or given.bands:
        names += folder_names(path)  # a plain picture has no bands for a sensor to explain

    stack = named_stack(header, labels, names, given)
    bands = stack.bands
    if _MODIS_VEGETATION.match(name):
        origin = "MODIS, whose tag is a divisor"
        bands = [replace(band, scale=TEN_THOUSANDTH, origin=origin) for band in bands]
    dates = {
        "the names of its bands": date_in_name(image),
        "the file's tags": header.date,
        "the file name": date_in_name(name),
    }
    date_origin = next((origin for origin, day in dates.items() if day), "")
    scene = Scene(
        source=product.source,
        name=f"{name}#{product.image}" if product.image else name,
        grid=header.grid,
        bands=tuple(bands),
        date=dates.get(date_origin),
        sensor=stack.sensor.name if stack.sensor else (header.platform.lower() or None),
        cloud=stack.cloud,
        saturation=stack.saturation,
        sun_elevation=header.sun_elevation,
        date_origin=date_origin,
        given_names=stack.given_names,
        image=product.image,
    )
    return calibrated(scene, header.dtype, given, [*labels.values(), *names])


def _image(product: Product, header: Header) -> tuple[str, dict[int, str]]:
    """The id of the product's image within its file, and the labels of its bands by position."""
    images = images_in([band.role for band in header.bands])
    images = {image.rstrip("_-. "): labels for image, labels in images.items()}
    if product.image in images:
        return product.image, images[product.image]
    if len(images) == 1 and not product.image:
        return images.popitem()
    raise SeveralScenesError(
        [replace(product, source=f"{product.source}#{image}", image=image) for image in images]
    )
