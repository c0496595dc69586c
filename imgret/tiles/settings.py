"""What an archive fixes when it is made."""

import json
import os
from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING, Any

from imgret.errors import ModelError, SceneError
from imgret.features.descriptors import VERSION, Block
from imgret.scenes.model import Calibration, Scene

if TYPE_CHECKING:
    from imgret.features.extractor import Extractor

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

    def extractor(self) -> "Extractor":
        from imgret.features.extractor import load_extractor, model_digest

        if self.descriptor_version != VERSION or model_digest(self.features) != self.model_digest:
            raise ModelError(
                f"The features {self.features} have changed since the archive was made. "
                "Restore them, or ingest anew."
            )
        # On a colleague's machine the folder of weights is not there.
        folder = self.weights if self.weights and os.path.isdir(self.weights) else None
        return load_extractor(self.features, self.bands, folder)

    def admitted(self, scene: Scene) -> Scene:
        """A scene with just the archive's bands, if it can be compared with the rest."""
        scene = scene.only(self.bands)
        swir22 = scene.band("swir22")
        if self.reflectance and swir22 and swir22.unit == "picture":
            raise SceneError(
                "its 8-bit values have no scale, so its heat cannot be measured. Give --scale"
            )
        return scene

    def to_json(self) -> str:
        return json.dumps(asdict(self))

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


def _with_tuples(table: dict[str, Any]) -> dict[str, Any]:
    return {key: tuple(value) if isinstance(value, list) else value for key, value in table.items()}
