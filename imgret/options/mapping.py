"""The options of a map."""

from dataclasses import KW_ONLY, dataclass
from typing import Annotated

from imgret.errors import InputError
from imgret.io.paths import PathLike
from imgret.options.declaration import Option
from imgret.options.examples import ExampleFiles, Like, Unlike
from imgret.options.kinds import Choice, Count, File, Kind, Many, Number, listed
from imgret.options.outputs import Output, refuse_overwriting
from imgret.options.shared import FOLDERS, Filters, Paths

RASTERS = (".tif", ".tiff")
_MAP_FILE = Output(
    *RASTERS, ".geojson", ".gpkg", ".parquet", ".csv", ".json", ".png", or_folder=True
)


@dataclass(frozen=True, eq=False)
class MapOptions(ExampleFiles, Filters):
    like: Like = ()
    unlike: Unlike = ()
    _: KW_ONLY
    annotations: Annotated[
        Paths, Option(Many(File(FOLDERS)), "Take the examples from these, as evaluate reads them.")
    ] = ()
    label: Annotated[str | None, Option(Kind(), "The label in --annotations to map.")] = None
    group: Annotated[
        str | None,
        Option(
            Choice("tile", "match"),
            "What gets a probability.",
            otherwise="matches if all examples are matches or annotated boxes, else tiles",
        ),
    ] = None
    cutoff: Annotated[
        float | None,
        Option(
            Number(0.02, 1),
            "The probability from which something is a hit.",
            metavar="P",
            otherwise="that of the best estimated F1",
        ),
    ] = None
    ask: Annotated[int, Option(Count(0, 200), "How many doubtful ones to offer.")] = 10
    doubtful: Annotated[
        Paths,
        Option(
            Many(Output(".png", ".csv")),
            "Write those as a sheet (.png), or as a .csv to fill in and give as --annotations.",
        ),
    ] = ()
    output: Annotated[
        Paths,
        Option(
            Many(_MAP_FILE),
            "Write the hits as a query does, or every probability as a GeoTIFF (.tif), "
            "or as one for each scene in FOLDER/.",
            short="-o",
        ),
    ] = ()

    def check(self) -> None:
        super().check()
        if not (listed(self.like) or self.annotations):
            raise InputError("A map needs an example. Give --like, or --annotations.")
        inputs = [*listed(self.like), *listed(self.unlike), *listed(self.annotations), self.bbox]
        refuse_overwriting(self.written, inputs)

    @property
    def written(self) -> list[PathLike]:
        return [*listed(self.doubtful), *listed(self.output)]
