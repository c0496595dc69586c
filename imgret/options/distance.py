"""The options that define a distance."""

from collections.abc import Iterable

from imgret.errors import InputError


def parse_weights(texts: Iterable[str]) -> dict[str, float]:
    weights = {}
    for text in texts:
        block, _, number = text.partition("=")
        try:
            weights[block.strip().lower()] = float(number)
        except ValueError:
            raise InputError(f"{text!r} is not a weight. Write heat=2 or look=0.5.") from None
    return weights


def check_distance(metric: str, weights: dict[str, float]) -> None:
    if metric not in ("euclidean", "manhattan", "cosine"):
        raise InputError(f"There is no metric {metric!r}. Use euclidean, manhattan, cosine.")
    for block, weight in weights.items():
        if block not in ("heat", "look") or not 0 <= weight < float("inf"):
            raise InputError(f"{block}={weight} is not a weight. Write heat=2 or look=0.5.")
    if not any(weights.get(block, 1) for block in ("heat", "look")):
        raise InputError("With both weights at 0, every tile is as near as any other. Raise one.")
