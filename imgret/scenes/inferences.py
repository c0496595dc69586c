"""What was inferred of scenes that declare no scale, once for each group of them."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from imgret.scenes.model import Scaling, Scene


@dataclass(frozen=True)
class Inference:
    """Some `scenes`, such as the `example`, were read as reflectance = scale * value + offset.

    Where the scale follows the sun's height, it is that of the example.
    """

    sensor: str | None
    scale: float
    offset: float
    origin: str
    example: str
    scenes: int = 1

    @classmethod
    def of(
        cls, sensor: str | None, scaling: Scaling | None, example: str, scenes: int = 1
    ) -> "Inference | None":
        """None unless the scaling was inferred."""
        if not (scaling and scaling.is_inferred):
            return None
        return cls(sensor, scaling.scale, scaling.offset, scaling.origin, example, scenes)

    @classmethod
    def of_scene(cls, scene: Scene) -> "Inference | None":
        return cls.of(scene.sensor, scene.assumed, scene.name)


def merged(inferences: Iterable[Inference | None]) -> list[Inference]:
    groups: dict[object, Inference] = {}
    for one in filter(None, inferences):
        # The number that stands for black tells encodings apart, whatever the sun's height.
        key = (one.sensor, one.origin, round(one.offset / one.scale) or one.scale)
        first = groups.get(key)
        groups[key] = replace(first, scenes=first.scenes + one.scenes) if first else one
    return list(groups.values())
