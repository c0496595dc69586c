"""imgret info, attributes, remove, check and accept."""

import sys
from typing import TYPE_CHECKING, Any

import click

from imgret.cli.parameters import archive_option, json_option, open_archive, options_of
from imgret.cli.printing import (
    describe_settings,
    print_json,
    say,
    say_failures,
    say_how_read,
    say_unmatched,
)
from imgret.options.upkeep import AttributesOptions, CheckOptions, RemoveOptions

if TYPE_CHECKING:
    from imgret.archive.checking import CheckResult

# Enough to see that the right ones were meant.
SHOWN_SOURCES = 10


@click.command()
@archive_option
@json_option
def info(archive: str, as_json: bool) -> None:
    """Show what an archive holds, and which sources failed."""
    facts = open_archive(archive).info()
    (print_json if as_json else _print_info)(facts)


def _print_info(facts: dict[str, Any]) -> None:
    dates = f", {facts['first_date']} to {facts['last_date']}" if facts["first_date"] else ""
    counts = f"{facts['scenes']:,} scenes, {facts['tiles']:,} tiles"
    say(f"{facts['archive']}: {counts}{dates}; {facts['bytes'] / 1e6:,.1f} MB")
    versions = f"metric {facts['metric_version']}; format {facts['format']}"
    lines = {
        "Settings": describe_settings(facts),
        "Sensors": ", ".join(f"{name} ({count:,})" for name, count in facts["sensors"].items()),
        "Index": f"{len(facts['segments'])} segments; {versions}",
        "Attributes": ", ".join(facts["attributes"]),
        "Watches": ", ".join(facts["watches"]),
    }
    for title, text in lines.items():
        if text:
            say(f"{title}: {text}")
    say_how_read(facts["inferred"], facts["heat_unknown"])
    if facts["damaged"]:
        say(f"{len(facts['damaged']):,} scenes are damaged. See: imgret check")
    if facts["unaccepted"]:
        say(facts["unaccepted"])
    say_failures(((one["source"], one["reason"]) for one in facts["failed"]), err=False)


@click.command()
@archive_option
@options_of(AttributesOptions)
@json_option
def attributes(archive: str, as_json: bool, **options: Any) -> None:
    """Join a table's columns to scenes, for --where and --by.

    The column `scene` names each scene. Attributes never affect a distance.
    """
    joined = open_archive(archive).add_attributes(**options)
    if as_json:
        print_json(joined)
    else:
        say(f"Gave {joined.scenes:,} scenes the attributes {', '.join(joined.attributes)}.")
    say_unmatched(joined.unmatched)


@click.command()
@archive_option
@options_of(RemoveOptions)
@json_option
def remove(archive: str, as_json: bool, **options: Any) -> None:
    """Remove scenes from an archive, by name, source or folder.

    Source files are not touched, and ingesting them again brings their scenes back.
    """
    removed = open_archive(archive).remove(**options)
    if as_json:
        print_json({"removed": removed})
    else:
        more = len(removed) - SHOWN_SOURCES
        lines = [*removed[:SHOWN_SOURCES], *([f"and {more:,} more"] if more > 0 else [])]
        say("\n  ".join([f"Removed {len(removed):,} scenes.", *lines]))


@click.command()
@archive_option
@options_of(CheckOptions)
@json_option
def check(archive: str, as_json: bool, **options: Any) -> None:
    """Verify every file, and mend what can be mended. No scene is removed without --drop."""
    from imgret.archive.checking import check_archive
    from imgret.io.paths import absolute_path

    # It is not opened as an archive first, which a damaged catalogue may not allow.
    checked = CheckOptions(**options)
    folder = absolute_path(archive)
    result = check_archive(folder, repair=checked.repair, drop=checked.drop, wait=checked.wait)
    (print_json if as_json else _print_check)(result)
    # Damage to what cannot be derived calls for a look at the disk, even once it is mended.
    is_routine = result.repaired and not (result.restored or result.lost)
    sys.exit(1 if result.problems and not is_routine else 0)


def _print_check(result: "CheckResult") -> None:
    damaged = len(result.problems) - len(result.unreadable)
    unreadable = f", {len(result.unreadable)} unreadable" if result.unreadable else ""
    say(f"Checked the catalogue and {result.files} files: {damaged or 'none'} damaged{unreadable}.")
    for problem in result.problems:
        say(problem)
    scenes = {
        "Damaged, but still searched": result.impaired,
        "Damaged, and left out of searches": result.set_aside,
        "Dropped": result.lost,
    }
    for state, sources in scenes.items():
        for source in sources:
            say(f"{state}: {source}")
    if result.unreadable:
        say("What cannot be read may be whole. Check its permissions and its disk, then try again.")
    elif result.impaired or result.set_aside:
        say(
            "The next ingest describes these again, if their sources are there. Otherwise restore "
            "the files from a backup and check again, or remove these scenes with --drop."
        )
    elif result.lost:
        say("The rest is whole. Ingest those sources again to bring their scenes back.")
    elif result.repaired:
        say("The archive is whole again.")


@click.command()
@archive_option
@json_option
def accept(archive: str, as_json: bool) -> None:
    """Let an archive from elsewhere send its alerts, and import its features.

    imgret info shows what is waiting for this. It holds for you alone.
    """
    accepted = open_archive(archive).accept()
    if as_json:
        print_json(accepted)
    elif accepted:
        say(f"The archive may now {accepted.deeds()}. The next ingest sends any waiting alerts.")
    else:
        say("Nothing was waiting to be accepted.")
