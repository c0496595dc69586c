"""imgret map."""

from typing import TYPE_CHECKING, Any

import click

from imgret.cli.parameters import archive_option, json_option, open_archive, options_of
from imgret.cli.printing import print_json, say, say_written
from imgret.cli.search import print_table
from imgret.options.mapping import MapOptions

if TYPE_CHECKING:
    from imgret.search.mapping import Map


@click.command("map")
@archive_option
@options_of(MapOptions)
@json_option
def map_all(archive: str, as_json: bool, **options: Any) -> None:
    """Give every tile or match a probability of being like the examples.

    Judge the doubtful ones that it lists, give them back as --like and --unlike, and run it again.
    An EXAMPLE is as for: imgret query
    """
    from imgret.api.mapping import map_of, write_map

    checked = MapOptions(**options)
    result = map_of(open_archive(archive).snapshot(), checked)
    if as_json:
        print_json(result.to_dict())
    else:
        print_map(result)
    write_map(result, checked)
    say_written(checked.written)


def print_map(result: "Map") -> None:
    doubtful = result.doubtful
    things = "Matches" if doubtful.lines.group == "match" else "Tiles"
    say(f"Judged: {len(doubtful.like):,} right, {len(doubtful.unlike):,} wrong.")
    say(f"{things} with a probability of {result.cutoff:g} or more: {result.count:,}.")
    if result.precision is not None:
        say(f"Estimated precision {result.precision:.2f}, and recall {result.recall:.2f}.")
    if doubtful:
        say("Judge these next:")
        print_table(doubtful)
