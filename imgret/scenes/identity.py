"""What makes two files the same scene, wherever they lie and whatever they are called.

Tile ids are made from a scene's key, so a change to what is hashed here changes them all.
"""

import os
from typing import NamedTuple

import numpy as np

from imgret.errors import SceneError
from imgret.geo.grid import Coordinates, Grid
from imgret.io import remote
from imgret.io.files import fingerprint
from imgret.io.listings import container_of, content_digest, file_stamp
from imgret.scenes import vrt
from imgret.scenes.model import Product, Scene

# Corners are rounded, so that noise in their last digits does not make another scene.
_EXTENT_DECIMALS = 3
# `_fitted_corners` is quadratic from the first number of points, and cubic from the second.
_POINTS_FOR_HIGHER_ORDERS = (12, 25)


class Identity(NamedTuple):
    """A scene's key, a digest that changes when its files do, and its `pixel_stamp`."""

    key: str
    digest: str
    stamp: str


def identify(product: Product, scene: Scene) -> Identity:
    """Tell which scene this is.

    A product is known by its acquisition and extent, so that a reprocessed one keeps its tile ids.
    Any other remote raster is known by its URL and version, and a local one by its bytes, place
    and date.
    """
    if scene.acquisition:
        stamp = "" if remote.is_remote(scene.bands[0].path) else pixel_stamp(scene)
        return Identity(fingerprint(scene.acquisition, _extent(scene.grid)), product.stamp, stamp)
    if address := address_of(scene):
        # That of an HTTP file has just been asked for.
        stamp = pixel_stamp(scene) if remote.is_s3(address) else product.stamp
        return Identity(fingerprint(address, product.stamp), product.stamp, stamp)
    stamp = pixel_stamp(scene)  # first, so that a change while it is read shows later
    digest = fingerprint(sorted(map(content_digest, _files_with_pixels(product, scene))))
    image = [scene.image] if scene.image else []
    key = fingerprint(digest, scene.grid.transform, str(scene.date), *image)
    return Identity(key, digest, stamp)


def address_of(scene: Scene) -> str | None:
    """The URL of a remote raster that is no product, without its signature."""
    is_remote = remote.is_remote(scene.bands[0].path)
    return remote.unsigned(scene.source) if is_remote and not scene.acquisition else None


def pixel_stamp(scene: Scene) -> str:
    """A text that changes when the files of a scene's bands do. No pixel is read."""
    paths = sorted({band.path for band in scene.bands})
    last = paths[-1]  # a remote scene's bands are written together, so one request will do
    if remote.is_s3(last):
        return remote.list_s3(last).get(last, "gone")
    if remote.is_remote(last):
        return remote.http_stamp(last)
    if vrt.is_vrt(last):
        paths += vrt.sources(last)
    try:
        return fingerprint([file_stamp(container_of(path)) for path in paths])
    except OSError as error:
        raise SceneError(f"it cannot be read ({error.strerror}). Restore it") from error


def _extent(grid: Grid) -> list[list[float]] | Grid:
    if not grid.crs:
        return grid
    corners = grid.map_corners() if grid.transform else _fitted_corners(grid)
    return np.round(corners, _EXTENT_DECIMALS).tolist()


def _fitted_corners(grid: Grid) -> Coordinates:
    """The first and last corner by a least-squares polynomial through the control points.

    Keys in existing archives were made with this very fit. `Grid.map_corners` is more accurate,
    but would give the same scenes other keys.
    """
    control = np.array(grid.control)
    pixels = control[:, [1, 0]]
    order = 1 + sum(len(control) >= count for count in _POINTS_FOR_HIGHER_ORDERS)
    middle = pixels.mean(0)
    spread = pixels.std(0) + 1e-12  # never 0

    def terms(points: np.ndarray) -> np.ndarray:
        col, row = ((points - middle) / spread).T
        powers = [(i, j) for i in range(order + 1) for j in range(order + 1 - i)]
        return np.stack([col**i * row**j for i, j in powers], -1)

    coefficients, *_ = np.linalg.lstsq(terms(pixels), control[:, 2:], rcond=None)
    x, y = (terms(np.array([[0, 0], [grid.width, grid.height]])) @ coefficients).T
    return x, y


def _files_with_pixels(product: Product, scene: Scene) -> list[str]:
    """The product's files, with the sources of a VRT and a mask that lies beside it."""
    paths = list(product.files)
    first = paths[0]
    if vrt.is_vrt(first):
        paths += vrt.sources(first)
    mask = f"{first}.msk"
    if scene.bands[0].masked and os.path.exists(mask):
        paths.append(mask)
    return paths
