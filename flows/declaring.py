"""Declaring a flow, whose parameters Prefect keeps on its server."""

import os
from collections.abc import Callable, Mapping
from typing import Any, ParamSpec, TypeVar

from prefect import Flow

from imgret.io.remote import is_remote
from imgret.options.examples import Example
from imgret.options.kinds import listed
from imgret.options.receivers import shown

Given = ParamSpec("Given")
Result = TypeVar("Result")


class _DiscreetFlow(Flow[Given, Result]):
    def serialize_parameters(self, parameters: dict[str, Any]) -> dict[str, Any]:
        return dict(recorded(parameters))


def imgret_flow(name: str) -> Callable[[Callable[Given, Result]], Flow[Given, Result]]:
    """imgret checks its own options, and keeps its own results."""
    return lambda function: _DiscreetFlow(
        function, name=name, persist_result=False, validate_parameters=False
    )


def recorded(value: Any) -> Any:
    """A parameter as JSON. A URL loses its query, which may be a signature.

    A generator is not read, and pixels are not sent.
    """
    if isinstance(value, str | os.PathLike | Example):
        text = str(value)
        return text.partition("?")[0] if is_remote(text) else text
    if isinstance(value, Mapping):
        return {str(key): recorded(_discreet(key, entry)) for key, entry in value.items()}
    if isinstance(value, list | tuple):
        return [recorded(entry) for entry in value]
    if value is None or isinstance(value, int | float):
        return value
    if hasattr(value, "isoformat"):
        return value.isoformat()
    return getattr(value, "tile", f"<{type(value).__name__}>")


def _discreet(key: Any, value: Any) -> Any:
    """A receiver has its secret anywhere in it."""
    return (
        [shown(str(one)) for one in listed(value)]
        if value and str(key).lower() == "notify"
        else value
    )
