"""Python's signature and docstring of a verb, derived from its options.

The function is written to take the options as one value. Its callers, their editors and their
type checkers see each option as a parameter.
"""

import functools
import inspect
from collections.abc import Callable
from typing import Any, Concatenate, ParamSpec, TypeVar

from imgret.options.declaration import Declared, Options, declared
from imgret.options.spelling import as_keywords, spelling_errors

Given = ParamSpec("Given")
Checked = TypeVar("Checked", bound=Options)
Subject = TypeVar("Subject")
Result = TypeVar("Result")


def verb(
    options: Callable[Given, Checked], *, plain: bool = False
) -> Callable[[Callable[[Checked], Result]], Callable[Given, Result]]:
    """Give `function(options)` the parameters of its options; if `plain`, with JSON's types."""
    return lambda function: _spread(function, options, plain)


def verb_on(
    options: Callable[Given, Checked], *, plain: bool = False
) -> Callable[
    [Callable[[Subject, Checked], Result]], Callable[Concatenate[Subject, Given], Result]
]:
    """The same for `function(subject, options)`, such as a method."""
    return lambda function: _spread(function, options, plain)


def _spread(function: Callable[..., Any], options: Any, plain: bool) -> Any:
    own = inspect.signature(function)
    subject = list(own.parameters.values())[:-1]

    @functools.wraps(function)
    def call(*arguments: Any, **keywords: Any) -> Any:
        if subject and not arguments and subject[0].name in keywords:
            arguments = (keywords.pop(subject[0].name),)
        if unknown := keywords.keys() - {parameter.name for parameter in parameters}:
            raise TypeError(f"{function.__name__}() got an unexpected keyword {min(unknown)!r}")
        with spelling_errors():
            checked = options(*arguments[len(subject) :], **keywords)
            return function(*arguments[: len(subject)], checked)

    parameters = [*subject, *(_parameter(field, plain) for field in declared(options))]
    vars(call)["__signature__"] = own.replace(parameters=parameters)
    call.__annotations__ = {"return": own.return_annotation} | {
        parameter.name: parameter.annotation
        for parameter in parameters
        if parameter.annotation is not parameter.empty
    }
    call.__doc__ = _with_arguments(inspect.getdoc(function) or "", options)
    return call


def _parameter(field: Declared, plain: bool) -> inspect.Parameter:
    annotation = field.annotation
    default = inspect.Parameter.empty if field.required else field.default
    if plain:
        default = None if default == () else default
        annotation = field.option.kind.plain
        annotation = annotation | None if default is None else annotation
    kinds = inspect.Parameter
    kind = kinds.POSITIONAL_OR_KEYWORD if field.positional else kinds.KEYWORD_ONLY
    return inspect.Parameter(field.name, kind, default=default, annotation=annotation)


def _with_arguments(docstring: str, options: type[Options]) -> str:
    """Add a line for each option to the section `Args`, which comes before `Returns`."""
    head, returns, tail = docstring.partition("\n\nReturns:")
    lines = [head] if "\nArgs:" in head else [head, "", "Args:"]
    for field in declared(options):
        otherwise = field.option.otherwise and f" By default {field.option.otherwise}."
        lines.append(f"    {field.name}: {field.option.help}{otherwise}")
    return as_keywords("\n".join(lines)) + returns + tail
