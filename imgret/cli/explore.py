"""imgret explore."""

from typing import Any

import click

from imgret.cli.parameters import archive_option, open_archive, options_of
from imgret.cli.printing import say
from imgret.options.serving import ExploreOptions
from imgret.options.spelling import command_line


@click.command()
@archive_option
@options_of(ExploreOptions)
def explore(archive: str, **values: Any) -> None:
    """Search by eye, on a local page that needs no internet."""
    from imgret.explorer.server import serve

    options = ExploreOptions(**values)

    def announce(url: str) -> None:
        say(f"Exploring {archive} at {url}  (Ctrl-C stops)")

    with command_line(False):  # from here on, options come from the page
        serve(open_archive(archive), options, announce)
