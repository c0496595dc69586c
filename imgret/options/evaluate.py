"""The options of an evaluation, checked once for the command, Python and the flows."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from imgret.errors import InputError
from imgret.evaluation.items import LEVELS
from imgret.io.files import PathLike
from imgret.limits import check_limits
from imgret.search.distance import Distance

UNJUDGED = ("irrelevant", "skip")
TIES = ("worst", "trec")


@dataclass(frozen=True)
class EvaluateOptions:
    """The command's options, under the same names. docs/evaluate.md explains them."""

    label: str | None = None
    level: str | None = None
    queries: PathLike | None = None
    unjudged: str = "irrelevant"
    assessor: str | None = None
    hold_out: str | None = None
    hold_out_days: float | None = None
    hold_out_km: float | None = None
    k: int = 10
    within: float | None = None
    dev: float | None = None
    feedback: int | None = None
    rounds: int = 1
    metric: str = "euclidean"
    weight: Mapping[str, float] | None = None
    compare: Sequence[PathLike] = ()
    ties: str = "trec"

    def __post_init__(self) -> None:
        for name, choices in (("level", (*LEVELS, None)), ("unjudged", UNJUDGED), ("ties", TIES)):
            if getattr(self, name) not in choices:
                raise InputError(f"--{name} is {getattr(self, name)!r}. Use {', '.join(filter(None, choices))}.")
        limits = {
            "k": (1, 1e9), "feedback": (1, 200), "rounds": (1, 20), "dev": (0.01, 0.99),
            "within": (-math.inf, math.inf), "hold_out_days": (0, math.inf), "hold_out_km": (0, math.inf),
        }  # fmt: skip
        check_limits(self, limits)

    @property
    def cutoffs(self) -> tuple[int, ...]:
        return (*(k for k in (1, 5, 10, 20) if k != self.k), self.k)

    @property
    def yardstick(self) -> Distance:
        return Distance(self.metric, self.weight or {})

    @property
    def rivals(self) -> list[str]:
        return [self.compare] if isinstance(self.compare, str) else [str(name) for name in self.compare]
