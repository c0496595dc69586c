"""Finding the products in what a user points at, and opening them."""

import glob
import os
from collections.abc import Iterable, Iterator
from dataclasses import replace

from imgret.errors import SceneError
from imgret.io import remote
from imgret.io.files import PathLike
from imgret.io.listings import (
    CONTAINER_SUFFIXES,
    Folder,
    file_stamp,
    list_container,
    list_folder,
    tree,
)
from imgret.scenes.catalogues import Selection, stac_products
from imgret.scenes.model import Calibration, Product, Scene
from imgret.scenes.products import landsat, loose, raster, sentinel2, stac

# The first kind to claim a file keeps it.
KINDS = {"sentinel2": sentinel2, "landsat": landsat, "stac": stac, "loose": loose, "raster": raster}
_DOWNLOAD_MARKERS = (".part", ".aria2", ".crdownload", ".st")


def find_products(sources: Iterable[PathLike], selection: Selection | None = None) -> list[Product]:
    """Every product at or below the sources, once each, in order of source. A bad source has a `problem`."""
    found: dict[str, Product] = {}
    named: dict[str, set[str]] = {}
    for source in _expanded(sources):
        try:
            if os.path.isfile(source) and not source.lower().endswith((*CONTAINER_SUFFIXES, ".json", ".geojson")):
                named.setdefault(os.path.dirname(source), set()).add(os.path.basename(source))
            else:
                found |= {product.source: product for product in _products_at(source, selection or Selection())}
        except SceneError as error:
            found[source] = Product(source, "raster", problem=str(error))
    for parent, names in named.items():
        found |= {product.source: product for product in _named_files(parent, names)}
    return [_with_usable_name(found[source]) for source in sorted(found)]


def open_scene(product: Product, given: Calibration) -> Scene:
    if product.problem:
        raise SceneError(product.problem)
    scene: Scene = KINDS[product.kind].open_scene(product, given)
    return scene


def _with_usable_name(product: Product) -> Product:
    """Neither GDAL nor SQLite takes a name that is not valid Unicode."""
    shown = product.source.encode(errors="backslashreplace").decode()
    return product if shown == product.source else Product(shown, "raster", problem="its name is not UTF-8. Rename it")


def _expanded(sources: Iterable[PathLike]) -> Iterator[str]:
    for source in (os.fspath(source) for source in sources):
        if remote.is_remote(source):
            yield source
        else:
            path = os.path.abspath(os.path.expanduser(source))
            yield from [path] if os.path.exists(path) else sorted(glob.glob(path)) or [path]


def _products_at(source: str, selection: Selection) -> list[Product]:
    name = remote.base_name(source).lower()
    if name.endswith((".json", ".geojson")):
        return stac_products(source, selection)
    if source.startswith("s3://"):
        stamps = remote.list_s3(source)
        if not stamps:
            raise SceneError("there is no such object or prefix. Check the URL")
        root = source.rpartition("/")[0] if source in stamps else source.rstrip("/")
        return _products_in(tree(root, root, {url[len(root) + 1 :]: stamp for url, stamp in stamps.items()}))
    if remote.is_remote(source):
        if name.endswith(CONTAINER_SUFFIXES):
            raise SceneError("zip and tar files are read only from disk. Download it first")
        if name.endswith(raster.SUFFIXES):
            return [Product(source, "raster", (source,), remote.http_stamp(source))]
        return stac_products(source, selection)
    if os.path.isdir(source):
        return _products_in(list_folder(source))
    if os.path.isfile(source):
        return _products_in_container(source)
    raise SceneError("there is no such file or folder. Check the path, and that its disk is mounted")


def _products_in(folder: Folder) -> list[Product]:
    if folder.problem:
        return [Product(folder.source, "raster", problem=folder.problem)]
    unfinished = {name.removesuffix(end) for name in folder.files for end in _DOWNLOAD_MARKERS if name.endswith(end)}
    products = [
        product
        for product in _claimed(folder)
        if not unfinished or unfinished.isdisjoint(map(remote.base_name, product.files))
    ]
    if any(product.kind == "sentinel2" for product in products):
        return products
    if len(products) == 1 and products[0].kind != "raster" and not folder.folders:
        products = [replace(products[0], source=folder.source)]
    for name in folder.files:
        if (
            name.lower().endswith(CONTAINER_SUFFIXES)
            and name not in unfinished
            and os.path.isfile(path := f"{folder.path}/{name}")
        ):
            products += _products_in_container(path)
    return products + [product for child in folder.folders.values() for product in _products_in(child)]


def _claimed(folder: Folder) -> list[Product]:
    products = []
    for kind in KINDS.values():
        claimed = kind.claim(folder)
        taken = {path for product in claimed for path in product.files}
        if taken:
            folder = replace(folder, files={n: s for n, s in folder.files.items() if f"{folder.path}/{n}" not in taken})
        products += claimed
    return products


def _products_in_container(path: str) -> list[Product]:
    try:
        products = _products_in(list_container(path))
    except SceneError as error:
        return [Product(path, "raster", problem=str(error))]
    return [replace(products[0], source=path)] if len(products) == 1 else products


def _named_files(parent: str, names: set[str]) -> list[Product]:
    """A file that belongs to a product, such as an MTL or one band, stands for the whole product."""
    folder = list_folder(parent, deep=any(name.startswith("MTD_MSIL") for name in names))
    folder.files |= {name: file_stamp(f"{parent}/{name}") for name in names}
    paths = {f"{folder.path}/{name}" for name in names}
    everything = _claimed(folder)
    products = [product for product in everything if not paths.isdisjoint(product.files)]
    if len(everything) == 1 and products and products[0].kind != "raster":
        products = [replace(products[0], source=folder.source)]
    claimed = {path for product in products for path in product.files}
    return products + [raster.product(folder, name) for name in names if f"{folder.path}/{name}" not in claimed]
