"""Printing for a terminal or a script."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import click

from imgret.heat.wording import power_words

# All control characters but the line feed, and what is left of a name that is not Unicode.
_UNPRINTABLE = r"[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff]"
# Enough to show what is wrong with the names.
SHOWN_UNMATCHED = 10
_HEADINGS = {
    "hot_area": "hot m²",
    "max_hot_area": "max hot m²",
    "temperature_k": "K",
    "power_mw": "MW",
    "whereabouts": "place",
    "earlier_hot": "hot before",
}
# The columns that `heat_cells` fills.
HEAT_FORMATS = {"confidence": ".2f", "temperature_k": "", "power_mw": ""}


def say(text: object = "", *, err: bool = False) -> None:
    """Print, with control characters from names and files made harmless."""
    click.echo(re.sub(_UNPRINTABLE, "?", str(text)), err=err)


def say_written(paths: Iterable[object]) -> None:
    for path in paths:
        say(f"Wrote {path}", err=True)


def say_unmatched(names: Sequence[str]) -> None:
    if names:
        say(f"{len(names)} rows match no scene: {', '.join(names[:SHOWN_UNMATCHED])}", err=True)


def print_json(document: object) -> None:
    click.echo(json.dumps(document, default=vars))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from tabulate import tabulate

    cells = [["" if cell is None else str(cell) for cell in row] for row in rows]
    say(tabulate(cells, header, disable_numparse=True))


def print_records(records: Sequence[Mapping[str, Any]], formats: Mapping[str, str]) -> None:
    """A table of the columns that have a format, less those that are empty throughout."""
    if not records:
        say("Nothing matches.")
        return

    def cell(record: Mapping[str, Any], name: str) -> str | None:
        return None if record.get(name) is None else format(record[name], formats[name])

    names = [name for name in formats if any(cell(record, name) is not None for record in records)]
    header = [_HEADINGS.get(name, name.replace("_", " ")) for name in names]
    print_table(header, ([cell(record, name) for name in names] for record in records))


def heat_cells(record: Mapping[str, Any]) -> dict[str, Any]:
    """A lower bound is marked, and a line without a candidate is left blank."""
    cells = {"confidence": record.get("confidence") or None, "power_mw": power_words(record)}
    if record.get("earlier_clear"):
        cells["earlier_hot"] = f"{record['earlier_hot']} of {record['earlier_clear']}"
    else:
        cells["earlier_hot"] = None
    return cells | ({"hot_pixels": "unknown"} if record.get("hot_area", 0) is None else {})


def say_failures(failures: Iterable[tuple[str, str]], *, err: bool) -> None:
    """Each source with its reason, which is given in full only once."""
    by_reason = defaultdict(list)
    for source, reason in failures:
        by_reason[reason].append(source)
    for reason, (first, *others) in by_reason.items():
        say(f"Failed: {first}: {reason}.", err=err)
        for source in others:
            say(f"Failed: {source}: likewise.", err=err)


def say_how_read(inferred: Iterable[Mapping[str, Any]], heat_unknown: str | None) -> None:
    for group in inferred:
        scenes = f"{group['scenes']:,} scenes, such as " if group["scenes"] > 1 else ""
        sensor = group["sensor"] or "unknown sensor"
        say(f"Read {scenes}{group['example']} ({sensor}) as {scaling_words(group)}.")
    if heat_unknown:
        say(f"Heat cannot be measured in this archive: {heat_unknown}.")


def scaling_words(scaling: Mapping[str, Any]) -> str:
    unit = scaling.get("unit", "reflectance")
    return unit + " = {scale:.6g} * value {offset:+.6g} ({origin})".format(**scaling)


def describe_settings(settings: Mapping[str, Any]) -> str:
    if not settings["tile_size"]:
        return "to be fixed by its first ingest"
    if settings["chips"]:
        tiles = f"chips of {settings['tile_size']} px"
    elif settings["resolution"]:
        tiles = f"{settings['tile_size']} px tiles at {settings['resolution']:g} m"
    else:
        tiles = f"{settings['tile_size']} px tiles at their own resolution"
    if settings["overlap"]:
        tiles += f", overlap {settings['overlap']:g}"
    return f"bands {', '.join(settings['bands'])}; {tiles}; features {settings['features']}"
