"""imgret places."""

from typing import Any

import click

from imgret.cli.parameters import archive_option, json_option, open_archive, options_of
from imgret.cli.printing import print_json, print_records, say
from imgret.options.places import AddPlacesOptions, RemovePlacesOptions


@click.group()
def places() -> None:
    """Name volcanoes and other places."""


@places.command()
@archive_option
@options_of(AddPlacesOptions)
@json_option
def add(archive: str, as_json: bool, **options: Any) -> None:
    """Add the places of a file, or one by its name and --at.

    The file may be the Smithsonian's list of volcanoes as CSV, any other table with names,
    longitudes and latitudes, or a GeoJSON, GeoPackage or Shapefile. The archive is made if need be.
    """
    from imgret.api.watching import save_places
    from imgret.io.paths import absolute_path

    result = save_places(absolute_path(archive), AddPlacesOptions(**options))
    if as_json:
        print_json(result)
        return
    known = f"; {result.unchanged:,} were there already" if result.unchanged else ""
    say(f"Added {result.added:,} place{'' if result.added == 1 else 's'}{known}.")
    if result.moved:
        say(f"Moved: {'; '.join(result.moved)}.")


@places.command("list")
@archive_option
@json_option
def list_places(archive: str, as_json: bool) -> None:
    """Show the places or, if none is named, the spots where heat has recurred."""
    records = [vars(one) | {"outline": bool(one.outline)} for one in open_archive(archive).places()]
    if as_json:
        print_json({"places": records})
    else:
        print_records(records, {"name": "", "lon": ".4f", "lat": ".4f"})


@places.command()
@archive_option
@options_of(RemovePlacesOptions)
@json_option
def remove(archive: str, as_json: bool, **options: Any) -> None:
    """Forget places. No scene is touched."""
    removed = open_archive(archive).remove_places(**options)
    if as_json:
        print_json({"removed": removed})
    else:
        say(f"Removed {'; '.join(removed)}.")
