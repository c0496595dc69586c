"""Options from a table of keys and values: a part of a config, or a message from the page."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any, TypeVar

from imgret.errors import InputError
from imgret.options.declaration import Options, declared

Checked = TypeVar("Checked", bound=Options)


def from_config(options: type[Checked], table: Any, folder: Path, **fixed: Any) -> Checked:
    """Read a table of a config that lies in `folder`. It cannot set the `fixed` options."""
    fields = {field.name: field for field in declared(options) if field.name not in fixed}
    values = {
        name: fields[name].option.kind.from_config(value, folder)
        for name, value in with_known_keys(table, fields).items()
    }
    return _made(options, values | fixed)


def from_page(options: type[Checked], message: Any, **fixed: Any) -> Checked:
    """Read a message from the explorer's page, which may name no file and no URL."""
    fields = {field.name: field for field in declared(options) if field.name not in fixed}
    values = with_known_keys(message, fields)
    for name, value in values.items():
        if value is not None and fields[name].option.kind.reaches_out(value):
            raise InputError(f"{fields[name].flag} names a file or a URL, which the page cannot.")
    return _made(options, values | fixed)


def with_known_keys(table: Any, known: Collection[str]) -> dict[str, Any]:
    """A table under its keys' own spelling: Tile-Size is tile_size."""
    import difflib

    if not isinstance(table, Mapping):
        raise InputError(f"It must be a table of keys, such as {next(iter(known))}.")
    renamed = {key.lower().replace("-", "_"): value for key, value in table.items()}
    if len(renamed) < len(table):
        raise InputError("A key stands twice, in two spellings. Keep one.")
    for key in renamed:
        if key not in known:
            close = difflib.get_close_matches(key, known, 1)
            advice = f"Did you mean {close[0]}?" if close else f"Use {', '.join(known)}."
            raise InputError(f"{key} is no key here. {advice}")
    return renamed


def _made(options: type[Checked], values: dict[str, Any]) -> Checked:
    # A required option that is None gets its own message, where a missing one is a TypeError.
    missing = {field.name: None for field in declared(options) if field.required}
    return options(**missing | values)
