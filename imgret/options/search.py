"""The options of a query and of a list."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Annotated

from imgret.errors import InputError
from imgret.options.declaration import Option
from imgret.options.distance import DistanceOptions
from imgret.options.examples import ExampleFiles, Like, Unlike
from imgret.options.kinds import Choice, Count, Flag, Kind, Many, Number, listed
from imgret.options.outputs import HitOutputs, Output, refuse_overwriting
from imgret.options.shared import Filters, Paths

DEFAULT_K = 10

Group = Annotated[str, Option(Choice("tile", "scene", "event"), "One line for each of these.")]
Lines = Annotated[int | None, Option(Count(1), "At most this many lines.")]


@dataclass(frozen=True, eq=False)
class QueryOptions(DistanceOptions, ExampleFiles, Filters, HitOutputs):
    like: Like
    unlike: Unlike = ()
    k: Annotated[
        int | None, Option(Count(1), "How many hits.", otherwise=f"{DEFAULT_K}, or all --within")
    ] = None
    _: KW_ONLY
    within: Annotated[
        float | None, Option(Number(0), "Only hits at this distance or less.", metavar="T")
    ] = None
    group: Annotated[
        str,
        Option(
            Choice("tile", "scene", "event", "match"),
            "One line for each of these. A match is a window of the example's own size and shape.",
        ),
    ] = "tile"
    exact: Annotated[bool, Option(Flag(), "Compare every tile, and take no short cut.")] = False
    other_scenes: Annotated[bool, Option(Flag(), "Leave out the examples' own scenes.")] = False
    other_places: Annotated[bool, Option(Flag(), "Leave out the examples' own places.")] = False

    def check(self) -> None:
        super().check()
        if not self.like:
            raise InputError(
                "A query needs an example. Give one with --like, or list the exact matches."
            )
        weights = dict(self.weight or {}).items() - {("heat", 0)}
        if self.group == "match" and (self.metric != "euclidean" or weights):
            raise InputError(
                "--metric and --weight do not apply to --group match, but for heat=0. Drop them."
            )
        if self.output:
            inputs = [*listed(self.like), *listed(self.unlike), self.bbox]
            refuse_overwriting(listed(self.output), inputs)


@dataclass(frozen=True, eq=False)
class ListOptions(Filters, HitOutputs):
    k: Lines = None
    _: KW_ONLY
    group: Group = "scene"

    def check(self) -> None:
        super().check()
        refuse_overwriting(listed(self.output), [self.bbox])


@dataclass(frozen=True, eq=False)
class RollUpOptions(Filters):
    by: Annotated[
        Sequence[str],
        Option(
            Many(Kind()),
            "Roll up by place, sensor, year, month, date, scene or an attribute such as site.",
            metavar="FIELD,...",
        ),
    ]
    _: KW_ONLY
    k: Lines = None
    output: Annotated[Paths, Option(Many(Output(".csv")), "Also write .csv.", short="-o")] = ()
