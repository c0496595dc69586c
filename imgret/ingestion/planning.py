"""The second step: read the headers of what is new or changed, and decide what to describe."""

import logging
import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

from imgret.archive.catalogue import Catalogue
from imgret.archive.source_table import SourceRecord
from imgret.errors import SceneError
from imgret.ingestion.deciding import Decisions, decide
from imgret.ingestion.describing import Failure, Opened, Several, open_batch
from imgret.ingestion.destination import Destination
from imgret.ingestion.discovering import Discovery
from imgret.ingestion.progress import progress_bar
from imgret.ingestion.workers import Workers
from imgret.io.files import fingerprint
from imgret.scenes.catalogues import Selection
from imgret.scenes.given import Calibration
from imgret.scenes.model import Product
from imgret.scenes.pooling import settle_all

log = logging.getLogger(__name__)

# About a quarter of a second of opening small local files.
FILES_PER_BATCH = 256


@dataclass(frozen=True)
class Request:
    """Fingerprints of what a run asks of every source, as they are recorded beside each.

    A source that gave a scene is recorded with the `area` alone. Other dates cannot change it, and
    those of "the last week" change every day.
    """

    calibration: str | None
    selection: str | None
    area: str | None

    def selection_for(self, key: str | None) -> str | None:
        return self.area if key else self.selection

    @classmethod
    def of(cls, given: Calibration, selection: Selection) -> "Request":
        numbers = (given.bands, given.scale, given.offset)
        limits = (selection.area and selection.area.wkb, selection.after, selection.before)
        return cls(
            calibration=fingerprint(numbers) if given.overrides else None,
            selection=fingerprint(limits) if any(limits) else None,
            area=fingerprint((limits[0], None, None)) if limits[0] else None,
        )


class Plan:
    """What is to become of each product that was found.

    Attributes:
        products: Those that were found, with the images of a file in place of one that is `split`.
        unchanged: How many needed no look.
        resting: The earlier failures that are not yet due for another try.
        opened: The products whose headers were read, and that lie within the dates.
    """

    def __init__(self, request: Request, products: Sequence[Product]) -> None:
        self.request = request
        self.products = list(products)
        self.split: list[str] = []
        self.unchanged = 0
        self.resting: list[Failure] = []
        self.opened: list[Opened] = []
        self.decisions = Decisions()

    def __repr__(self) -> str:
        return f"{len(self.decisions.scenes):,} scenes to describe, {self.unchanged:,} unchanged"


def plan(
    found: Discovery, destination: Destination, workers: Workers, everything: bool = False
) -> Plan:
    """Unless `everything` is to be looked at, an unchanged source is not even opened."""
    result = Plan(Request.of(destination.calibration, found.selection), found.products)

    def opened(products: Sequence[Product]) -> list[Opened | Several | Failure]:
        if destination.catalogue and not everything:
            products = _sift(products, destination.catalogue, result)
        return _open(products, destination, workers)

    outcomes = opened(found.products)
    stacks = {one.source: one.products for one in outcomes if isinstance(one, Several)}
    if stacks:
        result.split = list(stacks)
        result.products = [part for one in found.products for part in stacks.get(one.source, [one])]
        outcomes += opened([part for parts in stacks.values() for part in parts])
    result.decisions.failed += [one for one in outcomes if isinstance(one, Failure)]
    # Scenes outside the dates have their say in the scaling too.
    items = [one for one in outcomes if isinstance(one, Opened)]
    settled = settle_all([item.scene for item in items], destination.precedents)
    for item, scene in zip(items, settled, strict=True):
        if not found.selection.takes_date(item.scene.date):
            result.decisions.outside.append(item.source)
        elif isinstance(scene, SceneError):
            result.decisions.failed.append(Failure(item.source, str(scene)))
        else:
            result.opened.append(replace(item, scene=scene))
    if result.opened:
        settings = destination.settle(result.opened)
        result.decisions += decide(result.opened, destination.catalogue, settings, found.selection)
    log.info("Planned %r", result)
    return result


def _sift(products: Sequence[Product], catalogue: Catalogue, result: Plan) -> list[Product]:
    """The products that need a look. The others are counted in `result`."""
    due = []
    for product in products:
        known = catalogue.sources.get(product.source)
        if known is None or _has_changed(product, known, result.request):
            due.append(product)
        elif not known.reason:
            result.unchanged += 1
        elif (known.retry_at or 0) > time.time():
            result.resting.append(Failure(product.source, known.reason))
        else:
            due.append(product)
    return due


def _has_changed(product: Product, known: SourceRecord, request: Request) -> bool:
    return (
        bool(product.problem)
        or known.stamp != product.stamp
        or known.selection != request.selection_for(known.key)
        or request.calibration not in (None, known.calibration)
    )


def _open(
    products: Sequence[Product], destination: Destination, workers: Workers
) -> list[Opened | Several | Failure]:
    if not products:
        return []
    size = min(FILES_PER_BATCH, math.ceil(len(products) / workers.count))
    batches = (products[start : start + size] for start in range(0, len(products), size))
    outcomes = workers.map(open_batch, destination.calibration, batches)
    shown = destination.options.progress
    return list(progress_bar("Opening", len(products), "file", shown, outcomes))
