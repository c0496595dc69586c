"""imgret query, list, history and explore."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import click

from imgret.cli import common
from imgret.cli.common import open_archive, print_json, print_records, say
from imgret.io.files import check_outputs

if TYPE_CHECKING:
    from imgret.search.hits import Results

_GROUP = click.Choice(["tile", "scene", "event"])
_output_options = common.together(
    click.option(
        "-o",
        "--output",
        "outputs",
        multiple=True,
        metavar="FILE",
        help="Also write a contact sheet (.png), .csv, .json, .geojson, .gpkg, .parquet, "
        "or chips into FOLDER/. Repeatable.",
    ),
    click.option(
        "--view",
        type=click.Choice(["auto", "true", "heat"]),
        default="auto",
        help="A sheet's colours: short-wave infrared if there is any, true colour, or hot pixels marked.",
    ),
    click.option("--vectors", is_flag=True, help="Put each tile's vector into the .parquet file."),
)


@click.command()
@common.archive_option
@common.example_options
@click.option("-k", type=int, help="How many hits.  [default: 10, or all --within]")
@click.option("--within", type=float, metavar="T", help="Only hits at this distance or less.")
@click.option("--group", type=_GROUP, default="tile", show_default=True, help="One hit for each of these.")
@common.metric_options
@click.option("--bands", metavar="A,B,...", help="The bands of example files that do not name them, in order.")
@click.option("--scale", type=float, help="For example files: reflectance = scale * value + offset.")
@click.option("--offset", type=float, help="See --scale.")
@click.option("--exact", is_flag=True, help="Scan every tile instead of using Annoy.")
@click.option("--other-scenes", is_flag=True, help="Leave out the examples' own scenes.")
@common.filter_options
@_output_options
@common.json_option
def query(
    archive: str,
    weight: tuple[str, ...],
    outputs: tuple[str, ...],
    view: str,
    vectors: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Find the tiles most like an example.

    \b
    An EXAMPLE is one of:
      patch.tif                    a raster or product, of any size
      scene.tif@120,80,64,64       a window of one: column, row, width, height
      scene.tif@flow.geojson       the part of one under a polygon
      flow.geojson@2017-03-16      a polygon on a date, in the archive's scenes
      15.00,37.75@2017-03-16       a longitude and latitude on a date
      3f9c0e1b7a2d4c68-128-64      a tile id, or a scene's name
    """
    from imgret.options.distance import parse_weights
    from imgret.report.exports import check_targets
    from imgret.search.examples import parse_example

    check_targets(outputs, [*options["like"], *options["unlike"], options["bbox"]])
    given = {name: value for name in ("bands", "scale", "offset") if (value := options.pop(name)) is not None}
    for kind in ("like", "unlike"):
        options[kind] = [replace(parse_example(text), name=text, **given) for text in options[kind]]
    results = open_archive(archive).query(weight=parse_weights(weight), **options)
    print_json(results.to_dict()) if as_json else print_hits(results)
    _export(results, outputs, view, vectors)


def print_hits(results: "Results") -> None:
    for kind, examples in (("Like", results.like), ("Unlike", results.unlike)):
        for example in examples:
            say(f"{kind} {example.example}: {example.stands_for}.")
    events = {"tiles": ""} if any(hit.tiles > 1 for hit in results) else {}
    formats = {
        "rank": "",
        "distance": ".3f",
        "heat": ".2f",
        "look": ".2f",
        "date": "",
        "hot_pixels": "",
        "lon": ".4f",
        "lat": ".4f",
        **events,
        "tile": "",
        "scene": "",
    }
    print_records([vars(hit) | {"heat": hit.heat_distance, "look": hit.look_distance} for hit in results], formats)
    if results.like:
        say(
            f"Found {'through Annoy' if results.method == 'annoy' else 'by an exact scan'}; "
            f"metric version {results.metric_version}."
        )


def _export(results: "Results", outputs: tuple[str, ...], view: str, vectors: bool) -> None:
    from imgret.report.exports import export

    parquet = [path for path in outputs if path.lower().endswith(".parquet")]
    for path in outputs:
        export(results, path, view=view, vectors=vectors and (path in parquet or not parquet))
        say(f"Wrote {path}", err=True)


@click.command("list")
@common.archive_option
@common.filter_options
@click.option("--group", type=_GROUP, default="scene", show_default=True, help="One line for each of these.")
@click.option(
    "--by",
    multiple=True,
    metavar="FIELD,...",
    help="Roll up by sensor, year, month, date, scene or an attribute such as site.",
)
@click.option("-k", type=int, help="At most this many lines.")
@_output_options
@common.json_option
def list_matches(
    archive: str,
    by: tuple[str, ...],
    group: str,
    k: int | None,
    outputs: tuple[str, ...],
    view: str,
    vectors: bool,
    as_json: bool,
    **filters: Any,
) -> None:
    """List exact matches, or roll them up."""
    from imgret.report.exports import check_targets

    check_outputs(outputs, [".csv"]) if by else check_targets(outputs, [filters["bbox"]])
    if not by:
        results = open_archive(archive).list(k, group=group, **filters)
        print_json(results.to_dict()) if as_json else print_hits(results)
        _export(results, outputs, view, vectors)
        return
    totals = open_archive(archive).roll_up(",".join(by), **filters)[:k]
    formats = {name: "," if isinstance(value, int) else "" for total in totals for name, value in total.items()}
    print_json({"groups": totals}) if as_json else print_records(totals, formats)
    for path in outputs:
        _write_table(path, totals)


def _write_table(path: str, records: list[dict[str, Any]]) -> None:
    from imgret.io.tables import write_csv

    write_csv(path, records)
    say(f"Wrote {path}", err=True)


@click.command()
@common.archive_option
@click.option("--place", metavar="LON,LAT", help="The place; or name it with --bbox or --where.")
@click.option("--radius", default=1000.0, metavar="M", help="Round --place.  [default: 1000]")
@common.filter_options
@click.option("--like", multiple=True, metavar="EXAMPLE", help="Also give each date's distance to this example.")
@click.option(
    "--episodes", is_flag=True, help="Instead, find the episodes most like this place between --after and --before."
)
@click.option("-k", default=10, type=click.IntRange(1), help="How many episodes.  [default: 10]")
@click.option(
    "-o",
    "--output",
    "outputs",
    multiple=True,
    metavar="FILE",
    help="Also write .csv, or plot a history (.png, .svg, .pdf). Repeatable.",
)
@common.json_option
def history(
    archive: str, episodes: bool, k: int, like: tuple[str, ...], outputs: tuple[str, ...], as_json: bool, **options: Any
) -> None:
    """Show a place's heat over time, or find similar episodes."""
    check_outputs(outputs, [".csv"] if episodes else [".csv", ".png", ".svg", ".pdf"])
    if episodes:
        records = [vars(episode) for episode in open_archive(archive).episodes(k=k, **options)]
        formats = {
            "rank": "",
            "distance": ".2f",
            "start": "",
            "end": "",
            "dates": "",
            "max_hot_area": ",",
            "lon": ".4f",
            "lat": ".4f",
            "scene": "",
        }
    else:
        series = open_archive(archive).history(like=like, **options)
        records = [
            {name: value for name, value in vars(observation).items() if name != "row"} for observation in series
        ]
        formats = {
            "date": "",
            "state": "",
            "hot_area": ",",
            "cloud": ".0%",
            "distance": ".2f",
            "sensor": "",
            "tile": "",
            "scene": "",
        }
    print_json({"episodes" if episodes else "history": records}) if as_json else print_records(records, formats)
    for path in outputs:
        if path.lower().endswith(".csv"):
            _write_table(path, records)
        else:
            from imgret.report.plots import plot_history

            plot_history(series, path)
            say(f"Wrote {path}", err=True)


@click.command()
@common.archive_option
@click.option("--port", default=0, type=click.IntRange(0, 65535), help="On 127.0.0.1.  [default: any free one]")
@click.option(
    "--judgements", metavar="FILE.csv", help="Where judgements are saved.  [default: judgements.csv in the archive]"
)
@click.option("--browser/--no-browser", default=True, help="Open the page.")
def explore(archive: str, port: int, judgements: str | None, browser: bool) -> None:
    """Search by eye, on a local page that needs no internet."""
    from imgret.explorer.server import serve

    def announce(url: str) -> None:
        say(f"Exploring {archive} at {url}  (Ctrl-C stops)")
        if browser:
            import webbrowser

            webbrowser.open(url)

    serve(open_archive(archive), port, judgements, announce)
