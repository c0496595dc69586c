"""The first step: list the products in what the user points at. No raster is opened."""

import logging
import os
from contextlib import closing
from typing import Any

from imgret.archive.catalogue import Catalogue, is_archive
from imgret.archive.gazetteer import Gazetteer, ground_of
from imgret.io.paths import absolute_path
from imgret.options.ingest import SourceOptions
from imgret.options.kinds import listed, split_at_commas
from imgret.scenes.catalogues import Selection
from imgret.scenes.discovery import find_products
from imgret.scenes.model import Product

log = logging.getLogger(__name__)


class Discovery:
    """The products that were found, and the part of them that is wanted."""

    def __init__(self, products: list[Product], selection: Selection) -> None:
        self.products = products
        self.selection = selection

    def __repr__(self) -> str:
        return f"{len(self.products):,} products"


def discover(options: SourceOptions) -> Discovery:
    selection = _selection(options)
    products = find_products(listed(options.sources), selection)
    if options.archive:  # it may lie inside a source, and its alerts' pictures are no scenes
        inside = f"{absolute_path(options.archive)}{os.sep}"
        products = [product for product in products if not product.source.startswith(inside)]
    log.info("Found %d products", len(products))
    return Discovery(products, selection)


def _selection(options: SourceOptions) -> Selection:
    area = None
    if options.bbox is not None:
        from imgret.io.areas import parse_area

        area = parse_area(options.bbox)
    elif options.place:
        area = _ground_of_places(options)
    first, last = options.days()
    return Selection(
        area=area,
        after=first,
        before=last,
        collections=tuple(split_at_commas(options.collection)),
        max_cloud=options.max_cloud,
    )


def _ground_of_places(options: SourceOptions) -> Any:
    import shapely

    folder = absolute_path(options.archive or "")
    places = Gazetteer([])
    if is_archive(folder):
        with closing(Catalogue(folder)) as catalogue:
            places = Gazetteer(catalogue.places.in_use())
    return shapely.union_all([ground_of(places.named(name)) for name in options.place])
