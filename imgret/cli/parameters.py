"""A command's parameters, derived from its verb's options."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from imgret.options.declaration import Declared, Options, declared
from imgret.options.distance import Weights
from imgret.options.kinds import Choice, Flag, Many

if TYPE_CHECKING:
    from imgret.api.archive import Archive

archive_option = click.option(
    "--archive", required=True, metavar="DIR", help="The archive's folder."
)
json_option = click.option(
    "--json", "as_json", is_flag=True, help="Print one JSON document instead."
)


def options_of(*verbs: type[Options], **defaults: Any) -> Callable[[Any], Any]:
    """Give a command the options of a verb; or of several, if it can do the work of each.

    An option that was not typed arrives as None, or as nothing in a tuple, so that the verb's own
    default applies. `defaults` are those in which the command differs.
    """
    fields: dict[str, Declared] = {}
    for verb in verbs:
        for field in declared(verb):
            if field.name not in fields:
                is_optional = len(verbs) > 1 and field.required
                default = defaults.get(field.name, None if is_optional else field.default)
                fields[field.name] = field._replace(default=default)

    def decorate(command: Any) -> Any:
        for field in reversed(fields.values()):
            is_argument = field.name in verbs[0].arguments
            command = (_argument(field) if is_argument else _option(field))(command)
        return command

    return decorate


def given_to(verb: type[Options], values: dict[str, Any], instead: str) -> dict[str, Any]:
    """The values for one of a command's verbs. One that only another verb takes is refused."""
    own = {field.name for field in declared(verb)}
    source_of = click.get_current_context().get_parameter_source
    for name in values.keys() - own:
        if source_of(name) is click.core.ParameterSource.COMMANDLINE:
            flag = f"-{name}" if len(name) == 1 else f"--{name.replace('_', '-')}"
            raise click.UsageError(f"{flag} does not apply {instead}. Drop it.")
    return {name: value for name, value in values.items() if name in own}


def open_archive(folder: str) -> "Archive":
    from imgret.api.archive import Archive

    return Archive(folder)


def _argument(field: Declared) -> Callable[[Any], Any]:
    kind = field.option.kind
    metavar = field.option.metavar or kind.metavar
    if isinstance(kind, Many):
        return click.argument(field.name, nargs=-1, required=True, metavar=f"{metavar}...")
    metavar = metavar if field.required else f"[{metavar}]"
    return click.argument(field.name, required=field.required, metavar=metavar)


def _option(field: Declared) -> Callable[[Any], Any]:
    option = field.option
    kind = option.kind
    if isinstance(kind, Flag):
        flag = f"{field.flag}/--no-{field.flag[2:]}" if field.default is True else field.flag
        return click.option(
            flag, field.name, is_flag=True, default=field.default, help=_help(field)
        )
    is_choice = isinstance(kind, Choice)
    return click.option(
        *filter(None, (option.short, field.flag)),
        field.name,
        type=click.Choice(kind.choices) if isinstance(kind, Choice) else str,
        metavar=None if is_choice else option.metavar or kind.metavar,
        multiple=_is_repeatable(field),
        required=field.required,
        help=_help(field),
    )


def _is_repeatable(field: Declared) -> bool:
    return isinstance(field.option.kind, Many | Weights)


def _help(field: Declared) -> str:
    text = field.option.help
    if _is_repeatable(field):
        text += " Repeatable."
    default = field.option.otherwise
    if field.default is True:
        default = "on"
    elif isinstance(field.default, str):
        default = field.default
    elif type(field.default) in (int, float):
        default = f"{field.default:g}"
    return f"{text}  [default: {default}]" if default else text
