"""imgret ingest."""

import sys
from typing import TYPE_CHECKING, Any

import click

from imgret.cli import common
from imgret.cli.common import describe_settings, print_json, say
from imgret.errors import InputError

if TYPE_CHECKING:
    from imgret.ingestion.run import IngestResult


@click.command()
@click.argument("sources", nargs=-1, required=True, metavar="SOURCE...")
@click.option("--archive", metavar="DIR", help="The archive's folder; made if need be.")
@click.option("--dry-run", is_flag=True, help="Show how each product would be read, and write nothing.")
@click.option("--chips", is_flag=True, default=None, help="Make each file one tile.")
@click.option("--tile-size", type=int, metavar="PX", help="[default: 64; for chips, their usual size up to 128]")
@click.option(
    "--overlap", type=float, metavar="F", help="The share of a tile that the next one covers too.  [default: 0]"
)
@click.option(
    "--resolution", type=float, metavar="M", help="[default: 20 for Sentinel-2 and Landsat, else the scenes' own]"
)
@click.option(
    "--bands",
    metavar="A,B,...",
    help="The bands to use; also names, in order, those of files that do not. - skips one.",
)
@click.option(
    "--scale", type=float, help="Reflectance = scale * value + offset. SAFE and MTL metadata are never overridden."
)
@click.option("--offset", type=float, help="See --scale.")
@click.option(
    "--features",
    metavar="NAME",
    help="classic (no download), resnet18, resnet50, dinov2, FILE.onnx or module:function.  [default: resnet18]",
)
@click.option("--weights", metavar="DIR", help="A folder with the network's model.safetensors, instead of a download.")
@common.bbox_option
@common.date_options
@click.option("--collection", multiple=True, metavar="ID", help="The STAC collection to search. Repeatable.")
@click.option("--max-cloud", type=float, metavar="PERCENT", help="Pass over STAC items with more cloud.")
@click.option("--workers", type=int, metavar="N", help="Processes.  [default: one for each core]")
@common.wait_option
@common.json_option
def ingest(sources: tuple[str, ...], archive: str | None, dry_run: bool, as_json: bool, **options: Any) -> None:
    """Add new and changed scenes to an archive.

    A SOURCE is a raster, a Sentinel-2 or Landsat product (folder, zip or tar), a folder of any of those, an http(s) or
    s3 URL, or a STAC item, catalogue or API.
    """
    from imgret.api import ingesting as intake

    if dry_run:
        plan = intake.dry_run(sources, archive, **options)
        print_json(plan) if as_json else _print_plan(plan)
        refused = [product["status"] == "refused" for product in plan["products"]]
        sys.exit(2 if all(refused) else 1 if any(refused) else 0)
    if not archive:
        raise click.UsageError("Missing option '--archive'.")
    result = intake.ingest(sources, archive, progress=True, **options)
    if not result.found:
        raise InputError(
            f"No raster or product was found in {', '.join(sources)}. Check the path, and any dates or area."
        )
    print_json(result) if as_json else print_ingest(result)
    sys.exit(result.status)


def print_ingest(result: "IngestResult") -> None:
    if result.settings:
        say(f"Archive: {describe_settings(result.settings)}.")
    notes = {
        "replaced older versions": result.replaced,
        "unchanged": result.unchanged,
        "moved, copied or superseded": result.known,
        "outside the area or dates": result.outside,
        "failed": len(result.failed),
        "empty tiles skipped": result.skipped_tiles,
        "alerts raised": result.alerts,
    }
    say(
        f"Added {result.scenes:,} scenes and {result.tiles:,} tiles"
        + "".join(f"; {n:,} {what}" for what, n in notes.items() if n)
        + "."
    )
    for failure in result.failed:
        say(f"Failed: {failure.source}: {failure.reason}.", err=True)
    for problem in result.undelivered:
        say(problem, err=True)


def _print_plan(plan: dict[str, Any]) -> None:
    for product in plan["products"]:
        say(f"{product['source']}\n  {product['status']}" + (f": {product['reason']}." if "reason" in product else ""))
        if "bands" in product:
            metres = (
                " of {:.4g} x {:.4g} m".format(*product["pixel_metres"])
                if product["pixel_metres"]
                else ", not georeferenced"
            )
            day = f"{product['date']} (from {product['date_origin']})" if product["date"] else "no date"
            say(
                f"  {product['sensor'] or 'unknown sensor'}; {day}; {product['width']} x {product['height']} px{metres}"
            )
            alike: dict[str, list[str]] = {}
            for band in product["bands"]:
                alike.setdefault("{unit} = {scale:.6g} * value {offset:+.6g} ({origin})".format(**band), []).append(
                    band["role"]
                )
            for scaling, roles in alike.items():
                say(f"  {', '.join(roles)}: {scaling}")
    say(
        f"\nArchive: {describe_settings(plan['settings'])}. Nothing was written."
        if plan["settings"]
        else "\nNothing can be ingested."
    )
