"""Joining things that touch into groups."""

from collections.abc import Iterable, Sequence


class Joins:
    """Which of `count` things belong together. A group is known by its lowest number."""

    def __init__(self, count: int) -> None:
        self._parents = list(range(count))

    def group_of(self, thing: int) -> int:
        parents = self._parents
        while parents[thing] != thing:
            parents[thing] = parents[parents[thing]]
            thing = parents[thing]
        return thing

    def join(self, one: int, other: int) -> bool:
        """Whether they were apart until now."""
        first, second = sorted((self.group_of(one), self.group_of(other)))
        self._parents[second] = first
        return first != second


def joined(count: int, pairs: Iterable[Sequence[int]]) -> list[int]:
    """The group of each thing, when those of each pair belong together."""
    joins = Joins(count)
    for one, other in pairs:
        joins.join(one, other)
    return [joins.group_of(thing) for thing in range(count)]
