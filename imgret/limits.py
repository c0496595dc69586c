"""Bounds on numeric options."""

from collections.abc import Mapping

from imgret.errors import InputError


def check_limits(options: object, limits: Mapping[str, tuple[float, float]]) -> None:
    """Refuse an option that is given and lies outside its inclusive limits."""
    for name, (low, high) in limits.items():
        if (value := getattr(options, name)) is not None and not low <= value <= high:
            raise InputError(f"--{name.replace('_', '-')} is {value}. It must lie between {low:g} and {high:g}.")
