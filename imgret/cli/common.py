"""Options that several commands share, and printing."""

import json
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from imgret.api.archive import Archive

Decorator = Callable[[Any], Any]


def together(*decorators: Decorator) -> Decorator:
    def apply(command: Any) -> Any:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply


archive_option = click.option("--archive", required=True, metavar="DIR", help="The archive's folder.")
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON document instead.")
wait_option = click.option(
    "--wait", default=10.0, metavar="SECONDS", help="How long to wait for another writer.  [default: 10]"
)
bbox_option = click.option("--bbox", metavar="AREA", help="west,south,east,north in degrees, or a file of polygons.")
date_options = together(
    click.option("--after", metavar="DATE", help="From this day, month or year on."),
    click.option("--before", metavar="DATE", help="Up to and including this day, month or year."),
)
where_option = click.option(
    "--where", multiple=True, metavar="TEST", help='Such as "site = Etna" or "hot_pixels > 10". Repeatable.'
)
filter_options = together(bbox_option, date_options, where_option)
example_options = together(
    click.option("--like", multiple=True, required=True, metavar="EXAMPLE", help="An example. Repeatable."),
    click.option("--unlike", multiple=True, metavar="EXAMPLE", help="A counter-example. Repeatable."),
)
metric_options = together(
    click.option(
        "--metric", type=click.Choice(["euclidean", "manhattan", "cosine"]), default="euclidean", show_default=True
    ),
    click.option("--weight", multiple=True, metavar="BLOCK=W", help="Scale heat or look, as in heat=2. Repeatable."),
)


def open_archive(folder: str) -> "Archive":
    from imgret.api.archive import Archive

    return Archive.open(folder)


def say(text: object = "", *, err: bool = False) -> None:
    """Print, with control characters from names and files made harmless."""
    click.echo(re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff]", "?", str(text)), err=err)


def print_json(document: object) -> None:
    click.echo(json.dumps(document, default=vars))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from tabulate import tabulate

    say(tabulate([["" if cell is None else str(cell) for cell in row] for row in rows], header, disable_numparse=True))


def print_records(records: Sequence[Mapping[str, Any]], formats: Mapping[str, str]) -> None:
    """A table of the named columns, less those that are empty throughout."""
    names = [name for name in formats if any(record.get(name) is not None for record in records)]
    cells = [
        [None if record.get(name) is None else format(record[name], formats[name]) for name in names]
        for record in records
    ]
    if records:
        print_table([name.replace("_", " ").replace("hot area", "hot m²") for name in names], cells)
    else:
        say("Nothing matches.")


def describe_settings(settings: Mapping[str, Any]) -> str:
    size = f"{settings['resolution']:g} m" if settings["resolution"] else "their own resolution"
    tiles = (
        f"chips of {settings['tile_size']} px" if settings["chips"] else f"{settings['tile_size']} px tiles at {size}"
    )
    overlap = f", overlap {settings['overlap']:g}" if settings["overlap"] else ""
    return f"bands {', '.join(settings['bands'])}; {tiles}{overlap}; features {settings['features']}"
