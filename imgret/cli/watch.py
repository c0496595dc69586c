"""imgret watch."""

from typing import Any

import click

from imgret.cli import common
from imgret.cli.common import open_archive, print_json, print_records, say


@click.group()
def watch() -> None:
    """Save queries that raise an alert when a new scene matches."""


@watch.command()
@click.argument("name")
@common.archive_option
@common.example_options
@click.option("--within", type=float, metavar="T", help="The distance that raises an alert.  [default: proposed]")
@click.option("--annotations", metavar="FILE", help="Propose the distance that best fits these annotations.")
@click.option("--label", help="The label in --annotations to watch for.")
@common.bbox_option
@common.where_option
@click.option(
    "--notify",
    multiple=True,
    metavar="RECEIVER",
    help="FILE.jsonl, a webhook's URL, or a Prefect block:TYPE/NAME. Repeatable.",
)
@click.option("--backlog", is_flag=True, help="At the next ingest, test the scenes already there too.")
@common.wait_option
@common.json_option
def add(
    name: str, archive: str, within: Any, annotations: str | None, label: str | None, as_json: bool, **options: Any
) -> None:
    """Save a watch. Each later ingest tests its new scenes."""
    if annotations and within is not None:
        raise click.UsageError("Give --within or --annotations, not both.")
    if annotations:
        from imgret.evaluation.ground_truth import threshold_from

        within = threshold_from(annotations, label)
    saved = open_archive(archive).add_watch(name, within=within, **options)
    print_json(saved) if as_json else say(
        f"Watching for {name} within {saved.threshold:.3g}, a threshold from {saved.threshold_from}."
    )


@watch.command("list")
@common.archive_option
@common.json_option
def list_watches(archive: str, as_json: bool) -> None:
    """Show the watches."""
    from imgret.monitoring.delivery import shown

    watches = open_archive(archive).watches()
    records = [vars(w) | {"like": ", ".join(w.like), "notify": ", ".join(map(shown, w.notify))} for w in watches]
    print_json({"watches": watches}) if as_json else print_records(
        records, {"name": "", "threshold": ".3g", "like": "", "notify": ""}
    )


@watch.command()
@click.argument("name")
@common.archive_option
@common.wait_option
@common.json_option
def remove(name: str, archive: str, wait: float, as_json: bool) -> None:
    """Delete a watch. Its alerts are kept."""
    open_archive(archive).remove_watch(name, wait=wait)
    print_json({"removed": name}) if as_json else say(f"Removed the watch {name}.")


@watch.command()
@click.argument("name", required=False)
@common.archive_option
@common.json_option
def alerts(name: str | None, archive: str, as_json: bool) -> None:
    """Show the alerts of one watch, or of all."""
    found = open_archive(archive).alerts(name)
    formats = {
        "id": "",
        "watch": "",
        "date": "",
        "distance": ".2f",
        "hot_pixels": "",
        "undelivered": "",
        "tile": "",
        "scene": "",
    }
    print_json({"alerts": found}) if as_json else print_records(found, formats)
