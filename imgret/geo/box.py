"""A rectangle of pixels."""

from typing import NamedTuple


class Box(NamedTuple):
    """Edges in the pixels of a scene's grid, where (0, 0) is the first pixel's outer corner."""

    left: float
    top: float
    right: float
    bottom: float

    @classmethod
    def of_size(cls, width: float, height: float) -> "Box":
        """The whole of a raster."""
        return cls(0.0, 0.0, float(width), float(height))

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.bottom - self.top
