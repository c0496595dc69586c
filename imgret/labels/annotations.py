"""An annotation: what one assessor said of one tile, scene or shape."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from shapely import Geometry

from imgret.io.dates import Period

# The label of annotations that name none.
RELEVANT = "relevant"

# What a shape's coordinates are: longitude and latitude, its scene's columns and rows, its scene's
# map units, or shares (0 to 1) of its scene's width and height.
Space = Literal["degrees", "pixels", "map", "shares"]


@dataclass(frozen=True, kw_only=True)
class Annotation:
    """A judgement on a tile, a whole scene or a shape.

    Attributes:
        where: The file, and the line or feature in it, as messages name them.
        label: What the thing is said to be.
        grade: How relevant it is to the label. 0 says "not this label".
        assessor: Who said so, if the file tells.
        tile: The id of the tile that is judged or, with a `shape`, that lies under a match.
        scene: The name or path of the scene that is judged, or that holds the shape.
        shape: The point or outline that is judged.
        space: What the shape's coordinates are.
        period: The dates to which a shape without a scene applies. None means every date.
        attributes: Every cell of its row, the user's own columns included.
    """

    where: str
    label: str
    grade: float = 1.0
    assessor: str = ""
    tile: str | None = None
    scene: str | None = None
    shape: Geometry | None = None
    space: Space = "degrees"
    period: Period | None = None
    attributes: Mapping[str, str] = field(default_factory=dict)

    @property
    def is_box(self) -> bool:
        """Whether it is a box in its scene's pixels."""
        shape = self.shape
        return bool(
            self.space == "pixels" and shape and shape.area and shape.equals(shape.envelope)
        )

    @property
    def target(self) -> str | None:
        """The tile or scene that it names. None for a shape that is known only by its place."""
        return self.tile or self.scene
