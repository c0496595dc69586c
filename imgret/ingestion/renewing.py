"""Describing again the scenes that are damaged, and those of format 1 that may hold heat.

Each keeps its key, its bands' calibration and its tiles, whatever the present run asks for. Only
a scaling that format 1 guessed from one file gives way, if the evidence now tells another.
"""

import logging
import os
from collections.abc import Iterable, Sequence
from dataclasses import replace

from imgret.archive.catalogue import Catalogue
from imgret.archive.scene_table import SceneRecord
from imgret.errors import SceneError
from imgret.geo.tiling import Frame
from imgret.ingestion.deciding import Planned, origins_of, version_of
from imgret.ingestion.describing import Opened
from imgret.io.listings import container_of
from imgret.io.remote import is_remote
from imgret.scenes.discovery import find_products, open_unsettled
from imgret.scenes.identity import identify
from imgret.scenes.infrared import infrared_bands
from imgret.scenes.model import Product, Scene
from imgret.scenes.pooling import settle_all
from imgret.tiles.settings import Settings

log = logging.getLogger(__name__)

# How the origins of format 1's guesses begin.
_OLD_GUESSES = ("Sentinel-2 with", "assumed for named bands")


def plan_renewals(found: Sequence[Product], catalogue: Catalogue) -> list[Planned]:
    """Those whose sources are as they were: among the run's products, or on the local disk."""
    records = _due(catalogue)
    if not records:
        return []
    products = {product.source: product for product in found}
    products |= _on_disk(record for record in records if record.source not in products)
    pairs = []
    for record in records:
        product = products.get(record.source)
        known = catalogue.sources.get(record.source)
        if product and known and known.stamp == product.stamp and known.key == record.key:
            pairs += [] if known.reason else [(record, product)]
    settings = catalogue.settings
    scenes = [_reopened(record, product, settings) for record, product in pairs]
    settled = settle_all(scenes, catalogue.scenes.scalings_of)
    renewals = []
    for (record, product), scene, outcome in zip(pairs, scenes, settled, strict=True):
        try:
            renewed = _renewed(record, scene if isinstance(outcome, SceneError) else outcome)
            renewals.append(_planned(record, product, renewed, settings))
        except SceneError as error:
            log.info("%s is not described again: %s", record.source, error)
    return renewals


def _due(catalogue: Catalogue) -> list[SceneRecord]:
    records = catalogue.scenes.damaged()
    if "swir22" in catalogue.settings.bands:
        old = catalogue.scenes.live_of_format_1()
        records += [one for one in old if infrared_bands(one.scene) and not one.damage]
    return records


def _on_disk(records: Iterable[SceneRecord]) -> dict[str, Product]:
    """A product is looked for where its bands lie, since its source may be a member of a zip."""
    places = set()
    for record in records:
        path = record.scene.bands[0].path
        if not is_remote(path) and os.path.exists(container := container_of(path)):
            places.add(record.source if os.path.exists(record.source) else container)
    return {product.source: product for product in find_products(sorted(places))}


def _reopened(record: SceneRecord, product: Product, settings: Settings) -> Scene:
    try:
        return open_unsettled(product, settings.calibration).only(settings.bands)
    except SceneError as error:  # such as a file that opens only with the --bands of its day
        log.debug("Going by the stored layout of %s: %s", product.source, error)
        return record.scene


def _renewed(record: SceneRecord, reopened: Scene) -> Scene:
    """The scene as it was stored, with what the archive does not keep of its product."""
    scene = replace(
        record.scene,
        saturation=reopened.saturation,
        sun_elevation=reopened.sun_elevation,
        acquisition=record.acquisition or "",
        processing=record.processing or "",
        lot=record.lot or "",
    )
    was_guessed = any(band.origin.startswith(_OLD_GUESSES) for band in scene.bands)
    if was_guessed and not reopened.guess:
        return replace(scene, bands=reopened.bands, assumed=reopened.assumed, lot=reopened.lot)
    return scene


def _planned(record: SceneRecord, product: Product, scene: Scene, settings: Settings) -> Planned:
    import shapely

    _, digest, stamp = identify(product, scene)
    opened = Opened(record.source, scene, record.key, digest, stamp)
    frame = Frame(scene.grid.box, record.width, record.height, settings.tile_size)
    return Planned(
        opened=opened,
        version=version_of(opened),
        area=record.area,
        frame=frame,
        origins=origins_of(scene, frame, settings.overlap, shapely.from_wkb(record.area)),
        replaces=[record],
        renews=True,
    )
