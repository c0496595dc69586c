"""What waits for the next commit."""

from dataclasses import dataclass

import numpy as np

from imgret.ingestion.deciding import Decisions, Link, Planned
from imgret.ingestion.describing import Failure


@dataclass(frozen=True)
class Finished:
    """A scene whose every job is done. Its tiles and descriptors are in one part for each job."""

    planned: Planned
    tiles: list[np.ndarray]
    descriptors: list[np.ndarray]

    @property
    def count(self) -> int:
        return sum(map(len, self.tiles))


class Pending:
    def __init__(self) -> None:
        self.scenes: list[Finished] = []
        self.links: list[Link] = []
        self.outside: list[str] = []
        self.failed: list[Failure] = []
        self.tiles = 0

    def __bool__(self) -> bool:
        return bool(self.scenes or self.links or self.outside or self.failed)

    def __repr__(self) -> str:
        return f"{len(self.scenes):,} scenes, {self.tiles:,} tiles"

    def add(self, scene: Finished) -> None:
        self.scenes.append(scene)
        self.tiles += scene.count

    def add_undescribed(self, decisions: Decisions) -> None:
        """The sources that are only to be noted."""
        self.links += decisions.links
        self.outside += decisions.outside
        self.failed += decisions.failed
