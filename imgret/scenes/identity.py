"""What makes two files the same scene, wherever they lie and whatever they are called."""

import os

import numpy as np

from imgret.io import remote
from imgret.io.files import fingerprint
from imgret.io.listings import content_digest
from imgret.scenes import gdal
from imgret.scenes.model import Product, Scene


def identify(product: Product, scene: Scene) -> tuple[str, str]:
    """The scene's key, and a digest that changes when its files do.

    A product is known by its acquisition and extent, so that a reprocessed one keeps its tile ids. Any other
    raster is known by its bytes, place and date.
    """
    grid = scene.grid
    if scene.acquisition:
        extent = (
            np.round(grid.to_map(np.array([0, grid.width]), np.array([0, grid.height])), 3).tolist()
            if grid.crs
            else grid
        )
        return fingerprint(scene.acquisition, extent), product.stamp
    paths = list(product.files)
    if remote.is_remote(paths[0]):
        return fingerprint(product.source.partition("?")[0]), product.stamp
    if gdal.is_vrt(paths[0]):
        paths += gdal.vrt_sources(paths[0])
    if scene.bands[0].masked and os.path.exists(f"{paths[0]}.msk"):
        paths.append(f"{paths[0]}.msk")
    digest = fingerprint(sorted(map(content_digest, paths)))
    return fingerprint(digest, grid.transform, str(scene.date)), digest
