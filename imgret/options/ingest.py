"""The options of an ingest."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import Annotated

from imgret.errors import InputError
from imgret.io.paths import PathLike, absolute_path
from imgret.options.declaration import Option
from imgret.options.kinds import Count, File, FileOrText, Flag, Kind, Many, Names, Number
from imgret.options.shared import AreaAndDates, Paths, Scaling, Writing

# The networks halve a tile four times, so a smaller one leaves them nothing.
MIN_TILE = 16
# A larger tile would not fit a batch in a worker's memory.
MAX_TILE = 1024
# At this overlap there are already a hundred times as many tiles.
MAX_OVERLAP = 0.9
MAX_WORKERS = 256


@dataclass(frozen=True, eq=False)
class SourceOptions(Scaling, AreaAndDates, Writing):
    """What to read, and how. None is the archive's own setting or what suits a new one."""

    arguments = ("sources",)

    sources: Annotated[
        Paths,
        Option(
            Many(File()),
            "Rasters, products, folders, http(s) or s3 URLs, or STAC items, catalogues or APIs.",
            metavar="SOURCE",
        ),
    ]
    archive: Annotated[
        PathLike | None, Option(File(), "The archive's folder; made if need be.", metavar="DIR")
    ] = None
    _: KW_ONLY
    chips: Annotated[bool | None, Option(Flag(), "Make each file one tile.")] = None
    tile_size: Annotated[
        int | None,
        Option(
            Count(MIN_TILE, MAX_TILE),
            "The side of a tile.",
            metavar="PX",
            otherwise="64; for chips, their usual size up to 128",
        ),
    ] = None
    overlap: Annotated[
        float | None,
        Option(
            Number(0, MAX_OVERLAP),
            "The share of a tile that the next one covers too.",
            metavar="SHARE",
            otherwise="0",
        ),
    ] = None
    resolution: Annotated[
        float | None,
        Option(
            Number(1e-3, 1e6),
            "The side of a tile's pixel, in metres.",
            metavar="M",
            otherwise="20 for Sentinel-2 and Landsat, else the scenes' own",
        ),
    ] = None
    bands: Annotated[
        Sequence[str],
        Option(
            Names(),
            "The bands to use. A name for each band of a file names them in order, and - skips "
            "one; B5=nir08 renames one.",
        ),
    ] = ()
    features: Annotated[
        str | None,
        Option(
            FileOrText(),
            "classic (no download), resnet18, resnet50, dinov2, FILE.onnx or module:function.",
            metavar="NAME",
            otherwise="resnet18",
        ),
    ] = None
    weights: Annotated[
        PathLike | None,
        Option(
            File(),
            "A folder with the network's model.safetensors, instead of a download.",
            metavar="DIR",
        ),
    ] = None
    place: Annotated[
        Sequence[str],
        Option(
            Many(Kind()), "Take only the 10 km round this place of the archive.", metavar="NAME"
        ),
    ] = ()
    collection: Annotated[
        Sequence[str], Option(Many(Kind()), "The STAC collection to search.", metavar="ID")
    ] = ()
    max_cloud: Annotated[
        float | None,
        Option(Number(0, 100), "Pass over STAC items with more cloud.", metavar="PERCENT"),
    ] = None
    attributes: Annotated[
        PathLike | None,
        Option(File(), "A table to join to the scenes afterwards.", metavar="FILE.csv"),
    ] = None
    workers: Annotated[
        int | None,
        Option(
            Count(0, MAX_WORKERS),
            "How many processes do the work; with 0, this one does.",
            otherwise="one for each core",
        ),
    ] = None
    progress: Annotated[bool, Option(Flag(), "Show progress bars on standard error.")] = False

    def check(self) -> None:
        super().check()
        if self.place and (self.bbox is not None or self.archive is None):
            raise InputError("--place needs --archive, which knows the places, and no --bbox.")
        if self.bands:
            self._check_bands()
        if self.chips and (self.resolution or self.overlap):
            raise InputError(
                "--chips makes each file one tile, so --resolution and --overlap do not apply. "
                "Drop them."
            )

    def _check_bands(self) -> None:
        from imgret.scenes.given import Calibration
        from imgret.scenes.sensors import SENTINEL_2

        roles = Calibration(tuple(self.bands)).kept(SENTINEL_2)
        if len(set(roles)) < len(roles):
            raise InputError(
                f"--bands names a band twice: {', '.join(roles)}. Write - for a band to leave out."
            )


@dataclass(frozen=True, eq=False)
class IngestOptions(SourceOptions):
    """Unlike a dry run, an ingest needs an archive."""

    def check(self) -> None:
        super().check()
        if self.archive is None:
            raise InputError("--archive is missing. Name a folder for it, which may be new.")

    @property
    def folder(self) -> Path:
        return absolute_path(self.archive or "")


@dataclass(frozen=True, eq=False, kw_only=True)
class IngestFlowOptions(IngestOptions):
    """Only a flow can send its work to other machines."""

    dask: Annotated[
        str | None, Option(Kind(), "The address of a Dask scheduler, as in tcp://scheduler:8786.")
    ] = None
