"""The options that define a distance."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Annotated, Any

from imgret.errors import InputError
from imgret.options.declaration import Option, Options
from imgret.options.kinds import Choice, Kind, listed

BLOCKS = ("heat", "look")


class Weights(Kind):
    """A weight for each block: a table, or texts such as heat=2."""

    metavar = "BLOCK=W"
    plain = dict[str, float]

    def checked(self, value: Any) -> dict[str, float] | None:
        texts = [f"{b}={w}" for b, w in value.items()] if isinstance(value, Mapping) else value
        weights = parse_weights(listed(texts))
        for block, weight in weights.items():
            if block not in BLOCKS or not 0 <= weight < math.inf:
                raise ValueError("Write heat=2 or look=0.5, with a number from 0 up")
        if not any(weights.get(block, 1) for block in BLOCKS):
            raise ValueError("With both at 0, every tile is as near as any other. Raise one")
        return weights or None


def parse_weights(texts: Iterable[str]) -> dict[str, float]:
    weights = {}
    for text in texts:
        block, _, number = str(text).partition("=")
        try:
            weights[block.strip().lower()] = float(number)
        except ValueError:
            raise InputError(f"{text!r} is not a weight. Write heat=2 or look=0.5.") from None
    return weights


@dataclass(frozen=True, eq=False, kw_only=True)
class DistanceOptions(Options):
    metric: Annotated[
        str, Option(Choice("euclidean", "manhattan", "cosine"), "How two tiles are compared.")
    ] = "euclidean"
    weight: Annotated[
        Mapping[str, float] | None, Option(Weights(), "Scale heat or look, as in heat=2.")
    ] = None
