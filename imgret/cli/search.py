"""imgret query and list."""

from typing import TYPE_CHECKING, Any

import click

from imgret.cli.parameters import archive_option, given_to, json_option, open_archive, options_of
from imgret.cli.printing import (
    HEAT_FORMATS,
    heat_cells,
    print_json,
    print_records,
    say,
    say_written,
)
from imgret.options.kinds import listed
from imgret.options.outputs import HitOutputs
from imgret.options.search import ListOptions, QueryOptions, RollUpOptions

if TYPE_CHECKING:
    from imgret.search.results import Results

_HIT_FORMATS = {
    "rank": "",
    "probability": ".2f",
    "distance": ".3f",
    "heat": ".2f",
    "look": ".2f",
    "date": "",
    "whereabouts": "",
    "hot_pixels": "",
    **HEAT_FORMATS,
    "earlier_hot": "",
    "lon": ".4f",
    "lat": ".4f",
    "tiles": "",
    "tile": "",
    "match": "",
    "scene": "",
}
_METHODS = {
    "annoy": "through Annoy",
    "exact": "by an exact scan",
    "screened": "among screened tiles",
}


@click.command()
@archive_option
@options_of(QueryOptions)
@json_option
def query(archive: str, as_json: bool, **options: Any) -> None:
    """Find the tiles most like an example.

    \b
    An EXAMPLE is one of:
      patch.tif                    a raster or product, of any size
      scene.tif@120,80,64,64       a window of one: column, row, width, height
      scene.tif@flow.geojson       the part of one under a polygon
      flow.geojson@2017-03-16      a polygon on a date, in the archive's scenes
      15.00,37.75@2017-03-16       a longitude and latitude on a date
      3f9c0e1b7a2d4c68-128-64      the id of a tile or a match, or a scene's name

    To find things of the size and shape of a window or a polygon, add --group match.
    """
    checked = QueryOptions(**options)
    del options["output"]
    _show(open_archive(archive).query(**options), checked, as_json)


@click.command("list")
@archive_option
@options_of(ListOptions, RollUpOptions)
@json_option
def list_matches(archive: str, as_json: bool, **options: Any) -> None:
    """List exact matches, or roll them up."""
    if options["by"]:
        totals = open_archive(archive).roll_up(**given_to(RollUpOptions, options, "with --by"))
        _show_totals(totals, as_json)
        say_written(options["output"])
    else:
        given = given_to(ListOptions, options, "here")
        checked = ListOptions(**given)
        given.pop("output", None)
        _show(open_archive(archive).list(**given), checked, as_json)


def _show(results: "Results", outputs: HitOutputs, as_json: bool) -> None:
    """The hits are printed first, so that a file that cannot be written does not hide them."""
    from imgret.api.exporting import write_hit_file

    if as_json:
        print_json(results.to_dict())
    else:
        print_hits(results)
    for path in listed(outputs.output):
        write_hit_file(results, path, outputs)
        say_written([path])


def print_hits(results: "Results") -> None:
    for kind, examples in (("Like", results.like), ("Unlike", results.unlike)):
        for example in examples:
            say(f"{kind} {example.example}: {example.stands_for}.")
    print_table(results)
    if results.like:
        say(f"Found {_METHODS[results.method]}; metric version {results.metric_version}.")
    is_drawn = [one.ground and one.ground.region.is_drawn for one in results.like]
    is_cold = not any(one.tiles["confidence"].any() for one in results.like)
    if (
        results.lines.group == "tile"
        and any(is_drawn)
        and is_cold
        and results.snapshot.settings.has_cells
    ):
        say("These are whole tiles. To find things of the example's own size, add --group match.")


def print_table(results: "Results") -> None:
    has_events = any(hit.tiles > 1 for hit in results)
    records = [
        vars(hit)
        | heat_cells(vars(hit))
        | {"heat": hit.heat_distance, "look": hit.look_distance}
        | {"tiles": hit.tiles if has_events else None}
        | ({"tile": None, "heat": None, "look": None} if hit.match else {})
        for hit in results
    ]
    print_records(records, _HIT_FORMATS)


def _show_totals(totals: list[dict[str, Any]], as_json: bool) -> None:
    if as_json:
        print_json({"groups": totals})
        return
    first = totals[0] if totals else {}
    formats = {name: "," if isinstance(value, int) else "" for name, value in first.items()}
    print_records(totals, formats)
