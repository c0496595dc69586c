"""The `imgret` command."""

import sys
from typing import Any

import click

from imgret.cli import evaluate, flows, ingest, search, upkeep, watch
from imgret.cli.common import say
from imgret.errors import ImgretError


class _Commands(click.Group):
    def invoke(self, context: click.Context) -> Any:
        try:
            return super().invoke(context)
        except ImgretError as error:
            say(f"Error: {error}", err=True)
            sys.exit(2)
        except KeyboardInterrupt:
            say("Interrupted. What was committed is kept; run the command again to go on.", err=True)
            sys.exit(130)

    def list_commands(self, context: click.Context) -> list[str]:
        return list(self.commands)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="imgret")
def main() -> None:
    """Find the satellite tiles most like an example, above all a volcanic eruption.

    Exit status: 0 done; 1 done, but some sources failed or a gate was missed; 2 nothing done.
    """


for command in (
    flows.demo, ingest.ingest, search.query, evaluate.evaluate, search.explore, search.list_matches, search.history,
    watch.watch, upkeep.attributes, upkeep.info, upkeep.remove, upkeep.check, flows.run, flows.schedule,
):  # fmt: skip
    main.add_command(command)
