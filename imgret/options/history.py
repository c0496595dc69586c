"""The options of a place's history, and of a search for episodes like it."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Annotated

from imgret.errors import InputError
from imgret.options.declaration import Option
from imgret.options.examples import EXAMPLES, ExampleFiles, Examples
from imgret.options.kinds import Count, Many, Number, PlaceOrPoint
from imgret.options.outputs import Output
from imgret.options.shared import Filters, Paths

# Metres round a bare point. A list may put a summit 1.7 km from its vent, as it does Kilauea's.
POINT_RADIUS = 2000.0


@dataclass(frozen=True, eq=False)
class PlaceOptions(Filters):
    place: Annotated[
        str | Sequence[float] | None,
        Option(
            PlaceOrPoint(), "Its name, or its longitude and latitude; or give --bbox or --where."
        ),
    ] = None
    _: KW_ONLY
    radius: Annotated[
        float | None,
        Option(
            Number(0),
            "Heat that comes this near to --place counts, whole.",
            metavar="M",
            otherwise=f"10000 for a name, {POINT_RADIUS:g} for a point",
        ),
    ] = None

    def check(self) -> None:
        super().check()
        twice = self.place is not None and self.bbox is not None
        never = self.place is None and self.bbox is None and not self.where
        if twice or never:
            raise InputError("Name the place with one of --place and --bbox, or with --where.")


@dataclass(frozen=True, eq=False, kw_only=True)
class HistoryOptions(PlaceOptions, ExampleFiles):
    like: Annotated[
        Examples, Option(EXAMPLES, "Also give each date's distance to this example.")
    ] = ()
    output: Annotated[
        Paths,
        Option(
            Many(Output(".csv", ".png", ".svg", ".pdf")),
            "Also write .csv, or plot the history (.png, .svg, .pdf).",
            short="-o",
        ),
    ] = ()


@dataclass(frozen=True, eq=False, kw_only=True)
class EpisodesOptions(PlaceOptions):
    k: Annotated[int, Option(Count(1), "How many episodes.")] = 10
    output: Annotated[Paths, Option(Many(Output(".csv")), "Also write .csv.", short="-o")] = ()
