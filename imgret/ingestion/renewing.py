"""Describing again the scenes of format 1, whose heat was measured pixel by pixel.

Each keeps its key, its bands' calibration and its tiles, whatever the present run asks for.
"""

import logging
import os
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from imgret.archive.catalogue import Catalogue
from imgret.archive.scene_table import SceneRecord
from imgret.archive.snapshot import Snapshot
from imgret.errors import SceneError
from imgret.ingestion.deciding import Planned
from imgret.ingestion.describing import Opened
from imgret.ingestion.discovering import Discovery
from imgret.io.listings import container_of
from imgret.io.remote import is_remote
from imgret.scenes.discovery import find_products, open_scene
from imgret.scenes.infrared import infrared_bands
from imgret.scenes.model import Product, Scene

log = logging.getLogger(__name__)


def plan_renewals(found: Discovery, catalogue: Catalogue) -> list[Planned]:
    """Those whose sources are as they were: among the run's products, or on the local disk."""
    if "swir22" not in catalogue.settings.bands:
        return []
    records = [one for one in catalogue.scenes.live_of_format_1() if infrared_bands(one.scene)]
    products = {product.source: product for product in found.products}
    products |= _on_disk(record for record in records if record.source not in products)
    snapshot = Snapshot(catalogue)
    renewals = []
    for record in records:
        product = products.get(record.source)
        known = catalogue.sources.get(record.source)
        if product and known and known.stamp == product.stamp and not known.reason:
            renewals.append(_planned(record, product, snapshot))
    return renewals


def _on_disk(records: Iterable[SceneRecord]) -> dict[str, Product]:
    """A product is looked for where its bands lie, since its source may be a member of a zip."""
    places = set()
    for record in records:
        path = record.scene.bands[0].path
        if not is_remote(path) and os.path.exists(container := container_of(path)):
            places.add(record.source if os.path.exists(record.source) else container)
    return {product.source: product for product in find_products(sorted(places))}


def _planned(record: SceneRecord, product: Product, snapshot: Snapshot) -> Planned:
    tiles = snapshot.tiles(snapshot.rows_of(record.serial))
    scene = replace(
        _with_metadata(record.scene, product, snapshot),
        acquisition=record.acquisition or "",
        processing=record.processing or "",
    )
    return Planned(
        opened=Opened(record.source, scene, record.key, digest=""),
        version=record.version,
        area=record.area,
        frame=snapshot.frame(record),
        origins=np.stack([tiles["row"], tiles["col"]], 1).astype(int),
        replaces=[record],
        renews=record.arrival,
    )


def _with_metadata(scene: Scene, product: Product, snapshot: Snapshot) -> Scene:
    """The scene as it was stored, with what format 1 did not read of its product."""
    try:
        opened = open_scene(product, snapshot.settings.calibration)
    except SceneError as error:  # such as a file that opens only with the --scale of its day
        log.debug("Going by the stored layout of %s: %s", product.source, error)
        return scene
    return replace(scene, saturation=opened.saturation, sun_elevation=opened.sun_elevation)
