"""What an archive fixes when it is made."""

import json
import os
from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from imgret.errors import ModelError, SceneError
from imgret.features.cells import AXES, cells_per_side
from imgret.features.descriptors import VERSION, Block, record_type
from imgret.scenes.given import Calibration
from imgret.scenes.model import Scene
from imgret.scenes.sensors import DEFAULT_ROLES, INFRARED, STAND_INS, is_unnamed

if TYPE_CHECKING:
    from imgret.features.extractor import Description, Extractor

# The field of a stored record that holds the cells.
CELLS = "cells"
_SHOWN = ("bands", "resolution", "tile_size", "overlap", "chips", "features")


@dataclass(frozen=True)
class Settings:
    """How every tile of an archive is cut and described.

    Attributes:
        resolution: Metres for a tile's pixel; None if scenes are taken as they are.
        blocks: The layout of a descriptor.
        ranges: The values that stand for black and white, in bands that are not reflectance.
        calibration: What is assumed of files that declare none.
        reflectance: Whether most of the first scenes were reflectance.
        weights: A folder that holds the network's weights.
        model_digest: A fingerprint of the user's own model files.
        turns: The degrees by which each tile is also turned, to be described as the mean.
        has_cells: Whether each tile's record holds its cells too, so that matches can be sought.
        refusal: Why its features may not be loaded, if they may not. It is not stored.
    """

    bands: tuple[str, ...]
    resolution: float | None
    tile_size: int
    overlap: float
    chips: bool
    features: str
    blocks: tuple[Block, ...]
    ranges: dict[str, tuple[float, float]]
    calibration: Calibration
    reflectance: bool
    weights: str | None = None
    model_digest: str = ""
    descriptor_version: int = VERSION
    turns: tuple[int, ...] = ()
    has_cells: bool = False
    refusal: str = ""

    @property
    def code(self) -> tuple[str, ...]:
        return functions_in(self.features)

    def require_acceptance(self) -> None:
        if self.refusal:
            raise ModelError(self.refusal)

    def extractor(self) -> "Extractor":
        from imgret.features.extractor import load_extractor, model_digest

        self.require_acceptance()
        if self.descriptor_version != VERSION or model_digest(self.features) != self.model_digest:
            raise ModelError(
                f"The features {self.features} have changed since the archive was made. "
                "Restore them, or ingest anew."
            )
        # On a colleague's machine the folder of weights is not there.
        folder = self.weights if self.weights and os.path.isdir(self.weights) else None
        return load_extractor(self.features, self.bands, folder)

    def describe(self, tiles: np.ndarray) -> "Description":
        return self.extractor().describe(tiles, self.blocks, self.turns)

    @property
    def record_type(self) -> np.dtype:
        """What is stored of each tile's pixels: its descriptor, and then its cells."""
        side = cells_per_side(self.tile_size)
        cells = [(CELLS, "i1", (side, side, AXES))] if self.has_cells else []
        return np.dtype([*record_type(self.blocks).descr, *cells])

    def why_no_matches(self) -> str | None:
        """Why objects cannot be sought in the archive, and the way out; None if they can."""
        if self.has_cells:
            return None
        if self.chips:
            return "each chip is described as a whole. Ingest into a new archive without --chips"
        if "resnet" not in self.features:
            return (
                f"the features {self.features} give no map. "
                "Ingest into a new archive with --features resnet18"
            )
        return "the archive is from imgret 0.1.0, which stored no cells. Ingest into a new one"

    def admitted(self, scene: Scene) -> Scene:
        """A scene with just the archive's bands, if it can be compared with the rest."""
        scene = scene.only(self.bands)
        swir22 = scene.band("swir22")
        if self.reflectance and swir22 and swir22.unit == "picture":
            raise SceneError(
                "its 8-bit values have no scale, so its heat cannot be measured. Give --scale"
            )
        return scene

    def why_no_heat(self) -> str | None:
        """Why heat cannot be measured in the archive's scenes, and the way out; None if it can."""
        usable = set(self.bands) - self.ranges.keys()
        lacking = [role for role in INFRARED if usable.isdisjoint((role, STAND_INS.get(role)))]
        if not lacking:
            return None
        if self.has_lost_names:
            return (
                f"its {len(self.bands)} bands have no names. Ingest into a new archive, and name "
                "them in order with --bands, in words such as blue,green,red,nir08,swir16,swir22"
            )
        if set(lacking) <= set(self.bands):
            return (
                "its infrared bands are not known to be reflectance. "
                "Ingest into a new archive with --scale and --offset"
            )
        return (
            f"it lacks the bands {', '.join(lacking)}. Ingest scenes with those into a new archive"
        )

    @property
    def has_lost_names(self) -> bool:
        """Whether its bands may be those of heat, for all that anything says."""
        return len(self.bands) >= len(INFRARED) and all(map(is_unnamed, self.bands))

    def to_json(self) -> str:
        stored = asdict(self)
        del stored["refusal"]
        return json.dumps(stored)

    @classmethod
    def from_json(cls, text: str) -> "Settings":
        stored = _with_tuples(json.loads(text))
        return replace(
            cls(**stored),
            blocks=tuple(Block(**block) for block in stored["blocks"]),
            ranges=_with_tuples(stored["ranges"]),
            calibration=Calibration(**_with_tuples(stored["calibration"])),
        )

    def summary(self) -> dict[str, Any]:
        """The settings that a user chooses."""
        return {name: getattr(self, name) for name in _SHOWN}


# Those of an archive that has places or watches, and no scene yet.
UNSETTLED = Settings(
    bands=DEFAULT_ROLES,
    resolution=None,
    tile_size=0,
    overlap=0.0,
    chips=False,
    features="",
    blocks=(),
    ranges={},
    calibration=Calibration(),
    reflectance=True,
)


def functions_in(features: str) -> tuple[str, ...]:
    """The Python functions among some features, each as module:function."""
    names = features.split("+")
    return tuple(name for name in names if ":" in name and not name.endswith(".onnx"))


def _with_tuples(table: dict[str, Any]) -> dict[str, Any]:
    return {key: tuple(value) if isinstance(value, list) else value for key, value in table.items()}
