"""The `imgret` command."""

import sys
from typing import Any

import click

from imgret.cli import evaluate, explore, flows, history, ingest, search, upkeep, watch
from imgret.cli.printing import say
from imgret.errors import ImgretError
from imgret.options.spelling import command_line

NOTHING_DONE = 2
# What a shell reports for a program that Ctrl-C has ended.
INTERRUPTED = 130
# In the order in which a newcomer needs them.
COMMANDS = [
    flows.demo,
    ingest.ingest,
    search.query,
    evaluate.evaluate,
    explore.explore,
    search.list_matches,
    history.history,
    watch.watch,
    upkeep.attributes,
    upkeep.info,
    upkeep.remove,
    upkeep.check,
    flows.run,
    flows.schedule,
]


class _Commands(click.Group):
    def invoke(self, context: click.Context) -> Any:
        try:
            with command_line():
                return super().invoke(context)
        except ImgretError as error:
            say(f"Error: {error}", err=True)
            sys.exit(NOTHING_DONE)
        except KeyboardInterrupt:
            say("Interrupted. What was committed is kept; run the command again to go on.", err=True)
            sys.exit(INTERRUPTED)

    def list_commands(self, context: click.Context) -> list[str]:
        return list(self.commands)


@click.group(
    cls=_Commands,
    commands=COMMANDS,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.version_option(package_name="imgret")
@click.option("-v", "--verbose", is_flag=True, help="Log each step to standard error.")
def main(verbose: bool) -> None:
    """Find the satellite tiles most like an example, above all a volcanic eruption.

    Exit status: 0 done; 1 done, but some sources failed or a gate was missed; 2 nothing done.
    """
    if verbose:
        from imgret.io.logs import log_to_standard_error

        log_to_standard_error("imgret")
