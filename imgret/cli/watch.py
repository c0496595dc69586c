"""imgret watch."""

from typing import Any

import click

from imgret.cli.parameters import archive_option, json_option, open_archive, options_of
from imgret.cli.printing import HEAT_FORMATS, heat_cells, print_json, print_records, say
from imgret.options.watch import AlertsOptions, DismissOptions, RemoveWatchOptions, WatchOptions

_WATCH_FORMATS = {"name": "", "places": "", "on": "", "threshold": ".3g", "like": "", "notify": ""}
_ALERT_FORMATS = {
    "id": "",
    "watch": "",
    "date": "",
    "whereabouts": "",
    "change": "",
    "distance": ".2f",
    "hot_pixels": "",
    **HEAT_FORMATS,
    "undelivered": "",
    "tile": "",
    "scene": "",
}


@click.group()
def watch() -> None:
    """Save queries that raise an alert when a new scene matches, or a place changes."""


@watch.command()
@archive_option
@options_of(WatchOptions)
@json_option
def add(archive: str, as_json: bool, **options: Any) -> None:
    """Save a watch. Each later ingest tests its new scenes."""
    saved = open_archive(archive).add_watch(**options)
    if as_json:
        print_json(saved)
    elif saved.on:
        where = "; ".join(saved.places) or ("its area" if saved.area else "every place")
        say(f"Watching {where} for {' and '.join(saved.on)}, as {saved.name}.")
    elif saved.needs_heat and not saved.unlike:
        say(f"Watching for {saved.name}: any likely heat raises an alert.")
    else:
        say(
            f"Watching for {saved.name} within {saved.threshold:.3g}, "
            f"a threshold from {saved.threshold_from}."
        )


@watch.command("list")
@archive_option
@json_option
def list_watches(archive: str, as_json: bool) -> None:
    """Show the watches."""
    watches = open_archive(archive).watches()
    if as_json:
        print_json({"watches": watches})
        return
    lists = ("places", "on", "like", "notify")
    records = [
        vars(saved) | {name: ", ".join(getattr(saved, name)) or None for name in lists}
        for saved in watches
    ]
    print_records(records, _WATCH_FORMATS)


@watch.command()
@archive_option
@options_of(RemoveWatchOptions)
@json_option
def remove(archive: str, as_json: bool, **options: Any) -> None:
    """Delete a watch. Its alerts are kept, but no longer sent."""
    open_archive(archive).remove_watch(**options)
    if as_json:
        print_json({"removed": options["name"]})
    else:
        say(f"Removed the watch {options['name']}.")


@watch.command()
@archive_option
@options_of(AlertsOptions)
@json_option
def alerts(archive: str, as_json: bool, **options: Any) -> None:
    """Show the alerts of one watch, or of all."""
    found = open_archive(archive).alerts(**options)
    if as_json:
        print_json({"alerts": found})
    else:
        print_records([alert | heat_cells(alert) for alert in found], _ALERT_FORMATS)


@watch.command()
@archive_option
@options_of(DismissOptions)
@json_option
def dismiss(archive: str, as_json: bool, **options: Any) -> None:
    """Stop trying to send the alerts that a receiver has not taken."""
    count = open_archive(archive).dismiss_alerts(**options)
    if as_json:
        print_json({"dismissed": count})
    else:
        say(f"{count:,} alerts will no longer be sent. imgret watch alerts still lists them.")
