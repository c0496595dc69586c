"""The map flow."""

from prefect import task

from imgret.api.archive import Archive
from imgret.options.mapping import MapOptions
from imgret.options.signatures import verb_on
from imgret.search.mapping import Map

from .declaring import imgret_flow
from .tasks import NETWORKED


@task(name="map", **NETWORKED)
def map_all(archive: str, options: MapOptions) -> Map:
    """Give everything a probability, and write the files that are asked for."""
    return Archive(archive).map(**options.given())


@imgret_flow("imgret-map")
@verb_on(MapOptions, plain=True)
def map_flow(archive: str, options: MapOptions) -> Map:
    """Go from a few judgements to all: give every tile or match a probability.

    Args:
        archive: The archive's folder.

    Returns:
        What `imgret.Archive.map` returns.
    """
    return map_all(archive, options)
