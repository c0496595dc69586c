"""Annotations as the examples and counter-examples of one label."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from imgret.archive.freshness import is_readable
from imgret.archive.names import SceneNames
from imgret.archive.snapshot import Snapshot
from imgret.errors import InputError
from imgret.evaluation.ground_truth import MAX_LABELS_LISTED
from imgret.evaluation.matching import Marking, Unmatched, match_annotations
from imgret.geo.box import Box
from imgret.io.paths import PathLike
from imgret.io.text import folded
from imgret.labels.annotations import RELEVANT
from imgret.labels.reading import read_annotations
from imgret.options.examples import MAX_EXAMPLES, Example

# So many shapes are read from their sources. Any more go by what is stored, which is far quicker.
MAX_READ = 20


@dataclass(frozen=True)
class Judged:
    """What some annotations say of a `label`.

    Attributes:
        are_boxes: Whether all the examples are boxes, given by a column, row, width and height.
    """

    label: str
    like: list[Example]
    unlike: list[Example]
    are_boxes: bool
    unmatched: list[Unmatched]


def judged_examples(snapshot: Snapshot, sources: Sequence[PathLike], label: str | None) -> Judged:
    """Where judgements of one thing differ, the majority counts, and a tie is left out."""
    names = SceneNames(snapshot)
    markings: list[Marking] = []
    of_classes: set[Marking] = set()
    unmatched = []
    for source in sources:
        annotations = read_annotations(source, names, label, may_be_empty=True)
        found, lost = match_annotations(annotations, snapshot, names)
        if all(marking.annotation.grade for marking in found):
            of_classes.update(found)
        markings += found
        unmatched += lost
    label = _chosen_label(markings, label, sources, unmatched)
    right, wrong = _by_verdict(markings, label, of_classes)
    like, unlike = (_as_examples(_at_most(part, MAX_EXAMPLES), snapshot) for part in (right, wrong))
    are_boxes = all(marking.annotation.is_box for marking in right)
    return Judged(label, like, unlike, are_boxes, unmatched)


def _chosen_label(
    markings: Sequence[Marking],
    label: str | None,
    sources: Sequence[PathLike],
    unmatched: Sequence[Unmatched],
) -> str:
    files = " or ".join(map(str, sources))
    labels = sorted({marking.annotation.label for marking in markings})
    if not (labels or unmatched):
        return folded(label or RELEVANT)
    if not labels:
        raise InputError(
            f"No annotation of {files} matches the archive ({unmatched[0].annotation}: "
            f"{unmatched[0].reason}). Compare with: imgret list"
        )
    known = ", ".join(labels[:MAX_LABELS_LISTED])
    if label and folded(label) not in labels:
        raise InputError(f"No matched annotation of {files} has the label {label!r}. Use: {known}.")
    if not label and len(labels) > 1:
        raise InputError(f"{files} has several labels. Name one with --label: {known}.")
    return folded(label) if label else labels[0]


def _by_verdict(
    markings: Sequence[Marking], label: str, of_classes: set[Marking]
) -> tuple[list[Marking], list[Marking]]:
    """Another label counts against this one only in a table of classes, which never says no."""
    things = defaultdict(list)
    for marking in markings:
        shape = marking.shape.wkb if marking.shape else None
        things[marking.kind, int(marking.rows[0]), shape].append(marking)
    right, wrong = [], []
    for said in things.values():
        votes = [1 if one.annotation.grade else -1 for one in said if one.annotation.label == label]
        if sum(votes) > 0:
            right.append(said[0])
        elif sum(votes) < 0 or (not votes and not of_classes.isdisjoint(said)):
            wrong.append(said[0])
    return right, wrong


def _at_most(markings: list[Marking], count: int) -> list[Marking]:
    spread = np.linspace(0, len(markings) - 1, min(count, len(markings))).astype(int)
    return [markings[position] for position in spread]


def _as_examples(markings: Sequence[Marking], snapshot: Snapshot) -> list[Example]:
    read = set(_at_most(list(markings), MAX_READ))
    return [example_of(marking, snapshot, from_source=marking in read) for marking in markings]


def example_of(marking: Marking, snapshot: Snapshot, *, from_source: bool = True) -> Example:
    """A shape is a part of its scene if that can be read, and otherwise goes by what is stored."""
    name = marking.annotation.where
    scene = snapshot.scene(marking.serial)
    if marking.kind == "scene":
        return Example(scene.key, name=name)
    (tile,) = snapshot.tile_ids(marking.rows[:1])
    if marking.shape is None or not marking.shape.area:
        return Example(tile, name=name)
    box = Box(*marking.shape.bounds)
    window = (box.left, box.top, box.width, box.height)
    is_read = from_source and not marking.annotation.tile and is_readable(snapshot, scene)
    return Example(scene.key if is_read else tile, window, outline=marking.shape, name=name)
