"""imgret info, attributes, remove and check."""

import sys
from typing import TYPE_CHECKING, Any

import click

from imgret.cli.parameters import archive_option, json_option, open_archive, options_of
from imgret.cli.printing import describe_settings, print_json, say, say_unmatched
from imgret.options.upkeep import AttributesOptions, CheckOptions, RemoveOptions

if TYPE_CHECKING:
    from imgret.archive.checking import CheckResult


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
    for failure in facts["failed"]:
        say(f"Failed: {failure['source']}: {failure['reason']}.")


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
        say(f"Removed {len(removed):,} scenes.")


@click.command()
@archive_option
@options_of(CheckOptions)
@json_option
def check(archive: str, as_json: bool, **options: Any) -> None:
    """Verify every file, and rebuild what can be derived."""
    result = open_archive(archive).check(**options)
    (print_json if as_json else _print_check)(result)
    is_whole = not result.lost and (result.repaired or not result.problems)
    sys.exit(0 if is_whole else 1)


def _print_check(result: "CheckResult") -> None:
    say(f"Checked {result.files} files: {len(result.problems) or 'none'} damaged.")
    for problem in result.problems:
        say(problem)
    if result.lost:
        count = len(result.lost)
        say(f"The archive is whole again. Ingest again to bring back {count:,} lost scenes.")
    elif result.repaired:
        say("The archive is whole again.")
