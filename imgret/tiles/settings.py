"""What an archive fixes when it is made, and what it keeps of each tile."""

import json
import os
from dataclasses import asdict, dataclass
from typing import Any

from imgret.errors import ModelError, SceneError
from imgret.features.descriptors import VERSION, Block
from imgret.features.extractor import Extractor, load_extractor, model_digest
from imgret.scenes.model import Calibration, Scene


@dataclass(frozen=True)
class Settings:
    """`ranges` gives black and white for bands that are not reflectance; `calibration` is for files that lack one."""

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

    def extractor(self) -> Extractor:
        if self.descriptor_version != VERSION or model_digest(self.features) != self.model_digest:
            raise ModelError(
                f"The features {self.features} have changed since the archive was made. Restore them, or ingest anew."
            )
        # On a colleague's machine the folder of weights is not there.
        folder = self.weights if self.weights and os.path.isdir(self.weights) else None
        return load_extractor(self.features, self.bands, folder)

    def admitted(self, scene: Scene) -> Scene:
        """A scene with just the archive's bands, if it can be compared with the rest."""
        scene = scene.only(self.bands)
        if self.reflectance and (band := scene.band("swir22")) and band.unit == "picture":
            raise SceneError("its 8-bit values have no scale, so its heat cannot be measured. Give --scale")
        return scene

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    @classmethod
    def from_json(cls, text: str) -> "Settings":
        stored = json.loads(text)
        given: Any = {
            name: tuple(value) if isinstance(value, list) else value for name, value in stored["calibration"].items()
        }
        return cls(
            **stored
            | {
                "bands": tuple(stored["bands"]),
                "blocks": tuple(Block(**block) for block in stored["blocks"]),
                "ranges": {role: tuple(ends) for role, ends in stored["ranges"].items()},
                "calibration": Calibration(**given),
            }
        )

    def summary(self) -> dict[str, object]:
        return {
            name: getattr(self, name) for name in ("bands", "resolution", "tile_size", "overlap", "chips", "features")
        }
