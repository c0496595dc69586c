"""imgret ingest."""

import sys
from collections import defaultdict
from typing import TYPE_CHECKING, Any

import click

import imgret
from imgret.cli.parameters import json_option, options_of
from imgret.cli.printing import (
    describe_settings,
    print_json,
    say,
    say_failures,
    say_how_read,
    say_unmatched,
    scaling_words,
)
from imgret.errors import InputError
from imgret.options.ingest import SourceOptions

if TYPE_CHECKING:
    from imgret.ingestion.run import IngestResult


@click.command()
@options_of(SourceOptions, progress=True)
@click.option(
    "--dry-run", is_flag=True, help="Show how each product would be read, and write nothing."
)
@json_option
def ingest(dry_run: bool, as_json: bool, **options: Any) -> None:
    """Add new and changed scenes to an archive.

    A SOURCE is a raster, a Sentinel-2 or Landsat product (folder, zip or tar), a folder of any of
    those, an http(s) or s3 URL, or a STAC item, catalogue or API.
    """
    if dry_run:
        plan = imgret.dry_run(**options)
        (print_json if as_json else _print_plan)(plan)
        sys.exit(_status_of(plan))
    result = imgret.ingest(**options)
    if not result.found:
        raise InputError(
            f"No raster or product was found in {', '.join(options['sources'])}. "
            "Check the path, and any dates or area."
        )
    (print_json if as_json else print_ingest)(result)
    sys.exit(result.status)


def print_ingest(result: "IngestResult") -> None:
    if result.settings:
        say(f"Archive: {describe_settings(result.settings)}.")
    counts = {
        "replaced older versions": result.replaced - result.renewed,
        "described again, being of an older format or damaged": result.renewed,
        "unchanged": result.unchanged,
        "moved, copied or superseded": result.known,
        "outside the area or dates": result.outside,
        "failed": len(result.failed),
        "empty tiles skipped": result.skipped_tiles,
        "alerts raised": result.alerts,
    }
    notes = "".join(f"; {count:,} {what}" for what, count in counts.items() if count)
    say(f"Added {result.scenes:,} scenes and {result.tiles:,} tiles{notes}.")
    say_how_read(map(vars, result.inferred), result.heat_unknown if result.scenes else None)
    say_failures(((failure.source, failure.reason) for failure in result.failed), err=True)
    say_unmatched(result.unmatched)
    for problem in result.undelivered:
        say(problem, err=True)


def _status_of(plan: dict[str, Any]) -> int:
    refused = ["reason" in product for product in plan["products"]]
    return 2 if all(refused) else int(any(refused))


def _print_plan(plan: dict[str, Any]) -> None:
    for product in plan["products"]:
        reason = f": {product['reason']}." if "reason" in product else ""
        say(f"{product['source']}\n  {product['status']}{reason}")
        if "bands" in product:
            say(f"  {_overview(product)}")
            for scaling, roles in _scalings(product["bands"]).items():
                say(f"  {', '.join(roles)}: {scaling}")
    if plan["settings"]:
        say_how_read([], plan["heat_unknown"])
        say(f"\nArchive: {describe_settings(plan['settings'])}. Nothing was written.")
    else:
        say("\nNothing can be ingested.")


def _overview(product: dict[str, Any]) -> str:
    sensor = product["sensor"] or "unknown sensor"
    day = f"{product['date']} (from {product['date_origin']})" if product["date"] else "no date"
    size = f"{product['width']} x {product['height']} px"
    if product["pixel_metres"]:
        size += " of {:.4g} x {:.4g} m".format(*product["pixel_metres"])
    else:
        size += ", not georeferenced"
    return f"{sensor}; {day}; {size}"


def _scalings(bands: list[dict[str, Any]]) -> dict[str, list[str]]:
    """The bands that share each scaling."""
    roles = defaultdict(list)
    for band in bands:
        roles[scaling_words(band)].append(band["role"])
    return roles
