"""Finding the products in what a user points at, and opening them."""

import glob
import logging
import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Protocol

from imgret.errors import SceneError
from imgret.io import remote
from imgret.io.listings import (
    CONTAINER_SUFFIXES,
    Folder,
    file_stamp,
    list_container,
    list_folder,
    tree,
)
from imgret.io.paths import PathLike
from imgret.scenes.catalogues import Selection, stac_products
from imgret.scenes.given import Calibration
from imgret.scenes.model import Product, Scene
from imgret.scenes.pooling import Precedents, no_precedents, settle
from imgret.scenes.products import landsat, loose, raster, sentinel2, stac

logger = logging.getLogger(__name__)


class Kind(Protocol):
    """What the module for a kind of product provides."""

    def claim(self, folder: Folder) -> list[Product]:
        """The products of this kind among a folder's files."""

    def open_scene(self, product: Product, given: Calibration) -> Scene:
        """Read the metadata and headers of one of them."""


# The first kind to claim a file keeps it.
KINDS: dict[str, Kind] = {
    "sentinel2": sentinel2,
    "landsat": landsat,
    "stac": stac,
    "loose": loose,
    "raster": raster,
}
# Download tools keep a file with one of these endings beside the one that they are writing.
_DOWNLOAD_MARKERS = (".part", ".aria2", ".crdownload", ".st")
_STAC_SUFFIXES = (".json", ".geojson")


def find_products(sources: Iterable[PathLike], selection: Selection | None = None) -> list[Product]:
    """Find every product at or below the sources: files, folders, patterns and URLs.

    Each comes once, in order of source. A source that cannot be read comes as a product with a
    `problem`. The `selection` is applied here only to STAC items.
    """
    selection = selection or Selection()
    products = []
    # Files that are named one by one are gathered, so that their folder is listed only once.
    names_by_folder: dict[str, set[str]] = {}
    for source in _expanded(sources):
        if _is_plain_file(source):
            parent, name = os.path.split(source)
            names_by_folder.setdefault(parent, set()).add(name)
            continue
        try:
            products += _products_at(source, selection)
        except SceneError as error:
            products.append(_unreadable(source, str(error)))
    for parent, names in names_by_folder.items():
        products += _products_of_files(parent, names)
    by_source = {product.source: product for product in products}
    return [_with_usable_name(by_source[source]) for source in sorted(by_source)]


def open_scene(
    product: Product, given: Calibration, precedents: Precedents = no_precedents
) -> Scene:
    """Read one product's metadata and headers, and settle the roles and scales of its bands."""
    return settle(open_unsettled(product, given), precedents)


def open_unsettled(product: Product, given: Calibration) -> Scene:
    """The same, but any `guess` is left for `settle_all` to weigh beside other scenes'."""
    if product.problem:
        raise SceneError(product.problem)
    return KINDS[product.kind].open_scene(product, given)


def _unreadable(source: str, problem: str) -> Product:
    return Product(source, "raster", problem=problem)


def _with_usable_name(product: Product) -> Product:
    """Neither GDAL nor SQLite takes a name that is not valid Unicode."""
    printable = product.source.encode(errors="backslashreplace").decode()
    if printable != product.source:
        return _unreadable(printable, "its name is not UTF-8. Rename it")
    return product


def _expanded(sources: Iterable[PathLike]) -> Iterator[str]:
    """URLs as they are, and absolute paths for the rest. A pattern that matches nothing stays."""
    for source in sources:
        location = os.fspath(source)
        if remote.is_remote(location):
            yield location
            continue
        path = os.path.abspath(os.path.expanduser(location))
        if os.path.exists(path):
            yield path
        else:
            yield from sorted(glob.glob(path)) or [path]


def _is_plain_file(source: str) -> bool:
    """Whether it is a file on disk that neither holds nor lists other files."""
    has_other_files = source.lower().endswith((*CONTAINER_SUFFIXES, *_STAC_SUFFIXES))
    return os.path.isfile(source) and not has_other_files


def _products_at(source: str, selection: Selection) -> list[Product]:
    name = remote.base_name(source).lower()
    if name.endswith(_STAC_SUFFIXES):
        return stac_products(source, selection)
    if remote.is_s3(source):
        return _products_in(_list_bucket(source))
    if remote.is_remote(source):
        if name.endswith(CONTAINER_SUFFIXES):
            raise SceneError("zip and tar files are read only from disk. Download it first")
        if name.endswith(raster.SUFFIXES):
            return [Product(source, "raster", files=(source,), stamp=remote.http_stamp(source))]
        return stac_products(source, selection)
    if os.path.isdir(source):
        return _products_in(list_folder(source))
    if os.path.isfile(source):
        return _products_in_container(source)
    raise SceneError(
        "there is no such file or folder. Check the path, and that its disk is mounted"
    )


def _list_bucket(url: str) -> Folder:
    """The objects below a prefix as a folder, or one object as the only file of its folder."""
    stamps = remote.list_s3(url)
    if not stamps:
        raise SceneError("there is no such object or prefix. Check the URL")
    root = url.rpartition("/")[0] if url in stamps else url.rstrip("/")
    relative = {found.removeprefix(f"{root}/"): stamp for found, stamp in stamps.items()}
    return tree(root, root, relative)


def _products_in(folder: Folder) -> list[Product]:
    """The products of a folder, of the containers in it, and of the folders below."""
    if folder.problem:
        return [_unreadable(folder.source, folder.problem)]
    unfinished = _unfinished_downloads(folder)
    products = _claimed(folder)
    if unfinished:
        logger.info("Leaving out %d unfinished downloads in %s", len(unfinished), folder.source)
        products = [
            product
            for product in products
            if unfinished.isdisjoint(map(remote.base_name, product.files))
        ]
    if any(product.kind == "sentinel2" for product in products):  # it owns all that is below
        return products
    if not folder.folders and _is_one_product_of_many_files(products):
        products = [replace(products[0], source=folder.source)]
    for name in folder.files:
        is_whole_container = name.lower().endswith(CONTAINER_SUFFIXES) and name not in unfinished
        # One in a bucket, or in another container, is not a file on disk.
        if is_whole_container and os.path.isfile(folder.path_of(name)):
            products += _products_in_container(folder.path_of(name))
    for child in folder.folders.values():
        products += _products_in(child)
    return products


def _unfinished_downloads(folder: Folder) -> set[str]:
    return {name.rpartition(".")[0] for name in folder.files if name.endswith(_DOWNLOAD_MARKERS)}


def _is_one_product_of_many_files(products: list[Product]) -> bool:
    """Such a product is known by its folder, and not by one of its files."""
    return len(products) == 1 and products[0].kind != "raster"


def _claimed(folder: Folder) -> list[Product]:
    """Offer a folder's files to each kind in turn."""
    products = []
    for kind in KINDS.values():
        claimed = kind.claim(folder)
        products += claimed
        taken = {path for product in claimed for path in product.files}
        if taken:
            left = {
                name: stamp
                for name, stamp in folder.files.items()
                if folder.path_of(name) not in taken
            }
            folder = replace(folder, files=left)
    return products


def _products_in_container(path: str) -> list[Product]:
    try:
        products = _products_in(list_container(path))
    except SceneError as error:
        return [_unreadable(path, str(error))]
    if len(products) == 1:
        return [replace(products[0], source=path)]
    return products


def _products_of_files(parent: str, names: set[str]) -> list[Product]:
    """The products that some files of one folder belong to.

    One file of a product, such as an MTL or a band, stands for the whole. A file that no kind
    claims is tried as a raster.
    """
    # Only Sentinel-2 keeps its images in folders below its metadata.
    deep = any(name.startswith("MTD_MSIL") for name in names)
    folder = list_folder(parent, deep=deep)
    # A hidden file is not listed, but counts when it is named.
    folder.files |= {name: file_stamp(folder.path_of(name)) for name in names}
    paths = {folder.path_of(name) for name in names}

    in_folder = _claimed(folder)
    products = [product for product in in_folder if not paths.isdisjoint(product.files)]
    if products and _is_one_product_of_many_files(in_folder):
        products = [replace(products[0], source=folder.source)]
    claimed = {path for product in products for path in product.files}
    unclaimed = [name for name in names if folder.path_of(name) not in claimed]
    return products + [raster.product(folder, name) for name in unclaimed]
