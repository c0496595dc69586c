"""imgret history."""

from typing import Any

import click

from imgret.cli.parameters import archive_option, given_to, json_option, open_archive, options_of
from imgret.cli.printing import HEAT_FORMATS, heat_cells, print_json, print_records, say_written
from imgret.options.history import EpisodesOptions, HistoryOptions

_FORMATS = {
    "history": {
        "date": "",
        "state": "",
        "hot_area": ",",
        **HEAT_FORMATS,
        "reach_km": ".1f",
        "cloud": ".0%",
        "distance": ".2f",
        "sensor": "",
        "tile": "",
        "scene": "",
    },
    "episodes": {
        "rank": "",
        "distance": ".2f",
        "start": "",
        "end": "",
        "place": "",
        "dates": "",
        "max_hot_area": ",",
        "lon": ".4f",
        "lat": ".4f",
        "scene": "",
    },
}


@click.command()
@archive_option
@options_of(HistoryOptions, EpisodesOptions)
@click.option(
    "--episodes",
    is_flag=True,
    help="Instead, find the episodes most like this place between --after and --before.",
)
@json_option
def history(archive: str, episodes: bool, as_json: bool, **options: Any) -> None:
    """Show a place's heat over time, or find similar episodes."""
    if episodes:
        given = given_to(EpisodesOptions, options, "with --episodes")
        records = [vars(episode) for episode in open_archive(archive).episodes(**given)]
    else:
        given = given_to(HistoryOptions, options, "without --episodes")
        records = [observation.to_dict() for observation in open_archive(archive).history(**given)]
    key = "episodes" if episodes else "history"
    if as_json:
        print_json({key: records})
    else:
        print_records([record | heat_cells(record) for record in records], _FORMATS[key])
    say_written(options["output"])
