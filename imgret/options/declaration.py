"""How a verb's options are declared, and checked.

A verb has one frozen dataclass, and each field is `Annotated` with an `Option`. The command, the
config table, the page's messages, the Python signature and the flow all derive from it.
"""

import reprlib
from dataclasses import MISSING, dataclass, fields
from typing import Any, ClassVar, NamedTuple

from imgret.errors import InputError
from imgret.options.kinds import Kind


class Option(NamedTuple):
    """What is known of an option beside its type and default.

    Attributes:
        kind: Its check and limits, and whether it is a path.
        help: One or two sentences. Other options are spelled as flags here.
        metavar: What stands for its value in the command's help, if not the kind's own word.
        otherwise: What happens when it is not given, where the default does not tell.
        short: A flag of one letter for the command.
    """

    kind: Kind
    help: str
    metavar: str = ""
    otherwise: str = ""
    short: str = ""


class Declared(NamedTuple):
    """One field of a verb's options."""

    name: str
    annotation: Any
    default: Any
    positional: bool
    option: Option

    @property
    def required(self) -> bool:
        return self.default is MISSING

    @property
    def flag(self) -> str:
        return f"-{self.name}" if len(self.name) == 1 else f"--{self.name.replace('_', '-')}"


@dataclass(frozen=True, eq=False)
class Options:
    """The base of every verb's options. Making one checks it; None stands for the default."""

    # The fields that the command takes without a flag.
    arguments: ClassVar[tuple[str, ...]] = ()

    def __post_init__(self) -> None:
        for field in declared(type(self)):
            value = getattr(self, field.name)
            if value is not field.default:
                object.__setattr__(self, field.name, self._checked(field, value))
        self.check()

    def check(self) -> None:
        """Refuse options that are each valid, but not together."""

    def given(self) -> dict[str, Any]:
        """The options that differ from their defaults."""
        values = ((field, getattr(self, field.name)) for field in declared(type(self)))
        return {field.name: value for field, value in values if not _is_default(field, value)}

    def _checked(self, field: Declared, value: Any) -> Any:
        name = field.name.upper() if field.name in self.arguments else field.flag
        if value is None and field.required:
            raise InputError(f"{name} is missing. {field.option.help}")
        if value is None:
            return field.default
        try:
            return field.option.kind.checked(value)
        except ValueError as advice:
            raise InputError(f"{name} is {_shown(value)}. {advice}.") from None
        except InputError as error:
            raise InputError(f"{name}: {error}") from None


def declared(options: type[Options]) -> tuple[Declared, ...]:
    """A verb's fields: those that Python takes by position, its own, then each base's."""
    if options not in _DECLARED:
        _DECLARED[options] = _read_fields(options)
    return _DECLARED[options]


_DECLARED: dict[type[Options], tuple[Declared, ...]] = {}


def _read_fields(options: type[Options]) -> tuple[Declared, ...]:
    order = [name for owner in options.__mro__ for name in vars(owner).get("__annotations__", ())]
    found = []
    for field in fields(options):
        annotated: Any = field.type
        found.append(
            Declared(
                name=field.name,
                annotation=annotated.__origin__,
                default=field.default,
                positional=not field.kw_only,
                option=annotated.__metadata__[-1],
            )
        )
    return tuple(sorted(found, key=lambda field: (not field.positional, order.index(field.name))))


def _is_default(field: Declared, value: Any) -> bool:
    return value is field.default or (type(value) is type(field.default) and value == field.default)


def _shown(value: Any) -> str:
    if isinstance(value, tuple) and len(value) == 1:  # a flag that may be repeated, and was not
        (value,) = value
    brief = reprlib.Repr()
    brief.maxstring = 200  # room for a whole path
    return f"{value:g}" if isinstance(value, float) else brief.repr(value)
