"""A dry run: what an ingest would do with each product, and where its numbers come from."""

from contextlib import closing
from typing import Any

from imgret.ingestion.deciding import Decisions
from imgret.ingestion.destination import Destination
from imgret.ingestion.discovering import discover
from imgret.ingestion.planning import plan
from imgret.ingestion.workers import Workers
from imgret.io.paths import absolute_path
from imgret.options.ingest import SourceOptions
from imgret.options.spelling import spelled

REFUSED = "refused"
_OUTSIDE = {"status": "outside the area or dates"}


def preview(options: SourceOptions, workers: Workers) -> dict[str, Any]:
    """What `ingest --dry-run --json` prints. Nothing is written."""
    folder = absolute_path(options.archive) if options.archive else None
    with closing(Destination(folder, options, dry=True)) as destination:
        found = discover(options)
        planned = plan(found, destination, workers, everything=True)
    statuses = _statuses(planned.decisions)
    facts = {item.source: item.scene.summary() for item in planned.opened}
    sources = [product.source for product in planned.products]
    no_heat = destination.settings.why_no_heat() if destination.settings else None
    return {
        "settings": destination.settings and destination.settings.summary(),
        "heat_unknown": no_heat and spelled(no_heat),
        "products": [
            {"source": source, **statuses.get(source, _OUTSIDE), **facts.get(source, {})}
            for source in sources
        ],
    }


def _statuses(decisions: Decisions) -> dict[str, dict[str, str]]:
    statuses = {}
    for failure in decisions.failed:
        statuses[failure.source] = {"status": REFUSED, "reason": spelled(failure.reason)}
    for link in decisions.links:
        statuses[link.opened.source] = {"status": "already in the archive"}
    for planned in decisions.scenes:
        source = planned.opened.source
        statuses[source] = {"status": "changed" if planned.replaces else "new"}
        for item in planned.stand_ins:
            statuses[item.source] = {"status": f"same as {source}"}
    return statuses
